/* An episode plays a list of steps with fresh agents, on the calling thread. */
#pragma once

#include "engine/history.h"
#include "policy/steps.h"
#include "report/outcome.h"
#include "run/setup.h"

/* The caller sets the fields up to `user`, and episode_play() fills in the rest. */
struct episode {
    const struct repro *repro;
    struct server *server;   /* one that is up; or NULL to play the runner's own URL */
    struct observed *totals; /* NULL, or gets its counts added */
    uint64_t number;         /* of a paced one: how many the server has had before */
    bool *was_skipped;       /* NULL, or gets a flag for each step */
    /* Called every few milliseconds. True ends the episode before `repro->wait_us` is over. */
    bool (*should_stop)(const struct episode *episode);
    void *user;

    struct step_replay replay;
    struct history history;
    struct findings *findings;
    int64_t now_us; /* since it began */
    bool server_died, plugin_failed;
    bool died_afterwards; /* the server, when a paced episode was over and its agents left */

    struct secrets *secrets; /* the runner's, and those that this episode learned */
    struct error trouble;    /* why the steps could not be played properly; or empty */
};

/*
 * A runner plays one episode at a time; for several at once, give each thread its own. Make them
 * all before any connects. It copies `model` and its session's setup, and borrows what they point
 * to.
 */
struct episode_runner *episode_runner_new(const struct swarm_setup *model, struct error *error);
void episode_runner_free(struct episode_runner *runner);

void episode_play(struct episode_runner *runner, struct episode *episode);
void episode_free(struct episode *episode);

/* Whether the server died, or stopped answering. */
static inline bool episode_broke_server(const struct episode *episode)
{
    return episode->server_died || episode->history.is_silent;
}
