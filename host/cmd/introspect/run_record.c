#include "cmd/introspect/run_record.h"

#include "base/memory.h"
#include "base/text.h"
#include "cmd/introspect/entry.h"
#include "engine/signals.h"

#include <inttypes.h>

enum { TIMELINE_TURNS = 3000, TIMELINE_TEXT = 160 };

static void add_to_timeline(struct run_record *record, const st_signal *turn, const char *tool)
{
    if (++record->turns > TIMELINE_TURNS || !record->keeps_timeline)
        return;
    struct json_writer writer = {.out = &record->timeline, .after_value = record->turns > 1};
    const char *text = or_empty(turn->content);
    json_begin_object(&writer, NULL);
    json_text(&writer, "agent", turn->source);
    json_text(&writer, tool ? "tool" : "type", tool ? tool : turn->type);
    json_texts(&writer, "to", turn->targets, turn->target_count);
    json_bool(&writer, "inferred", turn->flags & ST_SIGNAL_TARGETS_INFERRED);
    json_text_sized(&writer, "text", text, utf8_cut(text, strlen(text), TIMELINE_TEXT));
    json_count(&writer, "line", turn->place.line);
    json_end_object(&writer);
}

static void charge(struct run_record *record, st_signal *spent, bool is_a_new_call)
{
    bool lacks_price =
        !prices_apply(record->prices, spent) && record->prices->count && spent->usage.cost == 0;
    struct account amounts = {spent->source, spent->usage, spent->cached_tokens, is_a_new_call, 0,
                              lacks_price};
    accounts_add(&record->agents, &amounts);
    amounts.name = spent->model;
    accounts_add(&record->models, &amounts);
}

/* Two runs may use one id. */
static const char *id_in_totals(struct run_record *record, const char *id)
{
    return id ? arena_printf(&record->scratch, "%" PRIu64 " %s", record->number, id) : NULL;
}

void record_signal(struct run_record *record, st_signal signal)
{
    signal.struct_size = sizeof signal;
    if (has_usage(&signal.usage))
        charge(record, &signal, signal.usage.input_tokens != 0 || signal.model);
    if (!session_signal(record->session, &signal))
        return;
    add_to_timeline(record, &signal, NULL);
    if (!record->totals)
        return;
    signal.id = id_in_totals(record, signal.id);
    signal.reply_to = id_in_totals(record, signal.reply_to);
    if (st_introspect_bytes(record->totals) > record->session->setup.max_signal_bytes ||
        !st_introspect_record(record->totals, &signal))
        record->session->signals_dropped++;
    arena_reset(&record->scratch);
}

void record_usage(struct run_record *record, st_signal spent, bool is_a_new_call)
{
    if (!has_usage(&spent.usage))
        return;
    charge(record, &spent, is_a_new_call);
    st_introspect_add_usage(record->session->introspect, spent.source, &spent.usage);
    if (record->totals)
        st_introspect_add_usage(record->totals, spent.source, &spent.usage);
    session_call(record->session,
                 &(st_call){sizeof(st_call), ST_CALL_MODEL, or_empty(spent.source),
                            or_empty(spent.model), .usage = spent.usage,
                            .cached_tokens = spent.cached_tokens, .place = spent.place});
}

void record_tool_call(struct run_record *record, const st_call *call)
{
    accounts_add(&record->agents, &(struct account){call->agent, .tool_calls = 1});
    add_to_timeline(
        record,
        &(st_signal){.source = call->agent, .content = call->arguments, .place = call->place},
        call->name);
    session_call(record->session, call);
}

void run_record_free(struct run_record *record)
{
    accounts_free(&record->agents);
    accounts_free(&record->models);
    buffer_free(&record->timeline);
    arena_free(&record->scratch);
}
