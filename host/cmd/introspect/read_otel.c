/* OpenTelemetry GenAI traces. A span is exported after its children, so signals are made at the
 * end. A parent span gives a span's agent, but never what it answers. */
#include "base/hash.h"
#include "base/memory.h"
#include "cmd/introspect/reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define NS_PER_MS 1e6

struct span {
    uint64_t parent_key;
    struct span *parent;
    const char *agent, *service, *operation; /* `agent` is inherited from above, once resolved */
    double start_ms, end_ms;
    st_usage usage;
    bool resolved, usage_is_below;
};

struct trace {
    struct arena arena;
    struct span *spans;
    size_t count;
    struct map by_key, names;
};

struct event {
    st_signal signal;
    const char *target;
    double time_ms;
    size_t order;
};

static const st_value *resources_of(const st_value *record)
{
    const st_value *wrapped = value_get(record, "trace");
    return first_array(wrapped ? wrapped : record, "resourceSpans\0resource_spans\0batches\0");
}

static bool recognises(const st_value *record)
{
    return resources_of(record) != NULL;
}

static const st_value *attribute(const st_value *owner, const char *key)
{
    const st_value *all = value_get(owner, "attributes");
    for (uint64_t i = 0; value_type(all) == ST_ARRAY && i < all->size; i++) {
        const char *name = value_text(value_get(value_at(all, i), "key"));
        if (name && strcmp(name, key) == 0)
            return value_at(value_get(value_at(all, i), "value"), 0);
    }
    return NULL;
}

/* OTLP quotes 64-bit numbers, and some exporters do not. */
static double amount(const st_value *value)
{
    double number = value_text(value) ? strtod(value->text, NULL) : 0;
    value_number(value, &number);
    return isfinite(number) && number > 0 ? number : 0;
}

static double first_amount(const st_value *span, const char *keys)
{
    double number = 0;
    ST_EACH (key, keys)
        number = number != 0 ? number : amount(attribute(span, key));
    return number;
}

/* One agent may be spelled two ways, and the first spelling then stands for both. */
static const char *kept_name(struct trace *trace, const char *name)
{
    if (!name || !*name)
        return NULL;
    const int64_t *first_span = map_find(&trace->names, folded_name_hash(name));
    if (first_span)
        return trace->spans[*first_span].agent;
    map_put(&trace->names, folded_name_hash(name), (int64_t)trace->count);
    return arena_strdup(&trace->arena, name);
}

static bool read_span(struct read_context *context, const st_value *json, const char *service,
                      struct error *error)
{
    struct trace *trace = context->state;
    const char *id = first_text(json, "spanId\0span_id\0"),
               *parent = first_text(json, "parentSpanId\0parent_span_id\0");
    const char *trace_id = first_text(json, "traceId\0trace_id\0"),
               *agent = value_text(attribute(json, "gen_ai.agent.name"));
    const char *operation = value_text(attribute(json, "gen_ai.operation.name"));
    if (!id)
        return fail(error, "span %" PRIu64 " has no \"spanId\"", context->spans + 1);
    if (!check_agent_name(agent, error) || !check_agent_name(service, error) ||
        !check_agent_name(operation, error))
        return false;
    uint64_t seed = hash_text(0, trace_id ? trace_id : "");
    context->spans++;
    if (map_find(&trace->by_key, hash_text(seed, id)))
        return true;
    map_put(&trace->by_key, hash_text(seed, id), (int64_t)trace->count);
    agent = kept_name(trace, agent);
    APPEND(trace->spans, trace->count) = (struct span){
        .parent_key = parent ? hash_text(seed, parent) : 0,
        .agent = agent,
        .service = service,
        .operation = operation && *operation ? arena_strdup(&trace->arena, operation) : NULL,
        .start_ms = amount(value_get(json, "startTimeUnixNano")) / NS_PER_MS,
        .end_ms = amount(value_get(json, "endTimeUnixNano")) / NS_PER_MS,
        .usage = {.input_tokens =
                      first_amount(json, "gen_ai.usage.input_tokens\0gen_ai.usage.prompt_tokens\0"),
                  .output_tokens = first_amount(
                      json, "gen_ai.usage.output_tokens\0gen_ai.usage.completion_tokens\0"),
                  .cost = first_amount(json, "gen_ai.usage.cost\0")},
    };
    return true;
}

