/* swarmtest generate */
#include "app/module.h"
#include "app/workspace.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "cmd/generate/model.h"
#include "policy/library.h"
#include "report/console.h"

extern const char *const prompt_files[][2];

struct options {
    const char *about;
    int64_t count;
    struct model_options model;
};

#define AT(field) offsetof(struct options, field)

static const st_option option_table[] = {
    {"about", ST_OPTION_TEXT, AT(about), NULL, 0, 0, "TEXT\tWhat the trees should try"},
    {"count", ST_OPTION_INT, AT(count), "5", 1, 50, "N\tHow many to ask for"},
    {"provider", ST_OPTION_TEXT, AT(model.provider), NULL, 0, 0,
     "NAME\tanthropic or openai (whichever has its key set)"},
    {"model", ST_OPTION_TEXT, AT(model.name), NULL, 0, 0,
     "NAME\tThe model (claude-sonnet-5, or gpt-4o-mini)"},
    {"endpoint", ST_OPTION_TEXT, AT(model.endpoint), NULL, 0, 0,
     "URL\tThe API's base (ANTHROPIC_BASE_URL or OPENAI_BASE_URL, or the provider's)"},
    {"max_tokens", ST_OPTION_INT, AT(model.max_tokens), NULL, 1, 1e7,
     "N\tThe longest answer (16000 for anthropic, or the model's own limit)"},
    {"timeout", ST_OPTION_TIME, AT(model.timeout_us), "3m", 1e3, 3.6e9, "T\tFor each answer"},
    {0},
};

static const struct command generate_command = {
    .usage = "Usage: swarmtest generate --about TEXT [FLAGS]\n\n"
             "Has a language model write trees, and saves the valid ones to the library. It is "
             "sent that\n"
             "text and the adapter's actions, rules and state fields. The key comes from the "
             "environment.\n",
    .groups = (const struct flag_group[]){{"generate", option_table, NULL},
                                          {"run", run_option_table,
                                           "game\0tree_dir\0ca_file\0plugin_path\0"},
                                          {0}},
};

struct job {
    struct workspace *workspace;
    struct options options;
    struct model model;
    int64_t saved;
    struct buffer complaints;
};

static const char *request_for(struct job *job)
{
    const st_plugin *game = &job->workspace->adapter->is;
    struct buffer text = {0};
    buffer_printf(&text, "The game is %s. %s\n\nActions:\n", game->name, or_empty(game->help));
    for (const st_action *action = game->actions; action->name; action++) {
        buffer_printf(&text, "- %s: %s\n", action->name, or_empty(action->help));
        for (const st_param *param = action->params; param && param->name; param++)
            buffer_printf(&text, "    parameter %s%s%s%s\n", param->name,
                          param->required ? ", required" : "", param->one_of ? ", one of: " : "",
                          or_empty(param->one_of));
    }
    buffer_printf(&text, "\nState fields: %s\n\nRules that a bug would break:\n",
                  game->state_fields ? game->state_fields : "not known, so test none");
    for (const st_rule *rule = game->rules; rule && rule->name; rule++)
        buffer_printf(&text, "- %s: %s\n", rule->name, or_empty(rule->title));
    buffer_printf(&text, "\nWrite %lld trees about this: %s", (long long)job->options.count,
                  job->options.about);
    return arena_take(&job->model.arena, &text);
}

/* Finds the JSON in an answer, which may have code fences and remarks around it. */
static const st_value *json_within(struct arena *arena, const char *answer, struct error *error)
{
    const char *fence = strstr(answer, "```"), *start = strpbrk(fence ? fence : answer, "[{");
    const char *end = start && fence ? strstr(start, "```") : NULL;
    size_t size = !start ? 0 : end ? (size_t)(end - start) : strlen(start);
    while (size && !strchr("]}", start[size - 1]))
        size--;
    const st_value *json = json_parse(arena, or_empty(start), size, error);
    return value_get(json, "trees") ? value_get(json, "trees") : json;
}

