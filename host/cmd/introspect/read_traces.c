/* Traces, as OTLP, Tempo, Jaeger and Langfuse export them. */
#include "base/memory.h"
#include "base/text.h"
#include "cmd/introspect/trace.h"
#include "signal/timestamp.h"

static const double NS_PER_MS = 1e6, US_IN_MS = 1e3;

/* OTLP wraps each value in an object that names its type. */
static const st_value *pairs_as_object(struct arena *arena, const st_value *pairs)
{
    size_t count = value_type(pairs) == ST_ARRAY ? pairs->size : 0;
    st_member *members = arena_alloc(arena, count * sizeof *members);
    for (size_t i = 0; i < count; i++) {
        const st_value *value = value_get(value_at(pairs, i), "value");
        members[i] = (st_member){or_empty(first_text(value_at(pairs, i), "key\0")),
                                 value_type(value) == ST_OBJECT ? value_at(value, 0) : value};
    }
    return value_of_members(arena, members, count);
}

static const st_value *resources_of(const st_value *record)
{
    const st_value *wrapped = value_get(record, "trace");
    return first_array(wrapped ? wrapped : record, "resourceSpans\0resource_spans\0batches\0");
}

static bool is_otlp(const st_value *record)
{
    return resources_of(record) != NULL;
}

static bool read_otlp(struct read_context *context, const st_value *record, struct error *error)
{
    const st_value *resources = resources_of(record);
    bool ok = resources || fail(error, "the record has neither \"resourceSpans\" nor \"batches\"");
    for (uint64_t r = 0; ok && r < value_size(resources); r++) {
        const st_value *resource = value_at(resources, r),
                       *scopes = first_array(
                           resource, "scopeSpans\0scope_spans\0instrumentationLibrarySpans\0");
        const char *service = first_text(
            pairs_as_object(&context->scratch, value_at_path(resource, "resource.attributes")),
            "service.name\0");
        for (uint64_t s = 0; ok && s < value_size(scopes); s++) {
            const st_value *spans = first_array(value_at(scopes, s), "spans\0");
            for (uint64_t i = 0; ok && i < value_size(spans); i++) {
                const st_value *span = value_at(spans, i);
                context->place.item++;
                ok = trace_add_span(
                    context,
                    &(struct span){
                        first_text(span, "traceId\0trace_id\0"),
                        first_text(span, "spanId\0span_id\0"),
                        first_text(span, "parentSpanId\0parent_span_id\0"),
                        first_text(span, "name\0"), service,
                        amount_in(first_value(span, "startTimeUnixNano\0start_time_unix_nano\0")) /
                            NS_PER_MS,
                        amount_in(first_value(span, "endTimeUnixNano\0end_time_unix_nano\0")) /
                            NS_PER_MS,
                        pairs_as_object(&context->scratch, value_get(span, "attributes"))},
                    error);
            }
        }
    }
    return ok;
}

static const st_value *jaeger_traces_in(const st_value *record)
{
    return first_array(record, "data\0");
}

static bool is_jaeger(const st_value *record)
{
    return first_value(record, "data.0.spans.0.spanID\0spans.0.spanID\0") != NULL;
}

static bool read_jaeger(struct read_context *context, const st_value *trace, struct error *error)
{
    const st_value *spans = first_array(trace, "spans\0");
    bool ok = spans || fail(error, "the trace has no \"spans\"");
    for (uint64_t i = 0; ok && i < value_size(spans); i++) {
        const st_value *span = value_at(spans, i),
                       *process = value_get(value_get(trace, "processes"),
                                            or_empty(first_text(span, "processID\0")));
        double start_ms = amount_in(value_get(span, "startTime")) / US_IN_MS;
        context->place.item = i + 1;
        ok = trace_add_span(
            context,
            &(struct span){first_text(span, "traceID\0"), first_text(span, "spanID\0"),
                           value_text(value_at_path(span, "references.0.spanID")),
                           first_text(span, "operationName\0"),
                           first_text(process, "serviceName\0"), start_ms,
                           start_ms + amount_in(value_get(span, "duration")) / US_IN_MS,
                           pairs_as_object(&context->scratch, value_get(span, "tags"))},
            error);
    }
    return ok;
}

