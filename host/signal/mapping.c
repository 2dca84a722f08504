#include "signal/mapping.h"

#include "config/options.h"
#include "signal/timestamp.h"
#include "value/json_write.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#define FIELD(key, usual)                                                                          \
#key, ST_OPTION_TEXT, offsetof(struct signal_mapping, key), usual, 0, 0, NULL
#define TYPES(key) #key, ST_OPTION_LIST, offsetof(struct signal_mapping, key), "", 0, 0, NULL

static const st_option mapping_options[] = {
    {FIELD(signal_id, "signalId")},
    {FIELD(type, "type")},
    {FIELD(source, "source")},
    {FIELD(targets, "targets")},
    {FIELD(timestamp, "timestamp")},
    {FIELD(reply_to, "replyTo")},
    {FIELD(stance, "stance")},
    {FIELD(content, "content")},
    {FIELD(tokens, "tokens")},
    {FIELD(cost, "cost")},
    {FIELD(model, "model")},
    {FIELD(run, "runId")},
    {TYPES(vote)},
    {TYPES(challenge)},
    {TYPES(doubt)},
    {0},
};

bool signal_mapping_load(struct signal_mapping *mapping, struct settings *settings,
                         struct error *error)
{
    /* "signalId" and "replyTo" are accepted as keys too. */
    for (struct setting *setting = settings->all; setting < settings->all + settings->count;
         setting++) {
        if (setting_is(setting, "signals", "signalid"))
            setting->key = "signal_id";
        if (setting_is(setting, "signals", "replyto"))
            setting->key = "reply_to";
    }
    for (const st_option *option = mapping_options; option->type == ST_OPTION_TEXT; option++)
        mapping->renames_fields |= settings_find(settings, "signals", option->name) != NULL;
    return options_set_defaults(&settings->arena, mapping_options, mapping, error) &&
           options_apply(settings, "signals", mapping_options, mapping, error);
}

static bool means(const char *type, const char *meaning, const char *own_types)
{
    ST_EACH (own, own_types)
        if (strcasecmp(type, own) == 0)
            return true;
    return strcasecmp(type, meaning) == 0;
}

const char *signal_type(const struct signal_mapping *mapping, const char *type)
{
    return means(type, "challenge", mapping->challenge) ? "challenge"
           : means(type, "doubt", mapping->doubt)       ? "doubt"
           : means(type, "vote", mapping->vote)         ? "vote"
                                                        : type;
}

const char *signal_text_of(struct arena *arena, const st_value *value)
{
    if (value_type(value) <= ST_NULL || (value_text(value) && strlen(value->text) == value->size))
        return value_text(value);
    struct buffer json = {0};
    json_value(&(struct json_writer){.out = &json}, NULL, value);
    return arena_take(arena, &json);
}

/* A number, or all of a text; otherwise NAN. */
static double amount_of(const st_value *value)
{
    char *end = "";
    double amount = value_size(value) && value_text(value) ? strtod(value->text, &end) : NAN;
    value_number(value, &amount);
    return !*end && isfinite(amount) && amount >= 0 ? amount : NAN;
}

static double first_count(const st_value *counts, const char *paths)
{
    ST_EACH (path, paths) {
        double count = amount_of(value_at_path(counts, path));
        if (!isnan(count))
            return count;
    }
    return 0;
}

/* Anthropic counts cached input apart from the rest, and the others as a part of it. */
void usage_from_value(const st_value *counts, st_signal *signal)
{
    st_usage *usage = &signal->usage;
    double read_apart = first_count(counts, "cache_read_input_tokens\0");
    bool is_apart = !value_get(counts, "prompt_tokens");
    usage->input_tokens =
        first_count(counts, "input_tokens\0prompt_tokens\0inputTokens\0input\0prompt\0") +
        (is_apart ? read_apart + first_count(counts, "cache_creation_input_tokens\0") : 0);
    usage->output_tokens =
        first_count(counts, "output_tokens\0completion_tokens\0outputTokens\0output\0completion\0");
    usage->tokens = first_count(counts, "total_tokens\0totalTokens\0total\0");
    signal->cached_tokens =
        read_apart != 0
            ? read_apart
            : first_count(
                  counts,
                  "prompt_tokens_details.cached_tokens\0input_tokens_details.cached_tokens\0"
                  "input_token_details.cache_read\0cached_tokens\0cachedTokens\0cached\0");
}

struct reading {
    struct arena *arena;
    const st_value *record;
    struct error *error;
};

/* Most optional fields are absent, and their first letter shows that cheaply. */
static bool may_have(const st_value *record, const char *path)
{
    for (uint64_t i = 0; record->type == ST_OBJECT && i < record->size; i++)
        if ((*record->members[i].key | ' ') == (*path | ' '))
            return true;
    return record->type != ST_OBJECT || !isalpha((unsigned char)*path);
}

