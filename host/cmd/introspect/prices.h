/* The [prices] section: what a million tokens of each model cost. */
#pragma once

#include "config/settings.h"

#include <detector.h>

struct prices {
    struct price {
        const char *model;
        double input, output, cached;
    } * all;
    size_t count;
};

/* The prices live in the settings' arena. */
bool prices_load(struct prices *prices, struct settings *settings, struct error *error);
/* Sets the signal's cost. Returns false, and leaves it, if its model has no price. */
bool prices_apply(const struct prices *prices, st_signal *signal);
