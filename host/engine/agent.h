/*
 * One agent, as the plugins see it. Everything that can change it comes in through the functions
 * below, at its thread's time, and everything that it does goes out through `agent_io`.
 */
#pragma once

#include "base/hash.h"
#include "engine/session.h"

enum { CLOSE_NORMAL = 1000, CLOSE_ABNORMAL = 1006, CLOSE_TOO_BIG = 1009 };

struct agent;

struct agent_io {
    void (*send)(struct agent *agent, const void *data, size_t size, bool binary);
    void (*websocket_ping)(struct agent *agent, int64_t id);
    void (*close)(struct agent *agent, uint16_t code);
    void (*playing)(struct agent *agent);
    /* These fail on what the adapter got wrong. */
    bool (*connect)(struct agent *agent, const st_handshake *handshake, struct error *error);
    bool (*http)(struct agent *agent, const st_request *request, struct error *error);
    bool (*timer)(struct agent *agent, int64_t delay_us, int64_t id, struct error *error);
    void (*tell_group)(struct agent *agent, const char *key, const char *json);
    /* For a tree's chaos node. `action` may be NULL. False if it could not be done now. */
    bool (*misbehave)(struct agent *agent, struct misbehaviour misbehaviour, bool variant_is_chosen,
                      const st_action *action, const st_value *params);
    void (*rejected)(struct agent *agent, const char *why);
};

extern const struct agent_io null_io;

struct agent {
    struct thread_context *thread;
    const struct agent_io *io;
    char *slots;
    st_view view;
    st_message *current_message; /* the message that the adapter is reading */
    bool closing;                /* by our own choice: nothing more is judged */
    bool has_played, leaving, preparing, expects_close;
    enum { STAYS_OUT, RESUMES, STARTS_AFRESH } return_plan; /* once this connection has ended */
    int64_t return_delay_us;
    const st_value *encoding;          /* the value that the adapter is turning into frames */
    struct trace *trace;               /* NULL unless it is the one traced */
    struct misbehaviour *misbehaviour; /* that the next message sent suffers */
    bool provokes;                     /* its next connection is part of a misbehaviour too */
    bool asked; /* the adapter is answering a question, and so draws from `query_random` */
    int64_t slowed_until_us;
    const st_action *last_action;
    uint32_t discoveries; /* things that it was the first on its thread to reach */
    struct recent_messages recent;
    struct random random, query_random;
    struct buffer player_id, room, players;
    struct buffer pings, owed; /* pings and actions that are not yet answered */
    int64_t last_ping_id, silent_since_us;
    struct map cooldowns;
};

void agent_init(struct agent *agent, struct thread_context *thread, const struct agent_io *io,
                uint32_t id);
void agent_free(struct agent *agent);

/* Among thousands, an agent is out of the cache. Its memory comes faster all at once. */
void agent_prefetch(const struct agent *agent);

/* Before each connection. The agent asks for it through `io` when it is ready. */
void agent_prepare(struct agent *agent);
void agent_opened(struct agent *agent);
/* Its two halves, between which chaos may act. */
void agent_open(struct agent *agent);
void agent_greet(struct agent *agent);
/* `headers` is a packed list of names and values in turn, and `data` is followed by a NUL. */
void agent_response(struct agent *agent, int64_t id, uint32_t status, const char *headers,
                    const char *data, size_t size);
void agent_timer(struct agent *agent, int64_t id);
void agent_group_value(struct agent *agent, const char *key, const char *json);
/* `data` is followed by a NUL. */
void agent_frame(struct agent *agent, const char *data, size_t size, bool binary);
/* The start of a message that is past the size limit. The agent then closes. */
void agent_oversized(struct agent *agent, const char *start, size_t size, bool binary,
                     size_t limit);
void agent_pong(struct agent *agent, int64_t id, bool by_websocket_ping);
void agent_error(struct agent *agent, uint32_t kind, const char *code, const char *text);
/* Closes by our own choice, with no goodbye. */
void agent_hang_up(struct agent *agent, uint16_t code);
void agent_leave(struct agent *agent);
/* The caller is ending the connection by our own choice. */
void agent_abandon(struct agent *agent);
void agent_closed(struct agent *agent, uint16_t code, const char *reason);
/* Until then, its view and its timings are not judged. */
void agent_slow_down(struct agent *agent, int64_t until_us);
/* The caller is ending the connection, if there is one, and the agent is to start afresh or resume.
 */
void agent_bring_back(struct agent *agent, int64_t delay_us, bool resume, bool provokes);

void agent_tick(struct agent *agent);
void agent_ping(struct agent *agent);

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

/* Questions for the adapter. Hold the thread for as long as an answer is used. */
bool agent_is_offered(struct agent *agent, const st_action *action);
const st_value *agent_choices(struct agent *agent, const st_param *param);
const st_value *agent_state(struct agent *agent);
/* NULL if the adapter does not say. */
const char *agent_waiting_for(struct agent *agent);
const st_value *agent_fact(struct agent *agent, const char *name);

void agent_act(struct agent *agent, const st_action *action, const st_value *params);
/* The part of a misbehaviour that is in what is sent. `action` may be NULL. */
void agent_misbehave(struct agent *agent, struct misbehaviour misbehaviour, const st_action *action,
                     const st_value *params);

/* For the host's table. */
void agent_await_answer(struct agent *agent, const st_action *action);
/* `action_name` may be NULL, for the oldest. */
void agent_answered(struct agent *agent, const char *action_name);
void agent_come_back(struct agent *agent, int64_t delay_us, bool resume);
void agent_deliver(struct agent *agent, st_message *message);
void agent_send(struct agent *agent, const char *data, size_t size, const st_value *value,
                uint32_t flags);
