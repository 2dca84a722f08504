#include "cmd/repro/trial.h"

#include "app/interrupt.h"
#include "run/experiment.h"

#include "app/stored_settings.h"
#include "base/clock.h"
#include "base/file.h"
#include "net/net.h"
#include "policy/step_text.h"
#include "run/episode.h"
#include <stdlib.h>

enum {
    QUICK_STOP_US = 300 * US_PER_MS,
    HURRIED_DEATH_WAIT_US = 250 * US_PER_MS,
    STEPS_PRINTED = 40,
    EPISODE_NUMBERS = 10000
};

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

static bool create_runner(struct trial_setup *setup, struct error *error)
{
    struct workspace *workspace = setup->workspace;
    bool starts_server =
        workspace_session(workspace, (uint32_t)workspace->run.agents)->run.watches_server;
    struct swarm_setup model = live_setup(workspace, &setup->endpoint);
    struct server_setup server = live_server_setup(workspace, &setup->endpoint);
    model.death_wait_us = setup->is_in_a_hurry ? HURRIED_DEATH_WAIT_US : model.death_wait_us;
    server.stop_patience_us = QUICK_STOP_US;
    server.picks_port = true;
    endpoint_resolve(&setup->endpoint, &setup->lookup_failure);
    if (setup->repro.settle_us)
        session_start(workspace->session, clock_epoch_ms());
    return net_reserve_descriptors((size_t)workspace->run.agents, 2, error) &&
           (setup->runner = episode_runner_new(&model, error)) &&
           (!starts_server || (setup->server = server_new(&server, error)));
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
        (!beliefs_declare(&setup->beliefs, setup->repro.beliefs, error) &&
         !fail_in(error, "%s", path)) ||
        !workspace_declare_beliefs(workspace, &setup->beliefs, error) ||
        !repro_read_steps(&setup->repro, json, path, workspace->adapter, error) ||
        !load_endpoint(workspace, &setup->endpoint, error))
        return false;
    options->group_size = setup->repro.group_size ? setup->repro.group_size
                          : workspace->adapter->is.group_size
                              ? (int64_t)workspace->adapter->is.group_size
                              : 1;
    options->agents = repro_agent_count(&setup->repro, options->group_size);
    options->seed = setup->repro.seed;
    options->threads = 1;
    interrupt_install();
    return load_credentials(workspace, &setup->endpoint, error) && create_runner(setup, error);
}

void trial_setup_free(struct trial_setup *setup)
{
    server_free(setup->server);
    beliefs_free(&setup->beliefs);
    if (setup->runner && setup->repro.settle_us)
        session_end(setup->workspace->session, 0);
    episode_runner_free(setup->runner);
    repro_free(&setup->repro);
    endpoint_free(&setup->endpoint);
}

struct watch {
    struct trial_setup *setup;
    struct trial trial;
    size_t groups_seen;
};

static bool is_cut_off(void *user)
{
    const struct trial_setup *setup = user;
    return interrupt_requested() || (setup->stop_at_us && clock_steady_us() > setup->stop_at_us);
}

static bool is_episode_cut_off(const struct episode *episode)
{
    return is_cut_off(episode->user);
}

static bool has_come_back(const struct episode *episode)
{
    struct watch *watch = episode->user;
    struct trial *trial = &watch->trial;
    if (trial->end == FAULT_CAME_BACK ||
        findings_group_count(episode->findings) == watch->groups_seen)
        return trial->end == FAULT_CAME_BACK;
    struct findings_list list = findings_list(episode->findings);
    for (; watch->groups_seen < list.group_count; watch->groups_seen++) {
        const struct group *group = &list.groups[watch->groups_seen];
        if (strcmp(group->fingerprint, episode->repro->fingerprint) != 0 &&
            strcmp(finding_former_fingerprint(group->first).text, episode->repro->fingerprint) !=
                0) {
            if (!trial->other_is_a_crash)
                error_set(&trial->other, "%s (%s)", group->first->title, group->fingerprint);
            trial->other_is_a_crash |= group->first->severity == ST_CRASH;
            continue;
        }
        trial->end = FAULT_CAME_BACK;
        trial->steps_done = episode->replay.done;
        trial->found_after_us =
            episode->replay.finished_us ? episode->now_us - episode->replay.finished_us : 0;
    }
    findings_list_free(&list);
    return trial->end == FAULT_CAME_BACK;
}

static bool should_stop(const struct episode *episode)
{
    return has_come_back(episode) || is_cut_off(((struct watch *)episode->user)->setup);
}

/* A fault that stays away proves nothing unless the steps really ran. */
static bool ran_properly(struct trial_setup *setup, const struct episode *episode,
                         struct error *why)
{
    const struct step_replay *replay = &episode->replay;
    if (*episode->trouble.text)
        return fail(why, "%s", episode->trouble.text);
    if (episode->server_died || is_cut_off(setup))
        return fail(why, episode->server_died ? "the server died in another way"
                                              : "it ended before its steps did");
    size_t actions = 0;
    for (size_t i = 0; i < replay->count; i++)
        actions += !step_only_joins(&replay->steps[i]);
    return !replay->skipped || 2 * replay->skipped < actions ||
           fail(why, "%zu of its %zu steps were not on offer", replay->skipped, replay->count);
}

