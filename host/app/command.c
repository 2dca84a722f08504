#include "app/command.h"

#include "plugin/guard.h"

int command_frame(const struct command *command, int argc, char **argv,
                  int (*job)(struct workspace *workspace, struct error *error))
{
    struct workspace workspace = {0};
    struct error error;
    int code = EXIT_PASS;
    guard_install();
    if (!command_line_parse(&workspace.line, command, argc, argv, &error))
        code = EXIT_USAGE;
    else if (workspace.line.wants_help)
        command_print_help(command);
    else
        code = job(&workspace, &error);
    if (code == EXIT_USAGE)
        notice("%s", error.text);
    workspace_free(&workspace);
    return code;
}
