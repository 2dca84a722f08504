/* The settings that travel with a stored file. */
#pragma once

#include "app/workspace.h"

bool section_is_a_plugins(const char *section);
/* The adapter's and the detectors' settings, for a stored file: an object of texts by
 * "SECTION.KEY". */
const st_value *plugin_settings_of(struct workspace *workspace, struct arena *arena,
                                   bool with_secrets);
/* Takes those back, where nothing else sets them and their plugin is at hand. */
void plugin_settings_adopt(struct workspace *workspace, const st_value *settings, const char *game,
                           const char *path);
