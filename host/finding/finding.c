#include "finding/finding.h"

#include "base/hash.h"
#include "base/text.h"
#include "config/options.h"

#include <inttypes.h>

enum {
    NAME_LIMIT = 160,
    TITLE_LIMIT = 200,
    TEXT_LIMIT = 2000,
    METADATA_BYTES = 64 * 1024,
    METADATA_ITEMS = 1000,
    METADATA_DEPTH = 32,
};

struct cleaning {
    struct arena *arena;
    struct secrets *secrets;
    size_t spent;
};

static const char *clean_bytes(struct cleaning *cleaning, const char *text, size_t *size,
                               size_t limit)
{
    size_t kept = utf8_cut(text, *size, limit);
    char *copy = arena_zalloc(cleaning->arena, kept + sizeof "…");
    memcpy(copy, text, kept);
    secrets_mask(cleaning->secrets, copy, kept);
    *size = kept < *size ? (size_t)(stpcpy(copy + kept, "…") - copy) : kept;
    cleaning->spent += *size;
    return copy;
}

const char *finding_clean_text(struct arena *arena, struct secrets *secrets, const char *text,
                               size_t limit)
{
    size_t size = text ? strnlen(text, limit + 1) : 0;
    return clean_bytes(&(struct cleaning){arena, secrets, 0}, text ? text : "", &size, limit);
}

static st_value clean_value(struct cleaning *cleaning, const st_value *value, int depth)
{
    st_value copy = *value;
    cleaning->spent += sizeof copy;
    if (value->type == ST_TEXT || (value->type == ST_NUMBER && value->form == NUMBER_DIGITS)) {
        size_t size = value->type == ST_TEXT ? value->size : strlen(value->text);
        copy.text = clean_bytes(cleaning, value->text, &size, TEXT_LIMIT);
        copy.size = (uint32_t)size;
        if (strspn(copy.text, "-0123456789") != size)
            copy.type = ST_TEXT;
    }
    if (value->type < ST_ARRAY)
        return copy;

    uint32_t most = value->size < METADATA_ITEMS ? value->size : METADATA_ITEMS;
    struct member *members = arena_alloc(cleaning->arena, most * sizeof *members);
    st_value *items = (st_value *)members;
    for (copy.size = 0;
         copy.size < most && depth < METADATA_DEPTH && cleaning->spent < METADATA_BYTES;
         copy.size++) {
        st_value item = clean_value(cleaning, value_at(value, copy.size), depth + 1);
        const char *key = value_key_at(value, copy.size);
        size_t key_size = key ? strlen(key) : 0;
        if (key)
            members[copy.size] =
                (struct member){clean_bytes(cleaning, key, &key_size, NAME_LIMIT), item};
        else
            items[copy.size] = item;
    }
    copy.items = items;
    return copy;
}

static const st_value *clean_copy(struct arena *arena, struct secrets *secrets,
                                  const st_value *value)
{
    st_value *copy = arena_alloc(arena, sizeof *copy);
    *copy = clean_value(&(struct cleaning){arena, secrets, 0}, value, 0);
    return copy;
}

