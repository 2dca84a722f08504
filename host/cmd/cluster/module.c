#include "app/module.h"

#include "cmd/cluster/cluster.h"

const struct module *swarmtest_module(void)
{
    static const struct module module = {
        .version = SWARMTEST_VERSION, .command = command_worker, .find_workers = find_workers};
    return &module;
}
