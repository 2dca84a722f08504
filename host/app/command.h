/* The frame around a command that starts from a workspace. */
#pragma once

#include "app/workspace.h"

/*
 * Parses the arguments and prints --help, or else calls `job`. For EXIT_USAGE, that leaves the
 * cause in `error`, which is then printed.
 */
int command_frame(const struct command *command, int argc, char **argv,
                  int (*job)(struct workspace *workspace, struct error *error));