static bool prepare_server(struct trial_setup *setup, struct error *why)
{
    if (*setup->lookup_failure.text)
        return fail(why, "an agent never got to play: %s", setup->lookup_failure.text);
    if (!setup->server || (setup->reuses_server && setup->server_is_reusable &&
                           server_poll(setup->server, NULL, 0, 0, false) == SERVER_UP))
        return true;
    const char *failure = server_record(setup->server)->failure.text;
    return server_start(setup->server, is_cut_off, setup) ||
           fail(why, "%s", *failure ? failure : "it ended before its steps did");
}

/* A hunt's reproduction is judged when it is over, and then again beside its control. */
static struct trial play_experiment(struct trial_setup *setup, const struct repro *repro,
                                    bool *was_skipped)
{
    struct watch watch = {setup, {.end = COULD_NOT_RUN}, 0};
    struct trial *trial = &watch.trial;
    struct repro control_steps = experiment_control(repro);
    struct judge judge = {setup->workspace->session, &setup->beliefs};
    struct episode episodes[2] = {{.repro = repro, .was_skipped = was_skipped},
                                  {.repro = &control_steps}};
    struct findings *found = NULL;
    for (size_t i = 0;
         i < (found && control_steps.count ? 2U : 1U) && prepare_server(setup, &trial->why); i++) {
        episodes[i].server = setup->server;
        episodes[i].should_stop = is_episode_cut_off;
        episodes[i].user = setup;
        /* A server that is not ours may remember the rooms of earlier plays. */
        episodes[i].number = setup->server ? 0 : (uint64_t)clock_epoch_ms() % EPISODE_NUMBERS;
        episode_play(setup->runner, &episodes[i]);
        findings_free(found);
        found = experiment_confirm(&judge, episodes, i ? &episodes[i] : NULL, repro->fingerprint);
        if (*episodes[i].trouble.text || (episodes[i].server_died && (i || !found)))
            error_set(&trial->why, "%s",
                      episodes[i].server_died ? "the server died in another way"
                                              : episodes[i].trouble.text);
    }
    if (session_failure(judge.session))
        error_set(&trial->why, "%s", session_failure(judge.session));
    else if (is_cut_off(setup))
        error_set(&trial->why, "it ended before its steps did");
    trial->end = *trial->why.text ? COULD_NOT_RUN : found ? FAULT_CAME_BACK : FAULT_STAYED_AWAY;
    trial->found_after_us = repro->wait_us;
    trial->skipped = episodes[0].replay.skipped;
    /* A mended server may refuse the bad step, and so make the later ones impossible. */
    trial->last_was_done = true;
    findings_free(found);
    episode_free(&episodes[0]);
    episode_free(&episodes[1]);
    free(control_steps.steps);
    return *trial;
}

struct trial trial_play(struct trial_setup *setup, const struct repro *repro, bool *was_skipped)
{
    if (repro->settle_us)
        return play_experiment(setup, repro, was_skipped);
    struct watch watch = {setup, {.end = COULD_NOT_RUN}, 0};
    struct episode episode = {.repro = repro,
                              .server = setup->server,
                              .was_skipped = was_skipped,
                              .should_stop = should_stop,
                              .user = &watch};
    bool was_used = setup->reuses_server && setup->server_is_reusable;
    if (!prepare_server(setup, &watch.trial.why))
        return watch.trial;
    episode_play(setup->runner, &episode);
    if (!has_come_back(&episode) && ran_properly(setup, &episode, &watch.trial.why))
        watch.trial.end = FAULT_STAYED_AWAY;
    watch.trial.skipped = episode.replay.skipped;
    watch.trial.last_was_done = episode.replay.last_was_done;
    episode_free(&episode);
    /* A fault may linger in the server, and one that shows on a used server may be an earlier
     * trial's. */
    setup->server_is_reusable = setup->server && watch.trial.end == FAULT_STAYED_AWAY;
    if (!was_used || watch.trial.end != FAULT_CAME_BACK)
        return watch.trial;
    setup->used_server_hits++;
    return trial_play(setup, repro, was_skipped);
}

void print_steps(struct console *console, const struct repro *repro)
{
    struct arena arena = {0};
    const char *title = value_text(value_get(repro->finding, "title"));
    for (size_t i = 0; i < repro->count && i < STEPS_PRINTED; i++)
        console_line(console, STYLE_PLAIN, "%3zu. %s", i + 1, step_text_in(&arena, repro, i));
    if (repro->count > STEPS_PRINTED)
        console_line(console, STYLE_DIM, "     …and %zu more", repro->count - STEPS_PRINTED);
    console_line(console, STYLE_RED, "     Then: %s (%s)", title ? title : "the fault",
                 repro->fingerprint);
    arena_free(&arena);
}
