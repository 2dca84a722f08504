#include "run/episode.h"

#include "base/clock.h"
#include "engine/signals.h"
#include "run/shard.h"

#include <stdlib.h>

enum {
    FINDINGS_KEPT_PER_GROUP = 1,
    SERVER_POLL_US = 8 * US_PER_MS,
    DYING_US = 25 * US_PER_MS, /* from a close that crashes a server to its exit */
};

struct episode_runner {
    struct swarm_setup model;
    struct session_setup session_setup;
    struct secrets *secrets;
    struct endpoint endpoint;
    struct net_loop *loop;
    /* The rest is for the episode under way. */
    struct episode *episode;
    struct control control;
    struct shard shard;
    struct buffer samples;
    int64_t next_check_us, next_poll_us;
    bool awaits_samples, is_ending, lost_an_agent;
};

struct episode_runner *episode_runner_new(const struct swarm_setup *model, struct error *error)
{
    struct episode_runner *runner = must_zalloc(1, sizeof *runner);
    runner->model = *model;
    runner->session_setup = model->session->setup;
    runner->secrets = runner->session_setup.secrets;
    runner->endpoint = *model->endpoint;
    runner->model.endpoint = &runner->endpoint;
    runner->model.threads = runner->model.own_thread_count = 1;
    runner->model.duration_us = ST_SECONDS(1LL << 30);
    if ((runner->loop = shard_loop_new(&runner->model, error)))
        return runner;
    free(runner);
    return NULL;
}

void episode_runner_free(struct episode_runner *runner)
{
    if (!runner)
        return;
    net_loop_free(runner->loop);
    buffer_free(&runner->samples);
    free(runner);
}

static void poll_server(struct episode_runner *runner)
{
    struct control *control = &runner->control;
    struct episode *episode = runner->episode;
    if (!episode->server || server_poll(episode->server, control->setup.session, episode->now_us,
                                        control->playing, false) == SERVER_UP)
        return;
    control->server_is_down = episode->server_died = true;
    control->server_deaths = 1;
}

/* The last thing that an episode does is one more cross-agent check. */
static void after_beat(struct shard *shard)
{
    struct episode_runner *runner = CONTAINER_OF(shard, struct episode_runner, shard);
    struct episode *episode = runner->episode;
    struct session *session = shard->thread->session;
    int64_t now_us = episode->now_us = shard->thread->now_us,
            finished_us = episode->replay.finished_us;
    if (now_us >= runner->next_poll_us || runner->is_ending) {
        runner->next_poll_us = now_us + SERVER_POLL_US;
        poll_server(runner);
    }
    session_take_signals(session, now_us);
    if (runner->awaits_samples) {
        if (shard->sample_taken != runner->control.sample_wanted)
            return;
        session_check(session, now_us, &runner->samples, 1);
        runner->awaits_samples = false;
        runner->control.leave = runner->is_ending;
        for (uint32_t i = 0; runner->is_ending && i < shard->dialled; i++)
            runner->lost_an_agent |= shard->players[i].lost != NULL;
        return;
    }
    runner->is_ending =
        episode->should_stop(episode) || episode->server_died || episode->history.is_silent ||
        session_failure(session) ||
        (finished_us && now_us - finished_us > episode->repro->wait_us) ||
        (!runner->control.peak && shard->awake_us > runner->model.connect_timeout_us + ST_MS(100));
    if (runner->is_ending || now_us >= runner->next_check_us) {
        runner->next_check_us += episode->repro->check_interval_us;
        runner->awaits_samples = true;
        runner->control.sample_wanted++;
    }
}

/* The closes that end a paced episode are not among its steps, so a death from them is no finding.
 */
static void watch_server_afterwards(struct episode_runner *runner)
{
    struct episode *episode = runner->episode;
    if (!episode->server || episode->server_died)
        return;
    if (episode->repro->settle_us)
        clock_sleep_us(DYING_US);
    if (!episode->repro->settle_us || runner->lost_an_agent)
        poll_server(runner);
    else
        episode->died_afterwards = server_poll(episode->server, NULL, 0, 0, false) != SERVER_UP;
}