/* Null counts as absent. A key with dots in it wins over a path. */
static const st_value *field(const struct reading *reading, const char *path)
{
    if (!reading->record || !may_have(reading->record, path))
        return NULL;
    const st_value *value = value_get(reading->record, path);
    if (!value && strchr(path, '.'))
        value = value_at_path(reading->record, path);
    /* .NET writes "ReplyTo". */
    for (uint64_t i = 0;
         !value && value_type(reading->record) == ST_OBJECT && i < reading->record->size; i++) {
        const struct member *member = &reading->record->members[i];
        value = (*member->key | ' ') == (*path | ' ') && strcasecmp(member->key, path) == 0
                    ? &member->value
                    : NULL;
    }
    return *path && value_type(value) > ST_NULL ? value : NULL;
}

static bool name_from(const struct reading *reading, const char *path, const st_value *value,
                      const char **name)
{
    if (value_type(value) != ST_TEXT && value_type(value) != ST_NUMBER)
        return fail(reading->error, "\"%s\" must be text or a number, not %s", path,
                    value_type_name(value_type(value)));
    *name = signal_text_of(reading->arena, value);
    if (!**name)
        return fail(reading->error, "\"%s\" is empty", path);
    return value_size(value) <= SIGNAL_NAME_LIMIT ||
           fail(reading->error, "\"%s\" is longer than the limit of %d bytes", path,
                SIGNAL_NAME_LIMIT);
}

static bool read_name(const struct reading *reading, const char *path, const char *key,
                      const char **name)
{
    const st_value *value = field(reading, path);
    return value ? name_from(reading, path, value, name)
                 : fail(reading->error,
                        "\"%s\" is missing; if your log calls it something else, "
                        "set %s under [signals]",
                        path, key);
}

static bool is_blank(const st_value *value)
{
    return !value || (value_text(value) && !value->size);
}

static bool read_targets(const struct reading *reading, const char *path, st_signal *signal)
{
    const st_value *value = field(reading, path);
    bool several = value_type(value) == ST_ARRAY;
    signal->target_count = several ? value->size : !is_blank(value);
    const char **targets = arena_alloc(reading->arena, signal->target_count * sizeof(const char *));
    signal->targets = targets;
    for (uint64_t i = 0; i < signal->target_count; i++)
        if (!name_from(reading, path, several ? value_at(value, i) : value, &targets[i]))
            return false;
    return true;
}

static bool read_amount(const struct reading *reading, const char *path, double *amount)
{
    const st_value *value = field(reading, path);
    if (is_blank(value))
        return true;
    *amount = amount_of(value);
    return !isnan(*amount) || fail(reading->error, "\"%s\" must be a number from 0 up", path);
}

static bool read_optional(const struct signal_mapping *mapping, const struct reading *reading,
                          st_signal *signal)
{
    const st_value *time = field(reading, mapping->timestamp),
                   *tokens = field(reading, mapping->tokens);
    const st_value *reply_to = field(reading, mapping->reply_to);
    signal->content = signal_text_of(reading->arena, field(reading, mapping->content));
    signal->stance = signal_text_of(reading->arena, field(reading, mapping->stance));
    ST_EACH (known, "disagree\0abstain\0")
        if (signal->stance && strcasecmp(signal->stance, known) == 0)
            signal->stance = known;
    if (time && !timestamp_read(time, &signal->timestamp_ms))
        return fail(reading->error, "\"%s\" must be milliseconds since the epoch, or ISO 8601",
                    mapping->timestamp);
    signal->model = tokens ? value_text(field(reading, mapping->model)) : NULL;
    if (value_type(tokens) == ST_OBJECT)
        usage_from_value(tokens, signal);
    else if (!read_amount(reading, mapping->tokens, &signal->usage.tokens))
        return false;
    return read_amount(reading, mapping->cost, &signal->usage.cost) &&
           (is_blank(reply_to) ||
            name_from(reading, mapping->reply_to, reply_to, &signal->reply_to));
}

uint32_t signal_from_value(const struct signal_mapping *mapping, struct arena *arena,
                           const st_value *record, st_signal *signal, struct error *error)
{
    struct reading reading = {arena, record, error};
    *signal = (st_signal){.struct_size = sizeof *signal};
    if (value_type(record) != ST_OBJECT) {
        error_set(error, "a signal is an object, not %s", value_type_name(value_type(record)));
        return ST_SIGNAL_FOREIGN;
    }
    if ((*mapping->signal_id &&
         !read_name(&reading, mapping->signal_id, "signal_id", &signal->id)) ||
        !read_name(&reading, mapping->type, "type", &signal->type) ||
        !read_name(&reading, mapping->source, "source", &signal->source) ||
        !read_targets(&reading, mapping->targets, signal) ||
        !read_optional(mapping, &reading, signal))
        return field(&reading, mapping->signal_id) || field(&reading, mapping->source)
                   ? ST_SIGNAL_BROKEN
                   : ST_SIGNAL_FOREIGN;
    signal->type = signal_type(mapping, signal->type);
    return ST_SIGNAL_TAKEN;
}
