/* What a command starts from: its flags over the INI file, and the plugins within reach. */
#pragma once

#include "app/flags.h"
#include "app/run_options.h"
#include "engine/session.h"
#include "plugin/catalog.h"
#include "report/criteria.h"

#define DEFAULT_INI "swarmtest.ini"

/* Starts zeroed. */
struct workspace {
    struct command_line line;
    struct settings settings;
    const char *ini_path; /* NULL without one */
    const char *folder;   /* of the INI file, or "." */
    struct run_options run;
    struct signal_mapping signal_mapping;
    struct criteria criteria;
    struct catalog catalog;
    struct secrets *secrets;
    const st_value *credentials;
    const char *url_path;
    struct plugin *adapter;
    struct plugin **detectors;
    size_t detector_count;
    const struct module *formats; /* once there are reports to write */
    struct findings *findings;
    struct session *session;
};

/* Call command_line_parse() on `line` first. */
bool workspace_load(struct workspace *workspace, struct error *error);
/* The part of that which needs no INI file. */
bool workspace_find_plugins(struct workspace *workspace, struct error *error);
bool workspace_open_adapter(struct workspace *workspace, struct error *error);
/* The folder of saved trees and reproductions, once the adapter is open. */
const char *workspace_library(struct workspace *workspace);
/* The flag, or the place in the INI file, that chose the game. */
const char *workspace_game_origin(const struct workspace *workspace);
/* Checks every section, opens the enabled detectors, and mentions those that are not. */
bool workspace_open_detectors(struct workspace *workspace, struct error *error);
bool workspace_check_sections(struct workspace *workspace, struct error *error);
/* The settings of a repeatable [run] key, closed by NULL. Any flag displaces the file's. */
const struct setting **workspace_repeated(struct workspace *workspace, const char *key);
/* Seats the plugins that are open. The workspace owns the session, and drops any earlier one. */
struct session *workspace_session(struct workspace *workspace, uint32_t agent_count);
void workspace_free(struct workspace *workspace);

/* Parses the arguments, and prints --help or calls `job`. For EXIT_USAGE, it prints `error`. */
int command_frame(const struct command *command, int argc, char **argv,
                  int (*job)(struct workspace *workspace, struct error *error));
