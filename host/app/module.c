#include "app/module.h"

#include "app/installation.h"
#include "base/version.h"
#include "plugin/library.h"

#include <string.h>

const struct module *module_open(const char *name, struct error *error)
{
    struct arena arena = {0};
    const char *path =
        arena_printf(&arena, "%s/%s.so", installation_folder(&arena, "modules"), name);
    const struct module *(*entry)(void) = (const struct module *(*)(void))library_function(
        path, "swarmtest_module", "a part of swarmtest", error);
    const struct module *module = entry ? entry() : NULL;
    if (module && strcmp(module->version, SWARMTEST_VERSION) != 0) {
        error_set(error, "%s: it belongs to swarmtest %s; build or install swarmtest again", path,
                  module->version);
        module = NULL;
    }
    arena_free(&arena);
    return module;
}
