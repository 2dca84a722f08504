#include "cmd/repro/trial.h"

#include "app/interrupt.h"
#include "app/stored_settings.h"
#include "base/clock.h"
#include "base/file.h"
#include "run/replayer.h"

enum {
    QUICK_STOP_US = 300 * US_PER_MS,
    HURRIED_DEATH_WAIT_US = 250 * US_PER_MS,
    STEPS_PRINTED = 40
};

static uint32_t agents_in(const struct repro *repro, int64_t group_size)
{
    int64_t last = 0;
    for (size_t i = 0; i < repro->count; i++)
        last = repro->steps[i].agent > last ? repro->steps[i].agent : last;
    return (uint32_t)((last / group_size + 1) * group_size);
}

static bool check_detector(struct trial_setup *setup, const char *path, struct error *error)
{
    const struct workspace *workspace = setup->workspace;
    const char *category = value_text(value_get(setup->repro.finding, "category"));
    setup->is_found_at_checks = true;
    for (size_t i = 0; category && i < workspace->detector_count; i++) {
        const st_plugin *detector = &workspace->detectors[i]->is;
        if (strcmp(detector->name, category) != 0)
            continue;
        setup->is_found_at_checks =
            detector->on_check || detector->on_sample || detector->on_analysis;
        return !detector->on_server || (workspace->run.server && *workspace->run.server) ||
               fail(error, "%s: only --server can show that finding", path);
    }
    return !category ||
           fail(error, "%s: its finding comes from the %.60s detector, which is not on", path,
                category);
}

bool trial_setup_load(struct trial_setup *setup, const char *path, struct error *error)
{
    struct workspace *workspace = setup->workspace;
    struct run_options *options = &workspace->run;
    const st_value *json = repro_read_head(&setup->repro, path, error);
    if (!json || !workspace_load(workspace, error))
        return false;
    const char *game = setup->repro.game;
    bool is_chosen = settings_find(&workspace->line.flags, "run", "game") ||
                     strcmp(settings_name(&workspace->settings.arena,
                                          path_stem(&workspace->settings.arena, options->game)),
                            game) == 0;
    if (!is_chosen && (!plugin_name_is_valid(game) ||
                       !catalog_find(&workspace->catalog, ST_ADAPTER, game, error)))
        return fail(error, "%s: it is for the game \"%.60s\"; give that adapter's file with --game",
                    path, game);
    options->game = is_chosen ? options->game : game;
    plugin_settings_adopt(workspace, setup->repro.settings, game, path);
    if (!workspace_open_adapter(workspace, error) || !workspace_open_detectors(workspace, error) ||
        !check_detector(setup, path, error) ||
        !repro_read_steps(&setup->repro, json, path, workspace->adapter, error) ||
        !load_endpoint(workspace, &setup->endpoint, error))
        return false;
    options->group_size = setup->repro.group_size ? setup->repro.group_size
                          : workspace->adapter->is.group_size
                              ? (int64_t)workspace->adapter->is.group_size
                              : 1;
    options->agents = agents_in(&setup->repro, options->group_size);
    options->seed = setup->repro.seed;
    options->threads = 1;
    interrupt_install();
    return load_credentials(workspace, &setup->endpoint, error);
}

void trial_setup_free(struct trial_setup *setup)
{
    repro_free(&setup->repro);
    endpoint_free(&setup->endpoint);
}

struct watch {
    struct trial_setup *setup;
    const struct repro *repro;
    struct replayer replayer;
    struct trial trial;
    size_t groups_seen;
    int64_t finished_at_us; /* on the steady clock */
    bool was_cut_off;
};

static bool has_come_back(struct watch *watch)
{
    struct session *session = watch->setup->workspace->session;
    if (watch->trial.end == FAULT_CAME_BACK ||
        findings_group_count(session->setup.findings) == watch->groups_seen)
        return watch->trial.end == FAULT_CAME_BACK;
    struct findings_list list = findings_list(session->setup.findings);
    for (; watch->groups_seen < list.group_count; watch->groups_seen++) {
        const struct group *group = &list.groups[watch->groups_seen];
        if (strcmp(group->fingerprint, watch->repro->fingerprint) != 0) {
            if (!watch->trial.other_is_a_crash)
                error_set(&watch->trial.other, "%s (%s)", group->first->title, group->fingerprint);
            watch->trial.other_is_a_crash |= group->first->severity == ST_CRASH;
            continue;
        }
        watch->trial.end = FAULT_CAME_BACK;
        watch->trial.steps_done = watch->replayer.done;
        watch->trial.found_after_us =
            watch->finished_at_us ? clock_steady_us() - watch->finished_at_us : 0;
    }
    findings_list_free(&list);
    return watch->trial.end == FAULT_CAME_BACK;
}

static bool should_stop(void *user)
{
    struct watch *watch = user;
    int64_t now_us = clock_steady_us();
    if (watch->replayer.finished_us && !watch->finished_at_us)
        watch->finished_at_us = now_us;
    watch->was_cut_off =
        interrupt_requested() || (watch->setup->stop_at_us && now_us > watch->setup->stop_at_us);
    return has_come_back(watch) || watch->was_cut_off ||
           (watch->finished_at_us && now_us - watch->finished_at_us > watch->repro->wait_us);
}

