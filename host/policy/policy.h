/* A policy decides what the agents of one thread do next. */
#pragma once

#include "engine/agent.h"

enum presence {
    PRESENCE_ACTIVE,  /* connected, or on its way in */
    PRESENCE_RESTING, /* it was told to leave, and stays out until it is told to join */
    PRESENCE_GONE,    /* its connection was lost, or it is out for good */
};

/* What a policy may ask of the run that owns the connections. */
struct agent_control {
    void (*join)(struct agent *agent);
    void (*leave)(struct agent *agent);
    /* `params` is whole, and `action` may be NULL for a misbehaviour that needs none. */
    void (*misbehave)(struct agent *agent, struct misbehaviour misbehaviour,
                      const st_action *action, const st_value *params);
    enum presence (*presence)(const struct agent *agent);
    /* Whether it is connecting or closing, or the server has yet to read what it sent. */
    bool (*is_busy)(struct agent *agent);
    /* Makes it busy until the server has answered one more ping. */
    void (*probe)(struct agent *agent);
};

/* Chooses the policies: a list of steps, or else trees and chaos. */
struct policy_setup {
    struct step_replay *steps;
    const struct tree_pool *pool;
    uint32_t chaos; /* a bit for each misbehaviour */
    double chaos_share;
};

enum { MOST_POLICIES = 4 };

/* The policies of one thread. The run fills in the fields up to `control`. */
struct policies {
    struct policy_setup setup;
    int64_t duration_us, tick_us, connect_timeout_us;
    struct thread_context *thread;
    struct agent **agents;
    uint32_t agent_count;
    const struct agent_control *control;
    struct chaos *chaos; /* for the chaos nodes of trees */
    void *states[MOST_POLICIES];
};

/* Every hook but `create` may be NULL. */
struct policy {
    /* Returns the state that the other hooks get, or NULL if the setup does not ask for it. */
    void *(*create)(struct policies *policies);
    void (*opened)(void *state, struct agent *agent); /* before the login */
    void (*held)(void *state, struct agent *agent);   /* its login waits under `holds_output` */
    void (*playing)(void *state, struct agent *agent);
    /* Returns true if it used the tick, which later policies then do not get. */
    bool (*tick)(void *state, struct agent *agent);
    void (*beat)(void *state); /* every few milliseconds */
    void (*end)(void *state);  /* before the agents leave */
    void (*free)(void *state);
};

/* An agent has a random stream for each purpose, so that timing does not disturb its choices. */
enum { TREE_STREAM = 1, PHASE_STREAM, CHAOS_STREAM, LAG_STREAM };

static inline struct random agent_stream(const struct agent *agent, uint64_t stream)
{
    return random_stream(agent->thread->session->setup.seed, stream << 32 | agent->view.agent);
}
