#include "policy/repro.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/options.h"

#include <stdlib.h>

enum { FILE_LIMIT = 64 << 20, AGENT_LIMIT = 10000000, STEPS_IN_A_TREE = 200 };

static const struct timing {
    const char *key;
    size_t offset;
    double usual_ms, least_ms;
} timings[] = {
    {"tickMs", offsetof(struct repro, tick_us), 100, 1},
    {"pingIntervalMs", offsetof(struct repro, ping_interval_us), 1000, 1},
    {"checkIntervalMs", offsetof(struct repro, check_interval_us), 2000, 10},
    {"waitMs", offsetof(struct repro, wait_us), 8000, 0},
    {"settleMs", offsetof(struct repro, settle_us), 0, 0},
};

static const char *const control_names[CONTROL_SWAPS] = {"same",  "omits",  "behaves",
                                                         "waits", "leaves", "drops"};

int64_t agent_number_of(const st_value *value)
{
    int64_t number = -1;
    const char *text = value_text(value);
    char *end = NULL;
    if (text) {
        text += text_starts_with(text, "agent-") ? strlen("agent-") : 0;
        number = strtoll(text, &end, 10);
    }
    value_int(value, &number);
    return (text && (end == text || *end)) || number >= AGENT_LIMIT || number < 0 ? -1 : number;
}

static bool read_ms(const st_value *json, const char *key, double ms, double least_ms, int64_t *us,
                    struct error *error)
{
    if (value_get(json, key) &&
        (!value_number(value_get(json, key), &ms) || ms < least_ms || ms > 1e10))
        return fail(error, "\"%s\" must be a number of milliseconds, from %g up", key, least_ms);
    *us = (int64_t)(ms * US_PER_MS);
    return true;
}

static bool check_keys(const st_value *json, const char *known, struct error *error)
{
    for (uint64_t i = 0; value_key_at(json, i); i++) {
        struct suggestion suggestion = {.typed = value_key_at(json, i)};
        suggest_list(&suggestion, known);
        if (!st_list_has(known, suggestion.typed))
            return fail_unknown(error, "key", &suggestion);
    }
    return true;
}

static bool read_head(struct repro *repro, const st_value *json, struct error *error)
{
    int64_t format = 0;
    if (value_type(value_get(json, "steps")) != ST_ARRAY)
        return fail(error, "it is no reproduction: it has no array of \"steps\"");
    if (!value_int(value_get(json, "format"), &format))
        return fail(error, "it needs a number as its \"format\", such as %d", REPRO_FORMAT);
    if (format != REPRO_FORMAT)
        return fail(error, "its \"format\" is %lld, and this swarmtest reads %d", (long long)format,
                    REPRO_FORMAT);
    repro->game = value_text(value_get(json, "game"));
    repro->fingerprint = value_text(value_get(json, "fingerprint"));
    repro->finding = value_get(json, "finding");
    repro->settings = value_get(json, "settings");
    repro->suspect = agent_number_of(value_get(repro->finding, "agentId"));
    repro->beliefs = value_get(json, "beliefs");
    repro->cut = value_truth(value_get(json, "historyCut"));
    value_int(value_get(json, "seed"), &repro->seed);
    value_int(value_get(json, "groupSize"), &repro->group_size);
    if (!repro->game || !repro->fingerprint || repro->group_size < 0 ||
        repro->group_size > AGENT_LIMIT)
        return fail(
            error,
            "it needs a \"game\" and a \"fingerprint\", and any \"groupSize\" must be a count");
    if (!is_a_fingerprint(repro->fingerprint))
        return fail(error, "its \"fingerprint\" must be 8 of 0-9 and a-f, as a report gives it");
    for (const struct timing *timing = timings; timing < timings + COUNT_OF(timings); timing++)
        if (!read_ms(json, timing->key, timing->usual_ms, timing->least_ms,
                     (int64_t *)((char *)repro + timing->offset), error))
            return false;
    return true;
}