/* A fault that stays away proves nothing unless the steps really ran. */
static bool ran_properly(const struct watch *watch, const struct observed *seen, struct error *why)
{
    const struct tally_counts *count = &seen->tally.count;
    const char *failure = session_failure(watch->setup->workspace->session);
    const struct error *notes[] = {&seen->notes.first_failure, &seen->notes.stuck_at,
                                   &seen->notes.shortage};
    if (failure || *seen->server.failure.text)
        return fail(why, "%s", failure ? failure : seen->server.failure.text);
    for (size_t i = 0; (!count->played || count->played < count->dialled) &&
                       i < sizeof notes / sizeof(struct error *);
         i++)
        if (*notes[i]->text)
            return fail(why, "an agent never got to play: %s", notes[i]->text);
    if (watch->was_cut_off || !watch->replayer.finished_us || !count->played || seen->server.deaths)
        return fail(why, seen->server.deaths ? "the server died in another way"
                                             : "it ended before its steps did");
    size_t actions = 0;
    for (size_t i = 0; i < watch->repro->count; i++)
        actions += !step_only_joins(&watch->repro->steps[i]);
    return !watch->replayer.skipped || 2 * watch->replayer.skipped < actions ||
           fail(why, "%zu of its %zu steps were not on offer", watch->replayer.skipped,
                watch->replayer.count);
}

struct trial trial_play(struct trial_setup *setup, const struct repro *repro, bool *was_skipped)
{
    static const struct tree_pool no_trees;
    struct workspace *workspace = setup->workspace;
    struct watch watch = {
        setup,
        repro,
        {.steps = repro->steps, .count = repro->count, .was_skipped = was_skipped},
        {.end = FAULT_STAYED_AWAY},
        0,
        0,
        false};
    struct observed observed;
    workspace->run.check_interval_us = repro->check_interval_us;
    workspace_session(workspace, agents_in(repro, workspace->run.group_size));
    struct swarm_setup swarm_setup = live_setup(workspace, &setup->endpoint);
    swarm_setup.pool = &no_trees;
    swarm_setup.replayer = &watch.replayer;
    swarm_setup.duration_us = ST_SECONDS(1LL << 30);
    swarm_setup.tick_us = repro->tick_us;
    swarm_setup.ping_interval_us = repro->ping_interval_us;
    swarm_setup.server.stop_patience_us = QUICK_STOP_US;
    swarm_setup.death_wait_us =
        setup->is_in_a_hurry ? HURRIED_DEATH_WAIT_US : swarm_setup.death_wait_us;
    swarm_setup.should_stop = should_stop;
    swarm_setup.user = &watch;
    struct swarm *swarm = swarm_new(&swarm_setup, &watch.trial.why);
    bool ran = swarm && swarm_run(swarm, &watch.trial.why);
    if (ran)
        swarm_observe(swarm, &observed);
    if (!ran || (!has_come_back(&watch) && !ran_properly(&watch, &observed, &watch.trial.why)))
        watch.trial.end = COULD_NOT_RUN;
    watch.trial.skipped = watch.replayer.skipped;
    watch.trial.last_was_done = watch.replayer.last_was_done;
    secrets_mask(workspace->secrets, watch.trial.why.text, strlen(watch.trial.why.text));
    swarm_free(swarm);
    replayer_free(&watch.replayer);
    return watch.trial;
}

static void print_step(struct console *console, const struct repro_step *step, bool is_first,
                       struct arena *arena)
{
    console_add(console, STYLE_PLAIN, "agent-%u %s", step->agent,
                !is_first                ? ""
                : !step_only_joins(step) ? "joins and "
                                         : "joins");
    if (step->leaves || (!is_first && step_only_joins(step)))
        console_add(console, STYLE_BOLD, step->leaves ? "leaves" : "is there");
    if (step->action)
        console_add(console, STYLE_BOLD, "does %s", step->action->name);
    for (uint64_t i = 0; step->action && i < value_size(step->params); i++) {
        const st_value *value = value_at(step->params, i),
                       *player = value_get(value, REPRO_PLAYER_KEY);
        const char *text = signal_text_of(arena, player ? player : value);
        console_add(console, STYLE_PLAIN, "%s %s %.80s", i ? "," : " with",
                    value_key_at(step->params, i), text ? text : "null");
    }
    if (step->misbehaviour.kind)
        console_add(console, STYLE_YELLOW, "%smisbehaves: %s", step->action ? ", and " : "",
                    misbehaviour_describe(arena, &step->misbehaviour));
    console_end_line(console);
}

void print_steps(struct console *console, const struct repro *repro)
{
    enum { NOTABLE_WAIT_US = 200 * US_PER_MS };
    struct arena arena = {0};
    const char *title = value_text(value_get(repro->finding, "title"));
    for (size_t i = 0; i < repro->count && i < STEPS_PRINTED; i++) {
        const struct repro_step *step = &repro->steps[i], *earlier = repro->steps;
        while (earlier->agent != step->agent)
            earlier++;
        console_add(console, STYLE_PLAIN, "%3zu. ", i + 1);
        if (i && step->at_us - step[-1].at_us >= NOTABLE_WAIT_US)
            console_add(console, STYLE_PLAIN, "after %s, ",
                        time_text(step->at_us - step[-1].at_us).text);
        print_step(console, step, earlier == step, &arena);
    }
    if (repro->count > STEPS_PRINTED)
        console_line(console, STYLE_DIM, "     …and %zu more", repro->count - STEPS_PRINTED);
    console_line(console, STYLE_RED, "     Then: %s (%s)", title ? title : "the fault",
                 repro->fingerprint);
    arena_free(&arena);
}