const struct finding *finding_clean(struct arena *arena, struct secrets *secrets,
                                    const struct finding *finding)
{
    struct finding *clean = arena_alloc(arena, sizeof *clean);
    *clean = *finding;
    clean->category = arena_strdup(arena, finding->category);
    clean->rule = finding_clean_text(arena, secrets, finding->rule, NAME_LIMIT);
    clean->kind = finding_clean_text(arena, secrets, finding->kind, NAME_LIMIT);
    if (finding->former_kind)
        clean->former_kind = finding_clean_text(arena, secrets, finding->former_kind, NAME_LIMIT);
    clean->title = finding_clean_text(arena, secrets, finding->title, TITLE_LIMIT);
    clean->description = finding_clean_text(arena, secrets, finding->description, TEXT_LIMIT);
    if (finding->agent)
        clean->agent = finding_clean_text(arena, secrets, finding->agent, TITLE_LIMIT);

    clean->metadata = value_type(finding->metadata) == ST_OBJECT
                          ? clean_copy(arena, secrets, finding->metadata)
                          : value_of_members(arena, NULL, 0);
    if (finding->misbehaviours)
        clean->misbehaviours = clean_copy(arena, secrets, finding->misbehaviours);

    struct context_message *context = arena_alloc(arena, finding->context_count * sizeof *context);
    for (size_t i = 0; i < finding->context_count; i++) {
        context[i] = finding->context[i];
        char *data = arena_copy(arena, context[i].data, context[i].kept);
        secrets_mask(secrets, data, context[i].kept);
        context[i].data = data;
    }
    clean->context = context;
    return clean;
}

static void write_message(struct json_writer *writer, const struct context_message *message)
{
    json_begin_object(writer, NULL);
    json_text(writer, "direction", message->sent ? "sent" : "received");
    json_int(writer, "timestamp", message->timestamp_ms);
    json_text_sized(writer, "raw", message->data, message->kept);
    if (message->binary || utf8_valid_prefix(message->data, message->kept) < message->kept) {
        struct buffer hex = {0};
        for (size_t i = 0; i < message->kept; i++)
            buffer_printf(&hex, "%02x", (unsigned char)message->data[i]);
        json_text(writer, "hex", buffer_text(&hex));
        buffer_free(&hex);
    }
    if (message->binary)
        json_bool(writer, "binary", true);
    if (message->kept < message->size)
        json_count(writer, "fullSize", message->size);
    json_end_object(writer);
}

uint64_t finding_identity(const struct finding *finding, const char *kind)
{
    return hash_text(hash_text(hash_text(0, finding->category), finding->rule), kind);
}

struct fingerprint fingerprint_of(uint64_t identity)
{
    struct fingerprint fingerprint;
    snprintf(fingerprint.text, sizeof fingerprint.text, "%08x", (unsigned)(identity >> 32));
    return fingerprint;
}

struct fingerprint finding_former_fingerprint(const struct finding *finding)
{
    return finding->former_kind ? fingerprint_of(finding_identity(finding, finding->former_kind))
                                : (struct fingerprint){""};
}

void finding_write_identity(struct json_writer *writer, const struct finding *finding,
                            const char *fingerprint)
{
    json_text(writer, "fingerprint", fingerprint);
    if (finding->former_kind)
        json_text(writer, "formerFingerprint", finding_former_fingerprint(finding).text);
    json_text(writer, "severity", severity_name(finding->severity));
    json_text(writer, "category", finding->category);
    json_text(writer, "rule", finding->rule);
    json_text(writer, "kind", finding->kind);
    json_text(writer, "title", finding->title);
}

void finding_write(struct json_writer *writer, const struct finding *finding, uint64_t number,
                   const char *fingerprint)
{
    char id[24];
    snprintf(id, sizeof id, "f%" PRIu64, number);
    json_begin_object(writer, NULL);
    json_int(writer, "format", FINDINGS_FORMAT);
    json_text(writer, "id", id);
    finding_write_identity(writer, finding, fingerprint);
    json_text(writer, "description", finding->description);
    json_text(writer, "agentId", finding->agent);
    json_int(writer, "timestamp", finding->timestamp_ms);
    json_value(writer, "metadata", finding->metadata);
    if (finding->misbehaviours)
        json_value(writer, "misbehaviours", finding->misbehaviours);
    json_begin_array(writer, "context");
    for (size_t i = 0; i < finding->context_count; i++)
        write_message(writer, &finding->context[i]);
    json_end_array(writer);
    json_end_object(writer);
}

bool is_a_fingerprint(const char *text)
{
    return strlen(text) == 8 && !text[strspn(text, "0123456789abcdef")];
}
