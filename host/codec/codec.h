/* Runs a codec plugin outside a run, as drafting does. */
#pragma once

#include "plugin/plugin.h"
#include "value/services.h"

/* Start with {.plugin = ..., .arena = ...}. All that the codec makes lives in the arena. */
struct codec {
    const struct plugin *plugin;
    struct arena *arena;
    const char *settings; /* as in st_wire */
    struct json_reader reader;
    struct buffer json;
};

/* One direction of a connection. Start with the first four fields. */
struct decoder {
    struct codec *codec;
    bool from_client;
    void (*take)(void *user, const st_packet *packet);
    void *user;
    const st_message **held; /* the frames of an unfinished packet */
    size_t held_count;
};

/* Returns the codec's confidence that the frames are in its format, or 0. Fills in `traffic`. */
uint32_t codec_recognize(struct codec *codec, st_traffic *traffic, const st_message **frames,
                         size_t count);
void codec_free(struct codec *codec);

/* `frame` must last as long as the decoder. */
void decoder_add_frame(struct decoder *decoder, const st_message *frame);
/* Decodes the body and returns true if the codec's format makes this HTTP call itself. */
bool decoder_add_http(struct decoder *decoder, const char *url, const st_message *body);
