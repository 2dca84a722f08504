#include "app/reports.h"

#include "app/module.h"
#include "base/file.h"
#include "base/text.h"
#include "report/report_json.h"
#include "report/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { COMMAND_LIMIT = 4000 };

static const char *in_out(struct workspace *workspace, const char *name)
{
    return path_join(&workspace->settings.arena, workspace->run.out, name);
}

/* Unless it is given, the folder is one that no other run has. */
static bool create_out_folder(struct workspace *workspace, struct error *error)
{
    if (workspace->run.out)
        return folder_create(workspace->run.out, error);
    char stamp[32];
    struct tm parts;
    strftime(stamp, sizeof stamp, "reports/%Y-%m-%d_%H-%M-%S",
             localtime_r(&(time_t){time(NULL)}, &parts));
    if (!folder_create("reports", error))
        return false;
    const char *path = arena_strdup(&workspace->settings.arena, stamp);
    for (int copy = 2; mkdir(path, 0777) != 0; copy++) {
        if (errno != EEXIST)
            return fail(error, "%s: cannot be made a folder: %s", path, strerror(errno));
        path = arena_printf(&workspace->settings.arena, "%s_%d", stamp, copy);
    }
    workspace->run.out = path;
    return true;
}

static void remove_reports(struct workspace *workspace)
{
    ST_EACH (name, "report.json\0report.html\0junit.xml\0summary.md\0")
        unlink(in_out(workspace, name));
}

bool reports_open(struct workspace *workspace, struct error *error)
{
    if (!(workspace->formats = module_open("formats", error)) ||
        !create_out_folder(workspace, error) ||
        !findings_open_journal(workspace->findings, in_out(workspace, "findings.jsonl"), error))
        return false;
    /* If this run is killed, an older run's reports must not pass for its own. */
    remove_reports(workspace);
    return true;
}

static void add_word(struct buffer *line, const char *word)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    const char *quote = *word && !word[strspn(word, harmless)] ? "" : "'";
    buffer_printf(line, " %s", quote);
    for (; *word; word++)
        buffer_printf(line, *word == '\'' ? "'\\%c'" : "%c", *word);
    buffer_add_text(line, quote);
}

const char *reports_command(struct workspace *workspace, const char *command, const char *operand,
                            const char *flags)
{
    const struct settings *given = &workspace->line.flags;
    struct buffer line = {0};
    buffer_printf(&line, "swarmtest %s", command);
    add_word(&line, operand);
    if (workspace->line.config) {
        add_word(&line, "--config");
        add_word(&line, workspace->line.config);
    }
    for (size_t i = 0; i < given->count; i++) {
        const struct setting *flag = &given->all[i];
        if (!setting_is(flag, "run", NULL) || !st_list_has(flags, flag->key))
            continue;
        bool was_set = text_starts_with(flag->origin, "--set ");
        bool is_switch = strcmp(flag->key, "insecure") == 0;
        if (was_set || is_switch) {
            add_word(&line, "--set");
            add_word(&line,
                     arena_printf(&workspace->settings.arena, "run.%s=%s", flag->key, flag->value));
        } else {
            add_word(&line, flag->origin);
            add_word(&line, flag->value);
        }
    }
    const char *clean = finding_clean_text(&workspace->settings.arena, workspace->secrets,
                                           line.data, COMMAND_LIMIT);
    if (strcmp(clean, line.data) != 0)
        clean = arena_printf(&workspace->settings.arena, "%s  # put the masked values back", clean);
    buffer_free(&line);
    return clean;
}

/* Writes each that can be written. An older one must not pass for one that cannot. */
static bool write_all(struct workspace *workspace, const struct run_outcome *outcome,
                      struct buffer *json, struct error *error)
{
    struct buffer brief = {0};
    buffer_truncate(json, 0);
    report_json(json, outcome, false);
    report_json(&brief, outcome, true);
    remove_reports(workspace);
    bool ok = workspace->formats->write_reports(workspace->run.out, &brief, error);
    ok = file_replace(in_out(workspace, "report.json"), json->data, json->size, error) && ok;
    buffer_free(&brief);
    return ok;
}

int reports_conclude(struct workspace *workspace, struct run_outcome *outcome)
{
    struct buffer json = {0};
    struct error error;
    bool written = write_all(workspace, outcome, &json, &error);
    if (!written) {
        verdict_settle(&outcome->verdict, error.text);
        write_all(workspace, outcome, &json, &(struct error){0});
    }
    if (workspace->run.json) {
        fwrite(json.data, 1, json.size, stdout);
    } else {
        struct console console = console_for(stdout);
        summary_print(&console, outcome, written ? in_out(workspace, "report.html") : NULL);
    }
    fflush(stdout);
    if (workspace->run.json || !isatty(STDOUT_FILENO))
        verdict_explain_doubts(&outcome->verdict);
    if (!written)
        notice("%s", error.text);
    int code = (int)outcome->verdict.code;
    buffer_free(&json);
    outcome_free(outcome);
    free(outcome);
    return code;
}
