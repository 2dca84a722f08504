#include "app/module.h"

#include "app/installation.h"
#include "base/file.h"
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
    if (!file_exists(path) && strcmp(name, "cluster") == 0)
        error_set(error, "this swarmtest was built without libnats, so it has no workers; install "
                         "libnats-dev, and build it again");
    arena_free(&arena);
    return module;
}
