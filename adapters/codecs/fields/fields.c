/* Lines of text that a separator splits into a list of fields. Settings: separator and ending. */
#include "split.h"

#include <ctype.h>
#include <limits.h>

enum { ANY_TEXT = 10 };

static void decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count)
{
    (void)count;
    if (frames[0]->flags & ST_MESSAGE_BINARY) {
        st_give_malformed(wire, "it is not text");
        return;
    }
    for (struct span rest = {frames[0]->data, frames[0]->size}, line;
         next_line(&rest, "\r\n", &line);)
        st_give_packet(
            wire, ST_PACKET(.value = split_fields(ctx, line, st_setting(wire, "separator", " ")),
                            .data = line.data, .size = line.size));
}

/* Guesses the separator: the character that most often follows a line's first word. */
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
    static const st_codec codec = {sizeof codec, decode, give_fields, .recognize = recognize};
    static const st_plugin plugin = {ST_PLUGIN_HEAD(ST_CODEC), .name = "fields", .version = "1",
                                     .help = "Lines of text, split at a separator: MOVE|3|4",
                                     .codec = &codec};
    return &plugin;
}
