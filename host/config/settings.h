/* Every key that the INI file and the command line set, with where each came from. */
#pragma once

#include "base/arena.h"

struct setting {
    const char *section, *key; /* `key` is NULL for a section's heading */
    const char *value;
    const char *origin; /* "FILE:LINE", or the flag */
    const char *folder; /* of the INI file; NULL for a flag */
};

/* A zeroed one is empty. The file's settings come first, and a later setting wins. */
struct settings {
    struct arena arena;
    struct setting *all;
    size_t count;
    const char **environment_values; /* what each ${NAME} gave */
    size_t environment_count;
};

/* Lower case, with "_" for "-" and spaces. */
const char *settings_name(struct arena *arena, const char *name);
void settings_add(struct settings *settings, struct setting setting);
/* "SECTION.KEY=VALUE", as given to --set. */
bool settings_add_assignment(struct settings *settings, const char *text, struct error *error);
bool setting_is(const struct setting *setting, const char *section, const char *key);
/* Returns the last setting of this key, which overrides the others; or NULL. */
const struct setting *settings_find(const struct settings *settings, const char *section,
                                    const char *key);
/* Fails if the file sets this setting's key on an earlier line too. */
bool settings_check_single(const struct settings *settings, const struct setting *setting,
                           struct error *error);
void settings_free(struct settings *settings);
