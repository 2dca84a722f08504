#include "app/stored_settings.h"

#include "base/text.h"

#include <string.h>

bool section_is_a_plugins(const char *section)
{
    return text_starts_with(section, "detector") || text_starts_with(section, "adapter.") ||
           strcmp(section, "signals") == 0;
}

const st_value *plugin_settings_of(struct workspace *workspace, struct arena *arena,
                                   bool with_secrets)
{
    const struct settings *settings = &workspace->settings;
    st_member *members = arena_alloc(arena, settings->count * sizeof *members);
    size_t count = 0;
    for (const struct setting *setting = settings->all; setting < settings->all + settings->count;
         setting++) {
        if (!setting->key || !section_is_a_plugins(setting->section) ||
            settings_find(settings, setting->section, setting->key) != setting)
            continue;
        const char *masked =
            finding_clean_text(arena, workspace->secrets, setting->value, strlen(setting->value));
        if (with_secrets || strcmp(masked, setting->value) == 0)
            members[count++] =
                (st_member){arena_printf(arena, "%s.%s", setting->section, setting->key),
                            value_of_string(arena, masked)};
    }
    return value_of_members(arena, members, count);
}

void plugin_settings_adopt(struct workspace *workspace, const st_value *settings, const char *game,
                           const char *path)
{
    struct arena *arena = &workspace->settings.arena;
    for (uint64_t i = 0; value_key_at(settings, i); i++) {
        char *section = arena_strdup(arena, value_key_at(settings, i)),
             *key = strrchr(section, '.');
        const char *value = value_text(value_at(settings, i));
        if (!key || !value)
            continue;
        *key++ = '\0';
        const char *plugin = strchr(section, '.') ? strchr(section, '.') + 1 : key;
        if (!section_is_a_plugins(section) || settings_find(&workspace->settings, section, key) ||
            (*section == 'a' && strcmp(plugin, game) != 0))
            continue;
        /* A stored file does not get to choose which code is loaded. */
        const struct catalog_entry *entry =
            *section == 'd'
                ? catalog_find(&workspace->catalog, ST_DETECTOR, plugin, &(struct error){0})
                : NULL;
        if (*section != 'd' || (entry && (entry->on_by_default || plugin != key)))
            settings_add(&workspace->settings, (struct setting){section, key, value, path, NULL});
    }
}