const st_value *repro_read_head(struct repro *repro, const char *path, struct error *error)
{
    const st_value *json = json_read_file(&repro->arena, path, FILE_LIMIT, error);
    return json && (read_head(repro, json, error) || fail_in(error, "%s", path)) ? json : NULL;
}

static bool read_control(const st_value *json, struct repro_step *step, struct error *error)
{
    struct suggestion suggestion = {.typed = value_text(json) ? json->text : "?"};
    for (step->control = CONTROL_SAME; json && step->control < CONTROL_SWAPS; step->control++) {
        if (strcmp(control_names[step->control], suggestion.typed) == 0)
            return true;
        suggest(&suggestion, control_names[step->control]);
    }
    step->control_agent = (uint32_t)agent_number_of(json);
    return !json || agent_number_of(json) >= 0 || fail_unknown(error, "\"control\"", &suggestion);
}

static bool read_paced_keys(const struct repro *repro, const st_value *json,
                            const struct plugin *game, struct repro_step *step, struct error *error)
{
    step->send = value_get(json, "send");
    step->tries = value_get(json, "tries");
    step->misbehaviour.value = value_get(json, "value");
    step->control_action =
        plugin_action(game, or_empty(value_text(value_get(json, "controlAction"))));
    if (value_get(json, "controlAction") && !step->control_action)
        return fail(error, "\"controlAction\" must be one of the adapter's actions");
    if (!read_ms(json, "everyMs", 0, 1, &step->every_us, error))
        return false;
    if (!repro->settle_us && (step->send || step->tries || step->misbehaviour.value ||
                              step->every_us || value_get(json, "control")))
        return fail(error, "\"send\", \"tries\", \"value\", \"everyMs\" and \"control\" need a "
                           "\"settleMs\" in the file");
    if ((step->action != NULL) + (step->send != NULL) + (step->tries != NULL) + step->leaves > 1)
        return fail(error, "a step has only one of \"action\", \"send\", \"tries\" and \"leaves\"");
    bool are_actions = value_type(step->tries) == ST_ARRAY;
    for (uint64_t i = 0; are_actions && i < value_size(step->tries); i++)
        are_actions = plugin_action(game, or_empty(value_text(value_at(step->tries, i))));
    return (!step->tries || are_actions ||
            fail(error, "\"tries\" must be an array of the adapter's actions")) &&
           read_control(value_get(json, "control"), step, error);
}

static bool read_step(struct repro *repro, const st_value *json, const struct plugin *game,
                      struct error *error)
{
    enum { USUAL_GAP_MS = 100 };
    static const st_value no_params = {.type = ST_OBJECT};
    const st_value *action = value_get(json, "action"),
                   *misbehaviour = value_get(json, "misbehaviour"),
                   *params = value_get(json, "params");
    int64_t agent = agent_number_of(value_get(json, "agent")),
            earlier_us = repro->count ? repro->steps[repro->count - 1].at_us : 0;
    struct suggestion suggestion = {.typed = value_text(action) ? action->text : "?"};
    struct repro_step step = {.agent = (uint32_t)agent,
                              .action = plugin_action(game, suggestion.typed),
                              .params = params ? params : &no_params,
                              .misbehaviour.keeps_variant = true,
                              .note = value_get(json, "note"),
                              .leaves = value_truth(value_get(json, "leaves"))};
    if (agent < 0 || step.params->type != ST_OBJECT)
        return fail(
            error,
            "a step needs an \"agent\", such as \"agent-0\", and its \"params\" are an object");
    if (!check_keys(json,
                    "agent\0atMs\0action\0params\0misbehaviour\0how\0path\0leaves\0note\0"
                    "loginMessage\0value\0send\0tries\0everyMs\0control\0controlAction\0",
                    error) ||
        !read_ms(json, "atMs", (double)earlier_us / US_PER_MS + USUAL_GAP_MS, 0, &step.at_us,
                 error))
        return false;
    for (const st_action *known = game->is.actions; action && !step.action && known && known->name;
         known++)
        suggest(&suggestion, known->name);
    if (action && !step.action)
        return fail_unknown(error, "action", &suggestion);
    if (misbehaviour &&
        (!misbehaviour_kind_named(value_text(misbehaviour) ? misbehaviour->text : "?",
                                  &step.misbehaviour.kind, error) ||
         !misbehaviour_read_details(json, &step.misbehaviour, &(bool){false}, error)))
        return false;
    bool leaves_in_login = step.leaves && step.misbehaviour.kind == OUT_OF_TURN &&
                           step_is_in_login(&step) && repro->settle_us;
    if (!action && !value_get(json, "send") && !leaves_in_login &&
        step.misbehaviour.kind != MUTATE && misbehaviour_needs_action(step.misbehaviour.kind))
        return fail(error, "that misbehaviour needs an \"action\"");
    if (step.leaves && (action || (misbehaviour && !leaves_in_login)))
        return fail(error, "a step that \"leaves\" does nothing else");
    if (!read_paced_keys(repro, json, game, &step, error))
        return false;
    APPEND(repro->steps, repro->count) = step;
    return true;
}

