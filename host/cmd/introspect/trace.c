#include "cmd/introspect/trace.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct kept_span {
    struct entry entry; /* its agent, which is inherited once resolved; its usage; its tool call */
    struct run *run;
    uint64_t parent_key;
    struct kept_span *parent, *owner; /* `owner` is the nearest span that names an agent */
    const char *agent_id, *service, *result;
    double start_ms, end_ms;
    bool is_resolved, usage_is_below, does_work;
    bool is_named_by_span; /* such a one may only wrap the real agents */
};

struct timed_entry {
    struct entry entry;
    const struct kept_span *span;
    double time_ms;
    size_t order;
};

struct events {
    struct timed_entry *all;
    size_t count;
};

double amount_in(const st_value *value)
{
    double number = value_text(value) ? strtod(value->text, NULL) : 0;
    value_number(value, &number);
    return isfinite(number) && number > 0 ? number : 0;
}

static const st_value *attribute(const struct span *span, const char *keys)
{
    ST_EACH (key, keys)
        if (value_type(value_get(span->attributes, key)) > ST_NULL)
            return value_get(span->attributes, key);
    return NULL;
}

static void read_usage(const struct span *span, st_signal *is)
{
    is->usage = (st_usage){
        .input_tokens = amount_in(attribute(
            span,
            "gen_ai.usage.input_tokens\0gen_ai.usage.prompt_tokens\0llm.token_count.prompt\0")),
        .output_tokens =
            amount_in(attribute(span, "gen_ai.usage.output_tokens\0gen_ai.usage.completion_"
                                      "tokens\0llm.token_count.completion\0")),
        .cost = amount_in(attribute(span, "gen_ai.usage.cost\0llm.cost.total\0"))};
    is->cached_tokens = amount_in(attribute(
        span, "gen_ai.usage.cache_read.input_tokens\0gen_ai.usage.cache_read_input_tokens\0"
              "llm.token_count.prompt_details.cache_read\0"));
    is->model = first_text(span->attributes,
                           "gen_ai.response.model\0gen_ai.request.model\0llm.model_name\0");
}

static bool is_of_type(const struct kept_span *span, const char *type)
{
    return span->entry.is.type && strcmp(span->entry.is.type, type) == 0;
}

static struct kept_span described(struct arena *scratch, const struct span *span)
{
    const char *kind = or_empty(first_text(span->attributes, "openinference.span.kind\0")),
               *operation = first_text(span->attributes, "gen_ai.operation.name\0");
    struct kept_span kept = {
        .entry.is = {.source = first_text(span->attributes, "gen_ai.agent.name\0agent.name\0"),
                     .type = strcmp(kind, "TOOL") == 0    ? "execute_tool"
                             : strcmp(kind, "AGENT") == 0 ? "invoke_agent"
                                                          : operation},
        .agent_id = first_text(span->attributes, "gen_ai.agent.id\0"),
        .service = span->service && *span->service ? span->service : "unknown",
        .start_ms = span->start_ms,
        .end_ms = fmax(span->start_ms, span->end_ms)};
    kept.is_named_by_span = strcmp(kind, "AGENT") == 0 && !kept.entry.is.source && !kept.agent_id;
    kept.entry.is.source = kept.is_named_by_span ? span->name : kept.entry.is.source;
    read_usage(span, &kept.entry.is);
    if (!is_of_type(&kept, "execute_tool"))
        return kept;
    kept.entry.tool = first_text(span->attributes, "gen_ai.tool.name\0tool.name\0");
    kept.entry.tool = kept.entry.tool ? kept.entry.tool : span->name ? span->name : "a tool";
    kept.entry.is.content =
        signal_text_of(scratch, attribute(span, "gen_ai.tool.call.arguments\0input.value\0gcp."
                                                "vertex.agent.tool_call_args\0tool_arguments\0"));
    kept.result =
        signal_text_of(scratch, attribute(span, "gen_ai.tool.call.result\0output.value\0gcp.vertex."
                                                "agent.tool_response\0tool_response\0"));
    return kept;
}

