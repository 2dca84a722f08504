/* Built as the cluster module where there is no libnats, to say so. */
#include "app/module.h"

#include "base/version.h"

#define ABSENT                                                                                     \
    "this swarmtest was built without libnats, so it has no workers; install libnats-dev, and "    \
    "build it again"

static int command(int argc, char **argv)
{
    (void)argc, (void)argv;
    notice(ABSENT);
    return EXIT_USAGE;
}

static struct executor *find_workers(struct workspace *workspace, const struct endpoint *endpoint,
                                     const struct tree_pool *pool, struct error *error)
{
    (void)workspace, (void)endpoint, (void)pool;
    error_set(error, ABSENT);
    return NULL;
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {
        .version = SWARMTEST_VERSION, .command = command, .find_workers = find_workers};
    return &module;
}