bool repro_read_steps(struct repro *repro, const st_value *json, const char *path,
                      const struct plugin *game, struct error *error)
{
    const st_value *steps = value_get(json, "steps");
    for (uint32_t i = 0; i < steps->size; i++)
        if (!read_step(repro, value_at(steps, i), game, error))
            return fail_in(error, "%s: $.steps[%u]", path, i);
    return repro->count || fail(error, "%s: it has no steps", path);
}

static void write_misbehaviour(struct json_writer *writer, const char *key,
                               const struct misbehaviour *misbehaviour)
{
    json_text(writer, key, misbehaviour_name(misbehaviour->kind));
    if (misbehaviour_variant_name(misbehaviour))
        json_text(writer, "how", misbehaviour_variant_name(misbehaviour));
    if (*misbehaviour->path)
        json_text(writer, "path", misbehaviour->path);
    if (misbehaviour->login_message)
        json_int(writer, "loginMessage", misbehaviour->login_message);
    if (misbehaviour->value)
        json_value(writer, "value", misbehaviour->value);
}

static void write_step(struct json_writer *writer, const struct repro_step *step)
{
    char agent[24];
    snprintf(agent, sizeof agent, "agent-%u", step->agent);
    json_begin_object(writer, NULL);
    json_text(writer, "agent", agent);
    json_int(writer, "atMs", step->at_us / US_PER_MS);
    if (step->action) {
        json_text(writer, "action", step->action->name);
        json_value(writer, "params", step->params);
    }
    if (step->misbehaviour.kind)
        write_misbehaviour(writer, "misbehaviour", &step->misbehaviour);
    if (step->leaves)
        json_bool(writer, "leaves", true);
    if (step->send || step->tries)
        json_value(writer, step->send ? "send" : "tries", step->send ? step->send : step->tries);
    snprintf(agent, sizeof agent, "agent-%u", step->control_agent);
    if (step->control)
        json_text(writer, "control",
                  step->control == CONTROL_SWAPS ? agent : control_names[step->control]);
    if (step->control_action)
        json_text(writer, "controlAction", step->control_action->name);
    if (step->every_us)
        json_int(writer, "everyMs", step->every_us / US_PER_MS);
    if (step->note)
        json_value(writer, "note", step->note);
    json_end_object(writer);
}

