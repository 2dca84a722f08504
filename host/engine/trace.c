#include "engine/trace.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/queries.h"

#include <stdlib.h>

enum { TEXT_SHOWN = 2000, BYTES_SHOWN = 48 };

struct trace {
    FILE *stream;
    struct buffer lines;
    struct buffer last; /* what the agent believed, as JSON */
};

void trace_start(struct agent *agent, FILE *stream)
{
    agent->trace = must_zalloc(1, sizeof *agent->trace);
    agent->trace->stream = stream;
}

void trace_data(struct agent *agent, const char *label, const char *data, size_t size, bool binary)
{
    if (!agent->trace)
        return;
    struct buffer *lines = &agent->trace->lines;
    buffer_printf(lines, "%8.3fs  ", (double)agent->thread->now_us / US_PER_SECOND);
    text_add_printable(lines, label, strlen(label));
    buffer_add_char(lines, ' ');
    /* Not in hex, in which a secret would not be recognised. */
    if (binary)
        buffer_printf(lines, "%zu binary bytes: ", size);
    size_t shown = utf8_cut(data, size, binary ? BYTES_SHOWN : TEXT_SHOWN);
    text_add_printable(lines, data, shown);
    buffer_add_text(lines, shown < size ? "…\n" : "\n");
}

void trace_value(struct agent *agent, const char *label, const st_value *value)
{
    if (!agent->trace)
        return;
    struct buffer json = {0};
    json_value(&(struct json_writer){.out = &json}, NULL, value);
    trace_data(agent, label, json.data, json.size, false);
    buffer_free(&json);
}

static void trace_difference(struct agent *agent, const char *path, const st_value *before,
                             const st_value *now)
{
    struct arena *arena = &agent->thread->scratch;
    if (value_equal(before, now))
        return;
    if (value_type(before) != ST_OBJECT || value_type(now) != ST_OBJECT) {
        trace_value(agent, arena_printf(arena, "   %s =", path + 1), now);
        return;
    }
    for (uint64_t i = 0; i < now->size; i++) {
        const char *key = value_key_at(now, i);
        trace_difference(agent, arena_printf(arena, "%s.%s", path, key), value_get(before, key),
                         value_at(now, i));
    }
    for (uint64_t i = 0; i < before->size; i++)
        if (!value_get(now, value_key_at(before, i)))
            trace_data(
                agent,
                arena_printf(arena, "   %s.%s", path + (*path != '\0'), value_key_at(before, i)),
                "is gone", strlen("is gone"), false);
}

static void write_beliefs(struct agent *agent, struct buffer *out)
{
    static const char *const phases[] = {"connecting", "logging in", "playing", "out"};
    struct json_writer writer = {.out = out};
    json_begin_object(&writer, NULL);
    json_text(&writer, "phase", phases[agent->view.phase]);
    json_text(&writer, "player_id", agent->view.player_id);
    json_text(&writer, "room", agent->view.room);
    json_begin_array(&writer, "players");
    ST_EACH (player, agent->view.players)
        json_text(&writer, NULL, player);
    json_end_array(&writer);
    json_value(&writer, "state", agent_state(agent));
    json_end_object(&writer);
}

void trace_changes(struct agent *agent)
{
    struct thread_context *thread = agent->thread;
    if (!agent->trace)
        return;
    struct buffer *last = &agent->trace->last;
    if (!last->size)
        buffer_add_text(last, "{\"player_id\":\"\",\"room\":\"\",\"players\":[],\"state\":{}}");
    scratch_hold(thread);
    const st_value *before =
        json_read(&thread->payloads.reader, &thread->scratch, last->data, last->size);
    buffer_truncate(last, 0);
    write_beliefs(agent, last);
    const st_value *now =
        json_read(&thread->payloads.reader, &thread->scratch, last->data, last->size);
    if (before && now)
        trace_difference(agent, "", before, now);
    scratch_release(thread);
}

void trace_flush(struct agent *agent)
{
    struct trace *trace = agent->trace;
    if (!trace || !trace->lines.size)
        return;
    secrets_mask(agent->thread->session->setup.secrets, trace->lines.data, trace->lines.size);
    fputs(trace->lines.data, trace->stream);
    buffer_truncate(&trace->lines, 0);
}

void trace_end(struct agent *agent)
{
    if (!agent->trace)
        return;
    trace_flush(agent);
    buffer_free(&agent->trace->lines);
    buffer_free(&agent->trace->last);
    free(agent->trace);
    agent->trace = NULL;
}
