#include "app/module.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "base/version.h"
#include "cmd/commands.h"

#include <detector.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name, *help;
    int (*run)(int argc, char **argv);
    const char *module; /* or else the module that has it */
} commands[] = {
    {"run", "Play a server with a swarm and report findings", command_run, NULL},
    {"hunt", "Find logic bugs by experiment, and prove each one", NULL, "hunt"},
    {"record", "Record players through a proxy, as a HAR file", NULL, "record"},
    {"init", "Draft an INI file and an adapter from players' recordings", NULL, "init"},
    {"introspect", "Analyse a log of signals between agents", NULL, "introspect"},
    {"compare", "Show new, fixed and lasting findings between two reports", NULL, "formats"},
    {"replay", "Run detectors over a recording, with no server", NULL, "replay"},
    {"repro", "Play a reproduction, or a folder of them", NULL, "repro"},
    {"shrink", "Reduce a reproduction to the fewest steps", NULL, "repro"},
    {"list-trees", "Show the library's trees and what each has found", NULL, "repro"},
    {"trim", "Merge the library's trees that are much alike", NULL, "repro"},
    {"generate", "Have a language model write trees", NULL, "generate"},
    {"worker", "Take part in runs over several machines", NULL, "cluster"},
    {"plugin", "Show, validate and scaffold plugins: list, check, new", command_plugin, NULL},
};

static void print_usage(FILE *stream)
{
    fputs("swarmtest finds bugs in multiplayer servers by playing them with many agents.\n\n"
          "Usage: swarmtest COMMAND [FLAGS]\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-11s %s\n", commands[i].name, commands[i].help);
    fputs("\nswarmtest COMMAND --help lists a command's flags.\n"
          "Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive, 4 our own error.\n",
          stream);
}

static int run_in_module(const char *name, int argc, char **argv)
{
    struct error error;
    const struct module *module = module_open(name, &error);
    if (module)
        return module->command(argc, argv);
    notice("%s", error.text);
    return EXIT_USAGE;
}

static int dispatch(int argc, char **argv)
{
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return EXIT_PASS;
    }
    if (strcmp(name, "--version") == 0) {
        printf("swarmtest %s (plugin ABI %d.%d)\n", SWARMTEST_VERSION, ST_ABI_MAJOR, ST_ABI_MINOR);
        return EXIT_PASS;
    }
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run ? commands[i].run(argc - 2, argv + 2)
                                   : run_in_module(commands[i].module, argc - 1, argv + 1);
        suggest(&suggestion, commands[i].name);
    }
    struct error error;
    error_unknown(&error, "command", &suggestion);
    notice("%s", error.text);
    return EXIT_USAGE;
}

int swarmtest_main(int argc, char **argv)
{
    /* These become errors on the write, so that a closed pipe or a full disk is handled there. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    int code = dispatch(argc, argv);
    /* A reader that has gone, as after "| head", is no error. */
    struct stat output = {0};
    fstat(STDOUT_FILENO, &output);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !S_ISFIFO(output.st_mode) &&
        !S_ISSOCK(output.st_mode)) {
        notice("standard output cannot be written; is its disk full?");
        return EXIT_ERROR;
    }
    return code;
}
