#pragma once

#include "plugin/plugin.h"
#include "report/console.h"

/* A plugin's name, help, rules, options and actions. `status` follows its name. */
void describe_plugin(struct console *console, const struct plugin *plugin, const char *status);