bool trace_add_span(struct read_context *context, const struct span *span, struct error *error)
{
    struct traces *traces = context->state;
    struct kept_span kept = described(&context->scratch, span);
    if (!span->id)
        return fail(error, "span %zu has no id", traces->count + 1);
    if (!check_agent_name(kept.entry.is.source, error) || !check_agent_name(kept.agent_id, error) ||
        !check_agent_name(kept.service, error) || !check_agent_name(kept.entry.is.type, error))
        return false;
    uint64_t seed = hash_text(0, span->trace_id ? span->trace_id : context->place.file);
    context->run = NULL;
    if (span->trace_id)
        read_run_named(context, span->trace_id, true);
    kept.run = read_run(context);
    if (map_find(&traces->by_key, hash_text(seed, span->id)))
        return true;
    kept.run->facts.spans++;
    map_put(&traces->by_key, hash_text(seed, span->id), (int64_t)traces->count);
    kept.parent_key = span->parent_id ? hash_text(seed, span->parent_id) : 0;
    kept.entry.is.place = context->place;
    kept.entry = entry_copy(&traces->arena, &kept.entry);
    const char **texts[] = {&kept.agent_id, &kept.service, &kept.result};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ? arena_strdup(&traces->arena, *texts[i]) : NULL;
    APPEND(traces->spans, traces->count) = kept;
    return true;
}

/* Returns the first span that was given for this key. */
static const struct kept_span *first_with(struct traces *traces, struct map *firsts, uint64_t key,
                                          const struct kept_span *span)
{
    if (!map_find(firsts, key))
        map_put(firsts, key, span - traces->spans);
    return traces->spans + map_get(firsts, key);
}

/* One agent may be spelled two ways, or have only its id in some spans. */
static void name_agents(struct traces *traces)
{
    for (int by_id = 0; by_id < 2; by_id++) {
        for (struct kept_span *span = traces->spans; span < traces->spans + traces->count; span++) {
            const char **name = &span->entry.is.source;
            if (*name && !by_id)
                *name = first_with(traces, &traces->by_agent_name, folded_name_hash(*name), span)
                            ->entry.is.source;
            if (!span->agent_id || (*name == NULL) != (by_id == 1))
                continue;
            *name = *name ? *name : span->agent_id;
            const char *first =
                first_with(traces, &traces->by_agent_id, hash_text(0, span->agent_id), span)
                    ->entry.is.source;
            *name = by_id ? first : *name;
        }
    }
}

/* Each walk upwards stops where an earlier one passed, so parents that form a ring do no harm. */
static void relate(struct traces *traces)
{
    struct kept_span *end = traces->spans + traces->count;
    for (struct kept_span *span = traces->spans; span < end; span++) {
        const int64_t *parent = map_find(&traces->by_key, span->parent_key);
        span->parent = parent && traces->spans + *parent != span ? traces->spans + *parent : NULL;
        span->owner = span->entry.is.source ? span : NULL;
    }
    for (struct kept_span *span = traces->spans; span < end; span++) {
        bool spends = has_usage(&span->entry.is.usage);
        for (struct kept_span *up = span->parent; spends && up && !up->usage_is_below;
             up = up->parent)
            up->usage_is_below = true;
        struct kept_span *named = span;
        for (; named && !named->owner && !named->is_resolved; named = named->parent)
            named->is_resolved = true;
        for (struct kept_span *up = span; named && named->owner && !up->owner; up = up->parent)
            up->owner = named->owner;
    }
    for (struct kept_span *span = traces->spans; span < end; span++)
        if (span->owner)
            span->owner->does_work |=
                span->entry.tool || (has_usage(&span->entry.is.usage) && !span->usage_is_below);
}

