#include "cmd/replay/replayed_agents.h"

#include "base/memory.h"
#include "engine/lifecycle.h"
#include "engine/sample.h"
#include "engine/session.h"
#include "engine/signals.h"
#include "engine/trace.h"

#include <inttypes.h>
#include <stdlib.h>

static struct agent *agent_of(struct stage *stage, struct thread_context *thread, uint32_t id)
{
    if (id >= stage->session->run.agent_count || thread == stage->session->serial)
        return NULL;
    if (!stage->agents[id]) {
        agent_init(stage->agents[id] = must_alloc(sizeof(struct agent)), thread, &null_io, id);
        if (id == stage->shown_agent)
            trace_start(stage->agents[id], stdout);
    }
    return stage->agents[id]->thread == thread ? stage->agents[id] : NULL;
}

static struct thread_context *thread_of(struct stage *stage, uint32_t number)
{
    if (!stage->threads) {
        stage->threads = must_zalloc(stage->thread_count + 1, sizeof(struct thread_context *));
        stage->agents = must_zalloc(stage->session->run.agent_count, sizeof(struct agent *));
    }
    if (!number || number > stage->thread_count)
        return number ? NULL : stage->session->serial;
    if (!stage->threads[number])
        thread_context_claim(stage->threads[number] = thread_context_new(stage->session));
    return stage->threads[number];
}

static bool apply(struct stage *stage, struct thread_context *thread, const struct event *event)
{
    if (event->kind == EVENT_START && !stage->has_started) {
        session_start(stage->session, event->number);
        stage->has_started = true;
    } else if (event->kind == EVENT_CHECK) {
        session_check(stage->session, event->time_us, &stage->samples, 1);
        buffer_truncate(&stage->samples, 0);
    }
    if (event->kind >= EVENT_STALLED)
        return stage->has_started && event_apply(thread, NULL, event);
    struct agent *agent = stage->has_started ? agent_of(stage, thread, event->agent) : NULL;
    if (agent && event->kind == EVENT_SAMPLE)
        agent_sample(agent, &stage->samples);
    bool ok = agent && event_apply(thread, agent, event);
    if (ok && agent->trace)
        trace_flush(agent);
    return ok;
}

static void add_tallies(const struct stage *stage, struct tally *sum)
{
    tally_merge(sum, &stage->session->serial->tally);
    for (uint32_t number = 1; stage->threads && number <= stage->thread_count; number++)
        if (stage->threads[number])
            tally_merge(sum, &stage->threads[number]->tally);
}

/* A thread ended a batch whenever it showed its tally, so the figures are now as they were then. */
static void note_time(struct stage *stage, int64_t now_us)
{
    if (!lap_is_due(&stage->timeline->lap, now_us, stage->timeline->step_us))
        return;
    struct tally sum = {0};
    add_tallies(stage, &sum);
    timeline_note(stage->timeline, &sum, now_us);
}

bool stage_play(struct stage *stage, const struct recording_reader *reader, struct error *error)
{
    struct thread_context *thread = thread_of(stage, reader->thread);
    struct event event = {0};
    for (size_t at = 0; at < reader->size; stage->events++) {
        bool is_first = !at;
        bool readable = thread && event_read(reader->data, reader->size, &at, &event) &&
                        event.time_us >= 0 && event.time_us < ST_SECONDS(1LL << 32);
        if (readable) {
            thread->now_us = event.time_us;
            if (is_first && thread != stage->session->serial)
                note_time(stage, event.time_us + PUBLISH_US / 2);
        }
        if (readable && apply(stage, thread, &event))
            continue;
        if (readable && (event.kind == EVENT_ACT || event.kind == EVENT_MISBEHAVE))
            return fail(error,
                        "%s: at offset %" PRIu64
                        " it has the action \"%.60s\", which this adapter lacks",
                        reader->path, reader->offset, event.text);
        return fail(error, "%s: it is damaged at offset %" PRIu64 ": an event makes no sense",
                    reader->path, reader->offset);
    }
    stage->latest_us = event.time_us > stage->latest_us ? event.time_us : stage->latest_us;
    session_take_signals(stage->session, stage->latest_us);
    return true;
}

void stage_strike(struct stage *stage, struct observed *observed)
{
    for (uint32_t id = 0; stage->agents && id < stage->session->run.agent_count; id++) {
        if (stage->agents[id])
            agent_free(stage->agents[id]);
        free(stage->agents[id]);
    }
    if (stage->has_started)
        session_end(stage->session, stage->latest_us);
    add_tallies(stage, &observed->tally);
    for (uint32_t number = 1; stage->threads && number <= stage->thread_count; number++) {
        if (!stage->threads[number])
            continue;
        coverage_merge(&observed->coverage, &stage->threads[number]->coverage);
        thread_context_free(stage->threads[number]);
    }
    observed->elapsed_us = stage->latest_us;
    free(stage->threads);
    free(stage->agents);
    buffer_free(&stage->samples);
}
