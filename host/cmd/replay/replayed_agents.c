#include "cmd/replay/replayed_agents.h"

#include "base/memory.h"
#include "engine/lifecycle.h"
#include "engine/sample.h"
#include "engine/session.h"
#include "engine/signals.h"
#include "engine/trace.h"

#include <inttypes.h>
#include <stdlib.h>

static struct agent *agent_of(struct replayed_agents *replayed, struct thread_context *thread,
                              uint32_t id)
{
    if (id >= replayed->session->run.agent_count || thread == replayed->session->serial)
        return NULL;
    if (!replayed->agents[id]) {
        agent_init(replayed->agents[id] = must_alloc(sizeof(struct agent)), thread, NULL, id);
        if (id == replayed->shown_agent)
            trace_start(replayed->agents[id], stdout);
    }
    return replayed->agents[id]->thread == thread ? replayed->agents[id] : NULL;
}

static struct thread_context *thread_of(struct replayed_agents *replayed, uint32_t number)
{
    if (!replayed->threads) {
        replayed->threads =
            must_zalloc(replayed->thread_count + 1, sizeof(struct thread_context *));
        replayed->agents = must_zalloc(replayed->session->run.agent_count, sizeof(struct agent *));
    }
    if (!number || number > replayed->thread_count)
        return number ? NULL : replayed->session->serial;
    if (!replayed->threads[number])
        thread_context_claim(replayed->threads[number] = thread_context_new(replayed->session));
    return replayed->threads[number];
}

static bool apply(struct replayed_agents *replayed, struct thread_context *thread,
                  const struct event *event)
{
    if (event->kind == EVENT_START && !replayed->has_started) {
        session_start(replayed->session, event->number);
        replayed->has_started = true;
    } else if (event->kind == EVENT_CHECK) {
        session_check(replayed->session, event->time_us, &replayed->samples, 1);
        buffer_truncate(&replayed->samples, 0);
    }
    if (event->kind >= EVENT_STALLED)
        return replayed->has_started && event_apply(thread, NULL, event);
    struct agent *agent = replayed->has_started ? agent_of(replayed, thread, event->agent) : NULL;
    if (agent && event->kind == EVENT_SAMPLE)
        agent_sample(agent, &replayed->samples);
    bool ok = agent && event_apply(thread, agent, event);
    if (ok && agent->trace)
        trace_flush(agent);
    return ok;
}

static void add_tallies(const struct replayed_agents *replayed, struct tally *sum)
{
    tally_merge(sum, &replayed->session->serial->tally);
    for (uint32_t number = 1; replayed->threads && number <= replayed->thread_count; number++)
        if (replayed->threads[number])
            tally_merge(sum, &replayed->threads[number]->tally);
}

/* A thread ended a batch whenever it published its tally, so the timeline matches the live one. */
static void note_time(struct replayed_agents *replayed, int64_t now_us)
{
    if (!lap_is_due(&replayed->timeline->lap, now_us, replayed->timeline->step_us))
        return;
    struct tally sum = {0};
    add_tallies(replayed, &sum);
    timeline_note(replayed->timeline, &sum, now_us);
}

bool replayed_agents_play(struct replayed_agents *replayed, const struct recording_reader *reader,
                          struct error *error)
{
    struct thread_context *thread = thread_of(replayed, reader->thread);
    struct event event = {0};
    for (size_t at = 0; at < reader->size; replayed->events++) {
        bool is_first = !at;
        bool readable = thread && event_read(reader->data, reader->size, &at, &event) &&
                        event.time_us >= 0 && event.time_us < ST_SECONDS(1LL << 32);
        if (readable) {
            thread->now_us = event.time_us;
            if (is_first && thread != replayed->session->serial)
                note_time(replayed, event.time_us + PUBLISH_US / 2);
        }
        if (readable && apply(replayed, thread, &event))
            continue;
        if (readable && (event.kind == EVENT_ACT || event.kind == EVENT_MISBEHAVE))
            return fail(error,
                        "%s: at offset %" PRIu64
                        " it has the action \"%.60s\", which this adapter lacks",
                        reader->path, reader->offset, event.text);
        return fail(error, "%s: it is damaged at offset %" PRIu64 ": an event makes no sense",
                    reader->path, reader->offset);
    }
    replayed->latest_us = event.time_us > replayed->latest_us ? event.time_us : replayed->latest_us;
    session_take_signals(replayed->session, replayed->latest_us);
    return true;
}

void replayed_agents_finish(struct replayed_agents *replayed, struct observed *observed)
{
    for (uint32_t id = 0; replayed->agents && id < replayed->session->run.agent_count; id++) {
        if (replayed->agents[id])
            agent_free(replayed->agents[id]);
        free(replayed->agents[id]);
    }
    if (replayed->has_started)
        session_end(replayed->session, replayed->latest_us);
    add_tallies(replayed, &observed->tally);
    for (uint32_t number = 1; replayed->threads && number <= replayed->thread_count; number++) {
        if (!replayed->threads[number])
            continue;
        coverage_merge(&observed->coverage, &replayed->threads[number]->coverage);
        thread_context_free(replayed->threads[number]);
    }
    observed->elapsed_us = replayed->latest_us;
    free(replayed->threads);
    free(replayed->agents);
    buffer_free(&replayed->samples);
}