/* Returns NULL for none, and for a span that only wraps the agents. */
static const char *agent_of(const struct kept_span *span)
{
    const struct kept_span *owner = span ? span->owner : NULL;
    bool only_wraps = owner && owner->is_named_by_span && !owner->parent && !owner->does_work &&
                      owner->usage_is_below;
    return owner && !only_wraps ? owner->entry.is.source : NULL;
}

static void add_event(struct events *events, const struct kept_span *span, double time_ms,
                      struct entry entry)
{
    size_t order = events->count;
    entry.is.place = span->entry.is.place;
    entry.is.timestamp_ms = (int64_t)fmin(time_ms, 0x1p62);
    APPEND(events->all, events->count) = (struct timed_entry){entry, span, time_ms, order};
}

static void add_tool_events(struct events *events, const struct kept_span *span, const char *agent)
{
    const struct entry *call = &span->entry;
    add_event(events, span, span->start_ms,
              (struct entry){ENTRY_TOOL_CALL, .is = {.source = agent, .content = call->is.content},
                             .tool = call->tool});
    add_event(events, span, span->start_ms,
              (struct entry){ENTRY_TOOL_RESULT, .is.content = span->result});
}

/* Outer spans repeat usage, so only the innermost counts. */
static void add_events(struct events *events, const struct kept_span *span)
{
    const char *agent = span->owner ? agent_of(span) : span->service,
               *caller = agent_of(span->parent);
    bool spends = has_usage(&span->entry.is.usage) && !span->usage_is_below,
         starts = is_of_type(span, "invoke_agent") && caller != agent;
    if (!agent || (!spends && !span->entry.tool && !starts))
        return;
    struct entry entry = {ENTRY_SIGNAL, .is = span->entry.is,
                          .receiver = receiver_of_transfer(span->entry.tool)};
    entry.is.flags = entry.receiver ? 0 : ST_SIGNAL_OWN_WORK;
    entry.is.source = agent;
    entry.is.type = entry.receiver ? "handoff" : entry.is.type ? entry.is.type : "chat";
    entry.is.content = NULL;
    entry.is.usage = spends ? entry.is.usage : (st_usage){0};
    if (starts && caller) {
        add_event(events, span, span->start_ms,
                  (struct entry){ENTRY_SIGNAL, .is = {.type = entry.is.type, .source = caller},
                                 .receiver = agent});
        entry.is.flags = ST_SIGNAL_TARGETS_INFERRED;
        entry.is.type = "result";
        entry.receiver = caller;
    }
    add_event(events, span, starts && caller ? span->end_ms : span->start_ms, entry);
    if (span->entry.tool)
        add_tool_events(events, span, agent);
}

static int by_time(const void *a, const void *b)
{
    const struct timed_entry *first = a, *second = b;
    if (first->time_ms != second->time_ms)
        return first->time_ms < second->time_ms ? -1 : 1;
    return (first->order > second->order) - (first->order < second->order);
}

void trace_finish(struct read_context *context)
{
    struct traces *traces = context->state;
    struct events events = {0};
    if (traces->count) {
        name_agents(traces);
        relate(traces);
    }
    for (size_t i = 0; i < traces->count; i++)
        add_events(&events, &traces->spans[i]);
    if (events.count)
        qsort(events.all, events.count, sizeof *events.all, by_time);
    for (size_t i = 0; i < events.count; i++) {
        struct entry *entry = &events.all[i].entry;
        const int64_t *named =
            entry->receiver ? map_find(&traces->by_agent_name, folded_name_hash(entry->receiver))
                            : NULL;
        entry->is.id = arena_printf(&context->scratch, "s%zu", i + 1);
        entry->is.targets = named ? &traces->spans[*named].entry.is.source : &entry->receiver;
        entry->is.target_count = entry->receiver != NULL;
        context->run = events.all[i].span->run;
        read_entry(context, *entry);
        arena_reset(&context->scratch);
    }
    free(events.all);
    free(traces->spans);
    map_free(&traces->by_key);
    map_free(&traces->by_agent_name);
    map_free(&traces->by_agent_id);
    arena_free(&traces->arena);
}
