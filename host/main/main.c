/*
 * The program only loads the core. Linking to it would make its names global, and a plugin's own
 * function of the same name, such as notice(), would then be passed over for ours.
 */
#include "base/error.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *core = dlopen("libswarmtest_core.so", RTLD_NOW | RTLD_LOCAL);
    void *symbol = core ? dlsym(core, "swarmtest_main") : NULL;
    int (*run)(int, char **) = NULL;
    memcpy((void *)&run, (void *)&symbol, sizeof run);
    if (run)
        return run(argc, argv);
    fprintf(stderr, "swarmtest: %s; build or install swarmtest again\n", dlerror());
    return EXIT_ERROR;
}
