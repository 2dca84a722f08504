/* Where swarmtest's own files are, found from the program itself, whether built or installed. */
#pragma once

#include "base/arena.h"

/* `part` is "plugins", "adapters" or "modules". */
const char *installation_folder(struct arena *arena, const char *part);
const char *installation_sdk(struct arena *arena);