bool repro_write(const struct repro *repro, const char *path, struct secrets *secrets,
                 struct error *error)
{
    struct buffer text = {0};
    struct json_writer writer = {.out = &text, .indented_depth = 2};
    json_begin_object(&writer, NULL);
    json_int(&writer, "format", REPRO_FORMAT);
    json_text(&writer, "game", repro->game);
    json_text(&writer, "fingerprint", repro->fingerprint);
    json_value(&writer, "finding", repro->finding);
    if (value_size(repro->settings))
        json_value(&writer, "settings", repro->settings);
    json_int(&writer, "seed", repro->seed);
    json_int(&writer, "groupSize", repro->group_size);
    for (const struct timing *timing = timings;
         timing < timings + COUNT_OF(timings) - !repro->settle_us; timing++)
        json_int(&writer, timing->key,
                 *(const int64_t *)((const char *)repro + timing->offset) / US_PER_MS);
    json_bool(&writer, "historyCut", repro->cut);
    json_begin_array(&writer, "steps");
    for (size_t i = 0; i < repro->count; i++)
        write_step(&writer, &repro->steps[i]);
    json_end_array(&writer);
    if (value_size(repro->beliefs))
        json_value(&writer, "beliefs", repro->beliefs);
    json_end_object(&writer);
    buffer_add_char(&text, '\n');
    secrets_mask_json(secrets, text.data, text.size);
    bool ok = file_replace(path, text.data, text.size, error);
    buffer_free(&text);
    return ok;
}

/* A repeat goes on when its child fails, as the steps do when one is not on offer. */
static void write_node(struct json_writer *writer, const struct repro_step *step, bool misbehaves)
{
    json_begin_object(writer, NULL);
    json_text(writer, "type", "repeat");
    json_int(writer, "count", 1);
    json_begin_object(writer, "child");
    json_text(writer, "type", misbehaves ? "chaos" : "action");
    if (misbehaves)
        write_misbehaviour(writer, "name", &step->misbehaviour);
    if (step->action) {
        json_text(writer, misbehaves ? "action" : "name", step->action->name);
        json_begin_object(writer, "params");
        for (const st_param *param = step->action->params; param && param->name; param++)
            if (!param->choices && value_get(step->params, param->name))
                json_value(writer, param->name, value_get(step->params, param->name));
        json_end_object(writer);
    }
    json_end_object(writer);
    json_end_object(writer);
    json_verbatim(writer, NULL, "{\"type\":\"wait\",\"ticks\":1}");
}

void repro_write_as_tree(const struct repro *repro, uint32_t agent, bool with_chaos,
                         struct buffer *out)
{
    struct json_writer writer = {.out = out};
    size_t first = repro->count;
    for (size_t taken = 0; first > 0 && taken < STEPS_IN_A_TREE;)
        taken += repro->steps[--first].agent == agent;
    json_begin_object(&writer, NULL);
    json_text(&writer, "type", "sequence");
    json_begin_array(&writer, "children");
    for (const struct repro_step *step = repro->steps + first; step < repro->steps + repro->count;
         step++)
        if (step->agent == agent &&
            (step->action || (with_chaos && step->misbehaviour.kind &&
                              !misbehaviour_needs_action(step->misbehaviour.kind))))
            write_node(&writer, step, with_chaos && step->misbehaviour.kind);
    json_verbatim(&writer, NULL, "{\"type\":\"wait\",\"ticks\":50}");
    json_end_array(&writer);
    json_end_object(&writer);
}

void repro_free(struct repro *repro)
{
    free(repro->steps);
    arena_free(&repro->arena);
}

uint32_t repro_agent_count(const struct repro *repro, int64_t group_size)
{
    int64_t last = 0;
    for (size_t i = 0; i < repro->count; i++) {
        const struct repro_step *step = &repro->steps[i];
        last = step->agent > last ? step->agent : last;
        last = step->control == CONTROL_SWAPS && step->control_agent > last ? step->control_agent
                                                                            : last;
    }
    return (uint32_t)((last / group_size + 1) * group_size);
}

const st_value *repro_finding_value(struct arena *arena, const struct finding *finding,
                                    int64_t suspect)
{
    const st_member members[] = {
        {"severity", value_of_string(arena, severity_name(finding->severity))},
        {"category", value_of_string(arena, finding->category)},
        {"rule", value_of_string(arena, finding->rule)},
        {"kind", value_of_string(arena, finding->kind)},
        {"title", value_of_string(arena, finding->title)},
        {"description", value_of_string(arena, finding->description)},
        {"agentId", suspect < 0 ? NULL
                                : value_of_string(arena, arena_printf(arena, "agent-%lld",
                                                                      (long long)suspect))}};
    return value_of_members(arena, members, COUNT_OF(members));
}
