/* One loaded detector, adapter or codec, with its options. */
#pragma once

#include "config/settings.h"

#include <detector.h>

enum { PLUGIN_NAME_LIMIT = 40 };

struct plugin {
    st_plugin is; /* the descriptor; fields that it was built without are zero */
    const char *path;
    const char *label;     /* names it in messages */
    struct plugin *loader; /* of a script; it is freed with this one */
    const st_plugin *loaded;
    const char *script;   /* its text */
    struct plugin *codec; /* an adapter's; it is freed with this one */
    st_codec as_codec;    /* a codec's own table; fields that it was built without are zero */
    st_schema schema;     /* a codec's; its data is NULL unless one is open */
    void *options;
    struct arena arena;
};

/* Opens a plugin with its default options. Returns NULL on failure. */
struct plugin *plugin_open(const char *path, struct error *error);
/* Takes over `loader`. `text` is the script itself, or NULL to read it from `path`. */
struct plugin *plugin_open_script(struct plugin *loader, const char *path, const char *text,
                                  uint64_t kind, struct error *error);
struct plugin *plugin_adopt(const st_plugin *descriptor, const char *path, struct error *error);
/* Applies [detector.NAME] or [adapter.NAME]. `settings` must outlive the plugin. */
bool plugin_configure(struct plugin *plugin, struct settings *settings, struct error *error);
/* Replaces a codec's schema. Takes the first four fields of `schema` after its size. */
bool plugin_open_schema(struct plugin *codec, st_schema schema, struct error *error);
void plugin_free(struct plugin *plugin);

const char *plugin_kind_name(uint64_t kind);
bool plugin_name_is_valid(const char *name);
bool plugin_hears_signals(const struct plugin *plugin);
bool plugin_judges_only_hunts(const struct plugin *plugin);
const st_rule *plugin_rule(const struct plugin *plugin, const char *name);
const st_action *plugin_action(const struct plugin *plugin, const char *name);
