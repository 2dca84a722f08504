/* Helpers shared by the text codecs. */
#pragma once

#include <detector.h>

struct span {
    const char *data;
    uint64_t size;
};

/* Takes the next line that is not empty off `rest`. Any byte of `ends` ends a line. */
static inline bool next_line(struct span *rest, const char *ends, struct span *line)
{
    while (rest->size) {
        uint64_t size = 0;
        while (size < rest->size && !(rest->data[size] && strchr(ends, rest->data[size])))
            size++;
        *line = (struct span){rest->data, size};
        size += size < rest->size;
        *rest = (struct span){rest->data + size, rest->size - size};
        if (line->size)
            return true;
    }
    return false;
}

static inline struct span joined(st_ctx *ctx, struct span first, struct span second)
{
    char *both = st_scratch(ctx, first.size + second.size + 1);
    memcpy(both, first.data, first.size);
    memcpy(both + first.size, second.data, second.size);
    both[first.size + second.size] = '\0';
    return (struct span){both, first.size + second.size};
}

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

/* Returns a text value unchanged, and any other value as JSON. */
static inline struct span text_of(st_ctx *ctx, const st_value *value)
{
    const char *text = st_as_text(ctx, value);
    return text ? (struct span){text, st_size_of(ctx, value)} : span_of(st_to_json(ctx, value));
}

/* Gives the wire a text frame, with the `ending` setting appended. */
static inline void give_text(st_ctx *ctx, st_wire *wire, struct span text)
{
    text = joined(ctx, text, span_of(st_setting(wire, "ending", "")));
    st_give_frame(wire, text.data, text.size, false);
}

/* Appends one setting to `traffic->settings`. */
static inline void add_setting(st_ctx *ctx, st_traffic *traffic, const char *setting)
{
    struct span list = {traffic->settings ? traffic->settings : "", 0};
    ST_EACH (earlier, list.data)
        list.size += strlen(earlier) + 1;
    traffic->settings = joined(ctx, list, (struct span){setting, strlen(setting) + 1}).data;
}

/* Sets `ending` to the suffix that all text frames share, if there is one. */
static inline void recognize_ending(st_ctx *ctx, st_traffic *traffic)
{
    ST_EACH (ending, "\r\n\0\n\0\x1e\0") {
        uint64_t size = strlen(ending), closed = 0;
        for (uint64_t i = 0; i < traffic->frame_count; i++) {
            const st_message *frame = traffic->frames[i];
            closed +=
                frame->size >= size && memcmp(frame->data + frame->size - size, ending, size) == 0;
        }
        if (closed && closed == traffic->frame_count) {
            add_setting(ctx, traffic, st_format(ctx, "ending=%s", ending));
            return;
        }
    }
}