static bool read_export(struct read_context *context, const st_value *record, struct error *error)
{
    const st_value *resources = resources_of(record);
    if (!resources)
        return fail(error, "the record has neither \"resourceSpans\" nor \"batches\"");
    for (uint64_t r = 0; r < resources->size; r++) {
        const st_value *resource = value_at(resources, r);
        const st_value *scopes =
            first_array(resource, "scopeSpans\0scope_spans\0instrumentationLibrarySpans\0");
        const char *service =
            value_text(attribute(value_get(resource, "resource"), "service.name"));
        service = service && *service
                      ? arena_strdup(&((struct trace *)context->state)->arena, service)
                      : "unknown";
        for (uint64_t s = 0; s < value_size(scopes); s++) {
            const st_value *spans = first_array(value_at(scopes, s), "spans\0");
            for (uint64_t i = 0; i < value_size(spans); i++)
                if (!read_span(context, value_at(spans, i), service, error))
                    return false;
        }
    }
    return true;
}

static bool has_usage(const struct span *span)
{
    return span->usage.input_tokens != 0 || span->usage.output_tokens != 0 || span->usage.cost != 0;
}

/* Each walk upwards stops where an earlier one passed, so parents that form a ring do no harm. */
static void relate(struct trace *trace)
{
    struct span *end = trace->spans + trace->count;
    for (struct span *span = trace->spans; span < end; span++) {
        const int64_t *parent = map_find(&trace->by_key, span->parent_key);
        span->parent = parent && trace->spans + *parent != span ? trace->spans + *parent : NULL;
    }
    for (struct span *span = trace->spans; span < end; span++) {
        for (struct span *up = span->parent; has_usage(span) && up && !up->usage_is_below;
             up = up->parent)
            up->usage_is_below = true;
        struct span *owner = span;
        for (; owner && !owner->agent && !owner->resolved; owner = owner->parent)
            owner->resolved = true;
        for (struct span *up = span; owner && owner->agent && !up->agent; up = up->parent)
            up->agent = owner->agent;
    }
}

static int by_time(const void *a, const void *b)
{
    const struct event *first = a, *second = b;
    if (first->time_ms != second->time_ms)
        return first->time_ms < second->time_ms ? -1 : 1;
    return (first->order > second->order) - (first->order < second->order);
}

static bool is_operation(const struct span *span, const char *name)
{
    return span && span->operation && strcmp(span->operation, name) == 0;
}

/* Makes up to two events of a span. Outer spans repeat usage, so only the innermost counts. */
static size_t events_of(struct read_context *context, const struct span *span,
                        struct event events[2])
{
    const char *agent = span->agent ? span->agent : span->service;
    const char *caller = span->parent ? span->parent->agent : NULL;
    bool spends = has_usage(span) && !span->usage_is_below,
         uses_tool = is_operation(span, "execute_tool");
    bool starts = is_operation(span, "invoke_agent") && caller != agent;
    if (!spends && !uses_tool && !starts)
        return 0;
    context->tool_calls += uses_tool;
    events[0] = (struct event){.time_ms = span->start_ms,
                               .signal = {.type = span->operation ? span->operation : "chat",
                                          .source = agent,
                                          .usage = spends ? span->usage : (st_usage){0}}};
    if (!starts || !caller)
        return 1;
    events[1] = (struct event){.time_ms = fmax(span->start_ms, span->end_ms),
                               .target = caller,
                               .signal = {.flags = ST_SIGNAL_TARGETS_INFERRED,
                                          .type = "result",
                                          .source = agent,
                                          .usage = events[0].signal.usage}};
    events[0] = (struct event){.time_ms = span->start_ms,
                               .target = agent,
                               .signal = {.type = span->operation, .source = caller}};
    return 2;
}

static void finish(struct read_context *context)
{
    struct trace *trace = context->state;
    struct event *events = must_zalloc(2 * trace->count, sizeof *events);
    size_t count = 0;
    if (trace->count)
        relate(trace);
    for (size_t i = 0; i < trace->count; i++)
        count += events_of(context, &trace->spans[i], events + count);
    for (size_t i = 0; i < count; i++)
        events[i].order = i;
    qsort(events, count, sizeof *events, by_time);
    for (size_t i = 0; i < count; i++) {
        st_signal *signal = &events[i].signal;
        char id[24];
        snprintf(id, sizeof id, "s%zu", i + 1);
        signal->struct_size = sizeof *signal;
        signal->id = id;
        signal->targets = &events[i].target;
        signal->target_count = events[i].target != NULL;
        signal->timestamp_ms = (int64_t)fmin(events[i].time_ms, 0x1p62);
        session_signal(context->session, signal);
    }
    free(events);
    free(trace->spans);
    map_free(&trace->by_key);
    map_free(&trace->names);
    arena_free(&trace->arena);
}

const struct reader otel_reader = {
    .name = "otel",
    .title = "an OpenTelemetry trace",
    .state_size = sizeof(struct trace),
    .recognises = recognises,
    .lists = "",
    .read = read_export,
    .finish = finish,
};
