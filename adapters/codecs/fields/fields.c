/* Lines of text that a separator splits into a list of fields. Settings: separator and ending. */
#include "../text.h"

#include <ctype.h>
#include <limits.h>

enum { ANY_TEXT = 10, MOST_FIELDS = 4096 };

/* A field that opens JSON takes the rest of the line, if that is JSON, separators and all. */
static uint64_t field_size(st_ctx *ctx, struct span rest, const char *separator, bool *tried_json)
{
    if (rest.size && (*rest.data == '{' || *rest.data == '[') && !*tried_json) {
        *tried_json = true;
        if (st_from_json(ctx, rest.data, rest.size))
            return rest.size;
    }
    const char *end =
        *separator ? memmem(rest.data, rest.size, separator, strlen(separator)) : NULL;
    return end ? (uint64_t)(end - rest.data) : rest.size;
}

static const st_value *split(st_ctx *ctx, struct span line, const char *separator)
{
    const st_value *fields[MOST_FIELDS];
    bool tried_json = false;
    for (uint64_t count = 0;;) {
        uint64_t size =
            count + 1 < MOST_FIELDS ? field_size(ctx, line, separator, &tried_json) : line.size;
        fields[count++] = st_text_sized(ctx, line.data, size);
        if (size == line.size)
            return st_array(ctx, fields, count);
        size += strlen(separator);
        line = (struct span){line.data + size, line.size - size};
    }
}

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    (void)count;
    if (frames[0]->flags & ST_MESSAGE_BINARY) {
        st_give_malformed(wire, "it is not text");
        return;
    }
    for (struct span rest = {frames[0]->data, frames[0]->size}, line;
         next_line(&rest, "\r\n", &line);)
        st_give_packet(wire,
                       ST_PACKET(.value = split(ctx, line, st_setting(wire, "separator", " ")),
                                 .data = line.data, .size = line.size));
}

static void encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    bool is_list = st_type_of(ctx, packet->value) == ST_ARRAY;
    struct span line = is_list ? span_of("") : text_of(ctx, packet->value);
    for (uint64_t i = 0; is_list && i < st_size_of(ctx, packet->value); i++) {
        if (i)
            line = joined(ctx, line, span_of(st_setting(wire, "separator", " ")));
        line = joined(ctx, line, text_of(ctx, st_at(ctx, packet->value, i)));
    }
    give_text(ctx, wire, line);
}

/* The separator is the sign that most often follows a line's first word. */
static uint32_t recognize(st_ctx *ctx, st_traffic *traffic)
{
    uint64_t votes[UCHAR_MAX + 1] = {0}, texts = 0;
    unsigned char best = ' ';
    for (uint64_t i = 0; i < traffic->frame_count; i++) {
        const unsigned char *at = (const unsigned char *)traffic->frames[i]->data;
        if (traffic->frames[i]->flags & ST_MESSAGE_BINARY)
            continue;
        texts++;
        while (*at && !isalnum(*at))
            at++;
        while (isalnum(*at) || *at > SCHAR_MAX || (*at && strchr("_-.", *at)))
            at++;
        if (*at && !strchr("\r\n", *at) && ++votes[*at] > votes[best])
            best = *at;
    }
    add_setting(ctx, traffic, st_format(ctx, "separator=%c", best));
    recognize_ending(ctx, traffic);
    return texts * 2 >= traffic->frame_count ? ANY_TEXT : 0;
}

const st_plugin *swarmtest_plugin(void)
{
    static const st_codec codec = {sizeof codec, decode, encode, .recognize = recognize};
    static const st_plugin plugin = {ST_PLUGIN_HEAD(ST_CODEC), .name = "fields", .version = "1",
                                     .help = "Lines of text, split at a separator: MOVE|3|4",
                                     .codec = &codec};
    return &plugin;
}