static void note_trouble(const struct shard *shard, struct episode *episode)
{
    const struct tally_counts *count = &shard->thread->tally.count;
    const struct error *notes[] = {&shard->notes.first_failure, &shard->notes.stuck_at,
                                   &shard->notes.shortage};
    const char *failure = session_failure(shard->thread->session);
    struct error *trouble = &episode->trouble;
    episode->plugin_failed = failure != NULL;
    if (failure)
        error_set(trouble, "%s", failure);
    /* Paced steps may rightly be refused, even in the login. */
    const struct repro *repro = episode->repro;
    bool needs_no_login = repro->count && (!step_only_joins(repro->steps) ||
                                           step_is_in_login(&repro->steps[repro->count - 1]));
    bool all_played = repro->settle_us
                          ? count->played || ((count->opened || count->http_calls) &&
                                              needs_no_login && !*shard->notes.shortage.text)
                          : count->played && count->played == count->dialled;
    for (size_t i = 0; !*trouble->text && !all_played && i < COUNT_OF(notes); i++)
        if (*notes[i]->text)
            error_set(trouble, "an agent never got to play: %s", notes[i]->text);
    if (!*trouble->text && !episode->server_died && !episode->history.is_silent &&
        (!episode->replay.finished_us || (!count->played && !all_played)))
        error_set(trouble, "it ended before its steps did");
    secrets_mask(shard->thread->session->setup.secrets, trouble->text, strlen(trouble->text));
}

void episode_play(struct episode_runner *runner, struct episode *episode)
{
    const struct repro *repro = episode->repro;
    struct session_setup *setup = &runner->session_setup;
    episode->replay = (struct step_replay){.steps = repro->steps,
                                           .count = repro->count,
                                           .was_skipped = episode->was_skipped,
                                           .settle_us = repro->settle_us};
    setup->secrets = episode->secrets = secrets_new();
    secrets_add_all(episode->secrets, runner->secrets);
    setup->findings = episode->findings = findings_new(setup->secrets, FINDINGS_KEPT_PER_GROUP);
    setup->group_size = repro->group_size ? (uint32_t)repro->group_size : setup->group_size;
    setup->episode = repro->settle_us ? episode->number + 1 : 0;
    setup->agent_count = repro_agent_count(repro, setup->group_size);
    setup->seed = (uint64_t)repro->seed;
    setup->check_interval_us = runner->next_check_us = repro->check_interval_us;
    struct session *session = runner->model.session = session_new(setup);
    session->history = &episode->history;
    runner->model.tick_us = repro->tick_us;
    runner->model.ping_interval_us = repro->ping_interval_us;
    runner->model.policy = (struct policy_setup){.steps = &episode->replay};
    if (episode->server)
        runner->endpoint = *server_endpoint(episode->server);
    runner->episode = episode;
    runner->next_poll_us = 0;
    runner->lost_an_agent = runner->is_ending = false;
    runner->control = (struct control){.setup = runner->model, .began_us = clock_steady_us()};
    runner->shard = (struct shard){.control = &runner->control,
                                   .loop = runner->loop,
                                   .samples = &runner->samples,
                                   .dialled = setup->agent_count,
                                   .after_beat = after_beat};
    session_start(session, clock_epoch_ms());
    shard_init(&runner->shard);
    shard_run(&runner->shard);
    net_loop_poll(runner->loop);
    episode->now_us = runner->shard.thread->now_us;
    watch_server_afterwards(runner);
    session_end(session, episode->now_us);
    note_trouble(&runner->shard, episode);
    if (episode->totals) {
        tally_merge(&episode->totals->tally, &runner->shard.thread->tally);
        tally_merge(&episode->totals->tally, &session->serial->tally);
        coverage_merge(&episode->totals->coverage, &runner->shard.thread->coverage);
    }
    shard_free(&runner->shard);
    session_free(session);
}

void episode_free(struct episode *episode)
{
    findings_free(episode->findings);
    secrets_free(episode->secrets);
    arena_free(&episode->history.arena);
}
