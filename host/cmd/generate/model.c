#include "cmd/generate/model.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/http.h"
#include "net/url.h"
#include "value/json_read.h"
#include "value/json_write.h"

#include <math.h>
#include <stdlib.h>

enum {
    USUAL_MAX_TOKENS = 16000,
    TRIES = 4,
    LONGEST_RETRY_S = 60,
    POLL_US = 5 * US_PER_MS,
    RESPONSE_BYTES = 8 << 20,
    REQUEST_TIMEOUT = 408,
    CONFLICT = 409,
    TOO_MANY_REQUESTS = 429
};

static const struct provider {
    const char *name, *key_variable, *url_variable, *url, *path, *model, *key_prefix;
} providers[] = {
    {"anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com",
     "/v1/messages", "claude-sonnet-5", "x-api-key: "},
    {"openai", "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1",
     "/chat/completions", "gpt-4o-mini", "Authorization: Bearer "},
};

struct call {
    struct arena *arena;
    bool done;
    unsigned status;
    double retry_after_s;
    const char *body; /* or why there is none */
    size_t size;
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const struct provider *choose_provider(const struct model_options *options,
                                              struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(providers); i++)
        if (options->provider ? strcasecmp(options->provider, providers[i].name) == 0
                              : variable(providers[i].key_variable) != NULL)
            return &providers[i];
    if (options->provider)
        error_set(error, "--provider: expected anthropic or openai, not \"%.60s\"",
                  options->provider);
    else
        error_set(error, "set ANTHROPIC_API_KEY or OPENAI_API_KEY; or, for a local model that "
                         "needs no key, give --provider openai and --endpoint");
    return NULL;
}

bool model_open(struct model *model, const struct model_options *options, const char *ca_file,
                struct secrets *secrets, struct error *error)
{
    struct arena *arena = &model->arena;
    const struct provider *provider = choose_provider(options, error);
    if (!provider)
        return false;
    const char *key = variable(provider->key_variable),
               *given = options->endpoint ? options->endpoint : variable(provider->url_variable);
    char *base = arena_strdup(arena, given ? given : provider->url);
    if (!key && !given)
        return fail(error, "the environment variable %s is not set", provider->key_variable);
    base[strlen(base) - text_ends_with(base, "/")] = '\0';
    model->options = *options;
    model->options.name = options->name ? options->name : provider->model;
    model->is_anthropic = provider == providers;
    model->endpoint.ca_file = ca_file;
    const char *path =
        text_ends_with(base, provider->path)
            ? ""
            : provider->path +
                  (model->is_anthropic && text_ends_with(base, "/v1") ? strlen("/v1") : 0);
    if (!text_starts_with(base, "http"))
        return fail(error, "the endpoint must start with http:// or https://");
    if (key)
        secrets_add(secrets, key, strlen(key));
    struct endpoint *endpoint = &model->endpoint;
    const char *key_header = arena_printf(arena, "%s%s", provider->key_prefix, or_empty(key));
    return url_parse(arena, arena_printf(arena, "%s%s", base, path), &endpoint->url, error) &&
           (!key || endpoint_add_header(endpoint, arena, key_header, error)) &&
           (!model->is_anthropic ||
            endpoint_add_header(endpoint, arena, "anthropic-version: 2023-06-01", error));
}

static void write_turn(struct json_writer *writer, const char *role, const char *content)
{
    json_begin_object(writer, NULL);
    json_text(writer, "role", role);
    json_text(writer, "content", content);
    json_end_object(writer);
}

static void write_request(const struct model *model, struct buffer *out, const char *system,
                          const char *const *turns, size_t count)
{
    struct json_writer writer = {.out = out};
    json_begin_object(&writer, NULL);
    json_text(&writer, "model", model->options.name);
    if (model->is_anthropic) {
        json_int(&writer, "max_tokens",
                 model->options.max_tokens ? model->options.max_tokens : USUAL_MAX_TOKENS);
        json_text(&writer, "system", system);
    } else if (model->options.max_tokens) {
        json_int(&writer, "max_completion_tokens", model->options.max_tokens);
    }
    json_begin_array(&writer, "messages");
    if (!model->is_anthropic)
        write_turn(&writer, "system", system);
    for (size_t i = 0; i < count; i++)
        write_turn(&writer, i % 2 ? "assistant" : "user", turns[i]);
    json_end_array(&writer);
    json_end_object(&writer);
}

