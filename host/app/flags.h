/* The command line. A command's flags are keys of its INI sections, plus --config and --set. */
#pragma once

#include "config/options.h"

struct flag_group {
    const char *section;
    const st_option *table;
    const char *only; /* the keys that are flags, as a packed list; NULL for all */
};

struct command {
    const char *usage;               /* the text above the flags in --help */
    const struct flag_group *groups; /* closed by a zeroed entry */
    size_t operand_count;
};

struct command_line {
    struct settings flags;
    const char *config;
    const char *operand, *second_operand;
    bool wants_help;
    int argc;
    char **argv;
};

bool command_line_parse(struct command_line *line, const struct command *command, int argc,
                        char **argv, struct error *error);
void command_print_help(const struct command *command);