static const st_value *observations_in(const st_value *record)
{
    const st_value *list = first_value(record, "observations\0trace.observations\0data\0");
    return value_type(list) == ST_ARRAY ? list : NULL;
}

static bool is_langfuse(const st_value *record)
{
    const st_value *first = observations_in(record) ? value_at(observations_in(record), 0) : record;
    return value_get(first, "traceId") && value_get(first, "startTime") && value_get(first, "type");
}

static double time_of(const st_value *observation, const char *key)
{
    int64_t ms = 0;
    timestamp_read(value_get(observation, key), &ms);
    return (double)ms;
}

/* Langfuse counts each sort of token apart, under a name such as "input_cached_tokens". */
static double tokens_named(const st_value *usage, const char *start, const char *part)
{
    double sum = 0;
    for (uint64_t i = 0; value_type(usage) == ST_OBJECT && i < usage->size; i++)
        if (text_starts_with(value_key_at(usage, i), start) && strstr(value_key_at(usage, i), part))
            sum += amount_in(value_at(usage, i));
    return sum;
}

static bool read_observation(struct read_context *context, const st_value *observation,
                             struct error *error)
{
    struct arena *arena = &context->scratch;
    const st_value *own =
                       value_get(opened(arena, value_get(observation, "metadata")), "attributes"),
                   *usage = first_value(observation, "usageDetails\0usage\0"),
                   *agent = value_get(own, "gen_ai.agent.name");
    const char *type = or_empty(first_text(observation, "type\0"));
    const st_member attributes[] = {
        {"openinference.span.kind",
         value_of_string(arena, agent && strcmp(type, "SPAN") == 0 ? "AGENT" : type)},
        {"gen_ai.agent.name", agent},
        {"gen_ai.agent.id", value_get(own, "gen_ai.agent.id")},
        {"gen_ai.tool.name", value_get(own, "gen_ai.tool.name")},
        {"llm.model_name", value_get(observation, "model")},
        {"llm.token_count.prompt",
         value_of_number(arena, tokens_named(usage, "input", "") +
                                    tokens_named(usage, "cache_", "input"))},
        {"llm.token_count.completion", value_of_number(arena, tokens_named(usage, "output", ""))},
        {"llm.token_count.prompt_details.cache_read",
         value_of_number(arena, tokens_named(usage, "", "cache_read") +
                                    tokens_named(usage, "", "cached"))},
        {"llm.cost.total",
         first_value(observation, "costDetails.total\0totalCost\0calculatedTotalCost\0")},
        {"input.value", value_get(observation, "input")},
        {"output.value", value_get(observation, "output")}};
    return trace_add_span(
        context,
        &(struct span){first_text(observation, "traceId\0"), first_text(observation, "id\0"),
                       first_text(observation, "parentObservationId\0"),
                       first_text(observation, "name\0"), NULL, time_of(observation, "startTime"),
                       time_of(observation, "endTime"),
                       value_of_members(arena, attributes, COUNT_OF(attributes))},
        error);
}

const struct reader otel_reader = {"otel",  "an OpenTelemetry trace", sizeof(struct traces),
                                   is_otlp, .read = read_otlp,        .finish = trace_finish};
const struct reader jaeger_reader = {
    "jaeger",         "a Jaeger trace", sizeof(struct traces), is_jaeger,
    jaeger_traces_in, read_jaeger,      .finish = trace_finish};
const struct reader langfuse_reader = {
    "langfuse",      "a Langfuse trace", sizeof(struct traces), is_langfuse,
    observations_in, read_observation,   .finish = trace_finish};