static void on_response(void *user, const struct http_response *response)
{
    struct call *call = user;
    call->done = true;
    call->status = response->status;
    call->body = call->status ? arena_copy(call->arena, response->body, call->size = response->size)
                              : arena_strdup(call->arena, response->failure.text);
    ST_EACH (name, or_empty(response->headers)) {
        bool is_wanted = strcmp(name, "retry-after") == 0;
        name = strchr(name, '\0') + 1;
        call->retry_after_s = is_wanted ? strtod(name, NULL) : call->retry_after_s;
    }
}

static void post(struct model *model, struct net_loop *loop, const struct buffer *body,
                 struct call *call)
{
    *call = (struct call){.arena = &model->arena, .body = "no answer came in time; see --timeout"};
    struct http_call *http =
        http_start(loop, &(struct http_request){&model->endpoint, "POST", body->data, body->size,
                                                NULL, on_response, .user = call});
    for (int64_t until_us = clock_steady_us() + model->options.timeout_us;
         !call->done && clock_steady_us() < until_us; net_loop_poll(loop))
        clock_sleep_us(POLL_US);
    if (!call->done)
        http_abort(http);
}

static bool is_whole(const struct model *model, const st_value *answer, struct error *error)
{
    const char *reason = or_empty(value_text(
        value_at_path(answer, model->is_anthropic ? "stop_reason" : "choices.0.finish_reason")));
    if (st_list_has("max_tokens\0length\0model_context_window_exceeded\0", reason))
        return fail(error,
                    "the model's answer was cut off at its limit (%s); raise --max-tokens, or "
                    "lower --count",
                    reason);
    return (!st_list_has("refusal\0content_filter\0", reason) &&
            !value_text(value_at_path(answer, "choices.0.message.refusal"))) ||
           fail(error, "the model refused to answer; try other words in --about");
}

static const char *text_of(struct model *model, const struct call *call, struct error *error)
{
    const st_value *json = json_parse(&model->arena, call->body, call->size, NULL),
                   *blocks = value_get(json, "content");
    const char *text = value_text(value_at_path(json, "choices.0.message.content")),
               *complaint = value_text(value_at_path(json, "error.message"));
    for (uint64_t i = 0; value_type(blocks) == ST_ARRAY && i < blocks->size; i++)
        if (value_text(value_get(value_at(blocks, i), "text")))
            text = arena_printf(&model->arena, "%s%s", text ? text : "",
                                value_text(value_get(value_at(blocks, i), "text")));
    if (call->status / 100 == 2 && !is_whole(model, json, error))
        return NULL;
    if (call->status / 100 == 2 && text && *text)
        return text;
    if (call->status)
        error_set(error, "%s answered HTTP %u%s: %.300s", model->endpoint.url.authority,
                  call->status, call->status / 100 == 2 ? " with no text" : "",
                  complaint ? complaint : call->body);
    else
        error_set(error, "%s: %s", model->endpoint.url.authority, call->body);
    return NULL;
}

/* A call that outlasted --timeout is not made again, since it may have been paid for. */
static bool is_worth_a_retry(const struct call *call)
{
    unsigned status = call->status;
    return call->done && call->retry_after_s <= LONGEST_RETRY_S &&
           (!status || status == REQUEST_TIMEOUT || status == CONFLICT ||
            status == TOO_MANY_REQUESTS || status / 100 == 5);
}

const char *model_ask(struct model *model, const char *system, const char *const *turns,
                      size_t count, struct error *error)
{
    struct buffer body = {0};
    struct call call;
    struct net_loop *loop = net_loop_new(
        &(struct net_setup){.endpoint = &model->endpoint, .max_message_bytes = RESPONSE_BYTES},
        error);
    if (!loop)
        return NULL;

    write_request(model, &body, system, turns, count);
    for (int tries = 1;; tries++) {
        post(model, loop, &body, &call);
        if (tries == TRIES || !is_worth_a_retry(&call))
            break;
        double wait_s = call.retry_after_s > 0 ? call.retry_after_s : ldexp(0.5, tries);
        if (call.status)
            notice("the model's service answered HTTP %u; trying again in %.1f s", call.status,
                   wait_s);
        else
            notice("the call to the model's service failed; trying again in %.1f s", wait_s);
        clock_sleep_us((int64_t)(wait_s * US_PER_SECOND));
    }
    net_loop_free(loop);
    buffer_free(&body);
    return text_of(model, &call, error);
}

void model_close(struct model *model)
{
    endpoint_free(&model->endpoint);
    arena_free(&model->arena);
}
