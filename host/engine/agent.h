/* One agent's state, and the table through which its output leaves the engine. */
#pragma once

#include "base/hash.h"
#include "engine/thread_context.h"

enum { CLOSE_NORMAL = 1000, CLOSE_NO_CODE = 1005, CLOSE_ABNORMAL = 1006, CLOSE_TOO_BIG = 1009 };

struct agent;

/* Output for which the table has no function is discarded, as it is in a replay. */
struct agent_io {
    void (*send)(struct agent *agent, const void *data, size_t size, bool binary);
    void (*websocket_ping)(struct agent *agent, int64_t id);
    void (*close)(struct agent *agent, uint16_t code);
    void (*playing)(struct agent *agent);
    /* These three return false if the adapter's request is invalid. */
    bool (*connect)(struct agent *agent, const st_handshake *handshake, struct error *error);
    bool (*http)(struct agent *agent, const st_request *request, struct error *error);
    bool (*timer)(struct agent *agent, int64_t delay_us, int64_t id, struct error *error);
    void (*tell_group)(struct agent *agent, const char *key, const char *json);
    void (*rejected)(struct agent *agent, const char *why);
};

#define AGENT_OUTPUT(agent, name, ...)                                                             \
    ((agent)->io->name ? (agent)->io->name(__VA_ARGS__) : (void)0)
#define AGENT_REQUEST(agent, name, ...) (!(agent)->io->name || (agent)->io->name(__VA_ARGS__))

struct agent {
    struct thread_context *thread;
    const struct agent_io *io;
    uint32_t index; /* among the agents of its thread */
    char *slots;
    st_view view;
    st_message *current_message; /* the message that the adapter is reading */
    bool closing;                /* by our own choice: nothing more is judged */
    bool has_played, leaving, preparing, expects_close;
    enum { STAYS_OUT, RESUMES, STARTS_AFRESH } return_plan; /* for when this connection ends */
    int64_t return_delay_us;
    const st_value *encoding;          /* the value that the adapter is turning into frames */
    struct trace *trace;               /* NULL unless this agent is traced */
    struct misbehaviour *misbehaviour; /* to apply to the next message sent */
    const st_action *misbehaving_action;
    struct misbehaviour in_login; /* to apply to one message of the next login */
    uint32_t login_messages;
    bool holds_output;     /* `io` is to hold frames back, so that a message can go in between */
    bool interrupts_login; /* that message is being sent */
    bool provokes;         /* its next connection is part of a misbehaviour too */
    bool in_query;         /* st_random() then draws from `query_random` */
    bool got_whole_list;   /* of players, since the last sample */
    int64_t slowed_until_us;
    const st_action *last_action;
    uint32_t discoveries; /* new coverage that this agent reached */
    struct recent_messages recent;
    struct random random, query_random;
    struct buffer player_id, room, players;
    struct buffer pings, owed; /* pings and actions that are not yet answered */
    int64_t last_ping_id, silent_since_us;
    int64_t last_received_us;
    int64_t lost_us;       /* when its connection ended, if that is told only later; or 0 */
    uint32_t delivered;    /* messages from the latest frame */
    const char *last_call; /* in an episode: the latest HTTP call, as "POST /login" */
    struct map cooldowns;
};

/* `io` may be NULL. */
void agent_init(struct agent *agent, struct thread_context *thread, const struct agent_io *io,
                uint32_t id);

/* Loads the agent into the CPU cache at once, which is faster than line by line. */
void agent_prefetch(const struct agent *agent);

static inline const st_plugin *game_of(const struct agent *agent)
{
    return &agent->thread->session->setup.adapter->is;
}

static inline void agent_set_phase(struct agent *agent, uint32_t phase)
{
    agent->thread->tally.count.in_phase[agent->view.phase]--;
    agent->thread->tally.count.in_phase[agent->view.phase = phase]++;
}

static inline bool agent_is_playing(const struct agent *agent)
{
    return agent->view.phase == ST_PLAYING && !agent->closing;
}

static inline bool agent_is_behind(const struct agent *agent)
{
    return thread_catching_up(agent->thread) || agent->thread->now_us < agent->slowed_until_us;
}

static inline bool agent_may_lose_messages(const struct agent *agent)
{
    return agent->thread->session->setup.is_lossy;
}