/* Saves a valid tree to the library, and prints where. */
static bool save(struct job *job, const st_value *tree, struct error *error)
{
    struct library library = {.folder = workspace_library(job->workspace)};
    struct console console = console_for(stdout);
    const char *name = value_text(value_get(tree, "name"));
    const char *path =
        library_open(&library, true, error)
            ? library_save(&library, name ? name : "llm", tree, "llm", NULL, NULL, error)
            : NULL;
    if (path)
        console_line(&console, STYLE_PLAIN, "%s  %s", path,
                     or_empty(value_text(value_get(tree, "description"))));
    job->saved += path != NULL;
    library_close(&library);
    return path != NULL;
}

/* False only if a file cannot be written. What is wrong with the trees goes to `complaints`. */
static bool take_trees(struct job *job, const char *answer, struct error *error)
{
    struct arena *arena = &job->model.arena;
    struct session *session = job->workspace->session;
    const st_value *json = json_within(arena, answer, error);
    uint64_t count = value_type(json) == ST_ARRAY ? json->size : json != NULL;
    buffer_truncate(&job->complaints, 0);
    if (!count)
        buffer_printf(&job->complaints, "%s\n", json ? "the array is empty" : error->text);
    for (uint64_t i = 0; i < count && job->saved < job->options.count; i++) {
        const st_value *item = json->type == ST_ARRAY ? value_at(json, i) : json;
        struct tree *tree =
            tree_parse(arena_printf(arena, "tree %u", (unsigned)i + 1),
                       value_text(item) ? "0" : or_empty(signal_text_of(arena, item)),
                       session->setup.adapter, session, error);
        if (!tree)
            buffer_printf(&job->complaints, "%s\n", error->text);
        bool ok = !tree || save(job, tree->json, error);
        tree_free(tree);
        if (!ok)
            return false;
    }
    return true;
}

static bool converse(struct job *job, struct error *error)
{
    const char *turns[3] = {request_for(job)}, *system = prompt_files[0][1];
    if (!(turns[1] = model_ask(&job->model, system, turns, 1, error)) ||
        !take_trees(job, turns[1], error))
        return false;
    if (job->complaints.size) {
        turns[2] = arena_printf(
            &job->model.arena, "These are not valid:\n%s\nAnswer with only those trees, corrected.",
            job->complaints.data);
        const char *repaired = model_ask(&job->model, system, turns, COUNT_OF(turns), error);
        if (!repaired || !take_trees(job, repaired, error))
            return false;
    }
    if (job->complaints.size)
        notice("left out, even after one repair: %.2000s", text_trim(job->complaints.data));
    return job->saved || fail(error, "the model wrote no valid tree");
}

static int generate(struct workspace *workspace, struct error *error)
{
    struct job job = {.workspace = workspace};
    struct settings *settings = &workspace->settings;
    if (!workspace_load(workspace, error) || !workspace_open_adapter(workspace, error) ||
        !workspace_check_sections(workspace, error) ||
        !options_set_defaults(&settings->arena, option_table, &job.options, error) ||
        !options_apply(settings, "generate", option_table, &job.options, error))
        return EXIT_USAGE;
    const st_action *actions = workspace->adapter->is.actions;
    bool ready = (job.options.about || fail(error, "about what? Give --about TEXT")) &&
                 ((actions && actions->name) ||
                  fail(error, "the %s adapter has no actions", workspace->adapter->is.name)) &&
                 model_open(&job.model, &job.options.model, workspace->run.ca_file,
                            workspace->secrets, error);
    workspace_session(workspace, 0);
    bool done = ready && converse(&job, error);
    if (!done)
        secrets_mask(workspace->secrets, error->text, strlen(error->text));
    if (ready && !done)
        notice("%s", error->text);
    buffer_free(&job.complaints);
    model_close(&job.model);
    return done ? EXIT_PASS : ready ? EXIT_ERROR : EXIT_USAGE;
}

static int command(int argc, char **argv)
{
    return command_frame(&generate_command, argc - 1, argv + 1, generate);
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {.version = SWARMTEST_VERSION, .command = command};
    return &module;
}
