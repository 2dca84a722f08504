/* Chooses the codec that fits the recordings, and decodes them for the model. */
#pragma once

#include "cmd/init/har.h"
#include "model/recording.h"
#include "plugin/catalog.h"

/* A zeroed one is empty. Its values live in the HAR's arena, so free it first. */
struct decoded {
    struct plugin *plugin;
    struct codec codec;
    struct recording recording;
    const struct har_entry *first_socket;
    size_t frames, unread; /* `unread` counts the frames that the codec could not decode */
    const char *why_unread;
    bool has_bare_text;     /* some frames are text beside the codec's own format */
    bool codec_sets_cookie; /* one of the format's own calls set the socket's cookie */
};

/* `name` is the codec to use, or NULL for the one that recognizes the frames best.
 * `schema_path` is NULL unless that codec needs one. */
bool decoded_make(struct decoded *decoded, struct har *har, struct catalog *catalog,
                  const char *name, const char *schema_path, struct error *error);
void decoded_free(struct decoded *decoded);
