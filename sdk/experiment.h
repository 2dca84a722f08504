/*
 * For detectors that check a hunt's experiments, through the on_experiment hook. Since ABI 1.1.
 *
 * The hook gets each episode once it is over:
 * - With `is_honest`, nobody misbehaved. Learn from it with st_learn().
 * - With no `control`, report whatever may be a fault.
 * - The hunt then plays the control, and calls the hook again with both. Report only if the
 *   control confirms the fault. A finding that the control also has on its own is dropped.
 */
#ifndef SWARMTEST_EXPERIMENT_H
#define SWARMTEST_EXPERIMENT_H

#include "detector.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { ST_NOBODY = -1 };

/* One scalar in a message, or one key that is an id. */
typedef struct st_field {
    /* The message's type and the path, with "*" for a place in a list: "state players.*.hp". */
    const char *subject;
    const char *list_subject; /* the same with "*" for every index, even in a fixed tuple */
    const char *path;         /* exact, as "players.2.hp" */
    const st_value *value;
    int32_t player; /* the agent whose id or name the value is or contains, or ST_NOBODY */
    int32_t owner;  /* the first agent that the enclosing record names, or ST_NOBODY */
    int32_t author; /* the only agent that sent the text in its login, as with a nickname; or
                       ST_NOBODY */
} st_field;

enum {
    ST_EVENT_SENT,
    ST_EVENT_RECEIVED,
    ST_EVENT_CLOSED,  /* `value` is the close code, and `flags` holds ST_CLOSE_* */
    ST_EVENT_SILENCE, /* the server left the agent's ping unanswered for a long time */
    ST_EVENT_MEMORY,  /* `value` is the server's memory in bytes */
};

/* Flags of a message, beside ST_MESSAGE_*. */
enum {
    ST_EVENT_PERIODIC = 1 << 16, /* its type also comes while nobody acts */
    ST_EVENT_IN_LOGIN = 1 << 17,
};

typedef struct st_event {
    uint32_t struct_size;
    uint32_t kind;
    uint32_t agent;
    uint32_t flags;
    uint64_t step; /* the index of the latest step before it */
    int64_t time_us;
    const char *type; /* of a message; "" if it has none */
    const st_value *value;
    const st_field *const *fields;
    uint64_t field_count;
} st_event;

enum {
    ST_STEP_JOINS,
    ST_STEP_ACTS,
    ST_STEP_SENDS,  /* a message that is not one of the adapter's actions */
    ST_STEP_LEAVES, /* by a goodbye, or by an action that leaves */
    ST_STEP_DROPS,
    ST_STEP_RECONNECTS,
    ST_STEP_STOPS_READING,
};

enum {
    ST_STEP_IS_CHANGE = 1, /* the control differs here */
    ST_STEP_TOGETHER = 2,  /* in the same instant as the step before */
    ST_STEP_IS_TRY = 4,    /* part of a round in which every player tries every action */
    ST_STEP_MISBEHAVES = 8,
    ST_STEP_REFUSED = 16,
    ST_STEP_HAD_EFFECT = 32, /* somebody got a message that is neither periodic nor a refusal */
};

typedef struct st_step {
    uint32_t struct_size;
    uint32_t kind;
    uint32_t agent;
    uint32_t flags;
    int64_t time_us;
    const char *text;   /* in words, as "agent-1 does move with x 3" */
    const char *action; /* "" if it has none */
    const st_value *params;
    const char *how;       /* how a field was mutated, as "negative"; otherwise "" */
    const st_value *value; /* what that field then held */
    /* The events of its instant, up to the next step. */
    uint64_t first_event, end_event;
    const st_view *const *views; /* of each agent, just before the next step */
} st_step;

typedef struct st_history {
    uint32_t struct_size;
    uint32_t agent_count;
    const st_step *const *steps;
    uint64_t step_count;
    const st_event *const *events;
    uint64_t event_count;
    int64_t end_us;
} st_history;

struct st_experiment {
    uint32_t struct_size;
    uint32_t is_honest;
    const st_history *history;
    const st_history *control; /* or NULL */
};

/* Adds one observation to a belief. A single one that does not hold refutes it for good. */
static inline void st_learn(st_ctx *ctx, const char *belief, const char *subject, bool holds)
{
    ctx->host->learn(ctx, belief, subject, holds);
}

/* Returns how many observations support a belief, or 0 if it is refuted or unknown. */
static inline uint64_t st_believes(st_ctx *ctx, const char *belief, const char *subject)
{
    return ctx->host->believes(ctx, belief, subject);
}

/* Metadata for a finding, by which the report marks the offending value. `field` may be NULL. */
static inline const st_value *st_point_at(st_ctx *ctx, uint64_t event, const st_field *field)
{
    return ST_FIELDS(ctx, {"event", st_int(ctx, (int64_t)event)},
                     {"path", field ? st_text(ctx, field->path) : NULL},
                     {"value", field ? field->value : NULL});
}

/* Whether it is a message from the server other than a refusal. */
static inline bool st_is_news(const st_event *event)
{
    return event->kind == ST_EVENT_RECEIVED && !(event->flags & ST_MESSAGE_REFUSAL);
}

/* The same, and not periodic either. */
static inline bool st_is_effect(const st_event *event)
{
    return st_is_news(event) && !(event->flags & ST_EVENT_PERIODIC);
}

static inline bool st_succeeded(const st_step *step)
{
    return (step->flags & (ST_STEP_REFUSED | ST_STEP_HAD_EFFECT)) == ST_STEP_HAD_EFFECT;
}

/* The type of the message that a step sent, or else its action's name. It makes a good `kind`,
 * since several actions may send one type. */
static inline const char *st_sent_type(const st_history *history, const st_step *step)
{
    for (uint64_t i = step->first_event; *step->action && i < step->end_event; i++) {
        const st_event *event = history->events[i];
        if (event->kind == ST_EVENT_SENT && event->agent == step->agent && *event->type &&
            !(event->flags & ST_MESSAGE_HEARTBEAT))
            return event->type;
    }
    return step->action;
}

/* Returns an agent's latest step up to index `step` that changed where it is, or NULL. */
static inline const st_step *st_last_move(const st_history *history, uint64_t step, uint32_t agent)
{
    const st_step *last = NULL;
    for (uint64_t i = 0; i <= step && i < history->step_count; i++) {
        const st_step *own = history->steps[i];
        bool was_out = last && last->kind == ST_STEP_LEAVES;
        if (own->agent == agent && (own->kind != ST_STEP_ACTS || was_out) &&
            (own->kind == ST_STEP_JOINS || !(own->flags & ST_STEP_REFUSED)))
            last = own;
    }
    return last;
}

/* Whether the agent is in the game after step number `step`, and has done nothing to leave it. */
static inline bool st_is_present(const st_history *history, uint64_t step, uint32_t agent)
{
    const st_step *move = st_last_move(history, step, agent);
    return move && (move->kind == ST_STEP_JOINS || move->kind == ST_STEP_RECONNECTS) &&
           history->steps[step]->views[agent]->phase == ST_PLAYING;
}

/* By the rooms that the adapter names, or else by the agents' groups. */
static inline bool st_are_roommates(const st_ctx *ctx, const st_step *step, uint32_t a, uint32_t b)
{
    const char *first = step->views[a]->room, *second = step->views[b]->room;
    return *first && *second ? strcmp(first, second) == 0
                             : a / ctx->run->group_size == b / ctx->run->group_size;
}

/* How many fields of a message, under one `list_subject` or with NULL under any, name a player. */
static inline uint32_t st_times_named(const st_event *event, const char *list_subject,
                                      uint32_t player)
{
    uint32_t count = 0;
    for (uint64_t i = 0; i < event->field_count; i++)
        count += event->fields[i]->player == (int32_t)player &&
                 (!list_subject || strcmp(event->fields[i]->list_subject, list_subject) == 0);
    return count;
}

static inline bool st_is_same(st_ctx *ctx, const st_value *a, const st_value *b)
{
    if (st_type_of(ctx, a) != st_type_of(ctx, b) || st_size_of(ctx, a) != st_size_of(ctx, b))
        return false;
    if (st_type_of(ctx, a) == ST_TEXT)
        return strcmp(st_as_text(ctx, a), st_as_text(ctx, b)) == 0;
    for (uint64_t i = 0; i < st_size_of(ctx, a); i++)
        if (!st_is_same(ctx, st_at(ctx, a, i), st_at(ctx, b, i)))
            return false;
    return st_as_number(ctx, a, 0) == st_as_number(ctx, b, 0) &&
           st_as_bool(ctx, a) == st_as_bool(ctx, b);
}

/* Returns what a message holds in the same place as `like`, for the same owner; or NULL. */
static inline const st_value *st_value_like(const st_event *event, const st_field *like)
{
    for (uint64_t i = 0; event && i < event->field_count; i++)
        if (event->fields[i]->owner == like->owner &&
            strcmp(event->fields[i]->subject, like->subject) == 0)
            return event->fields[i]->value;
    return NULL;
}

/* Returns what an agent was last told there before a step, or NULL. */
static inline const st_value *st_earlier_value(const st_history *history, const st_step *step,
                                               uint32_t agent, const st_field *like)
{
    const st_value *value = NULL;
    for (uint64_t i = step->first_event; !value && i-- > 0;)
        if (history->events[i]->agent == agent && st_is_news(history->events[i]))
            value = st_value_like(history->events[i], like);
    return value;
}

/* The last step of a field's path: a key, or an index. */
static inline const char *st_key_of(const st_field *field)
{
    const char *dot = strrchr(field->path, '.');
    return dot ? dot + 1 : field->path;
}

/* Returns the first field of a message that holds `value`, or NULL. */
static inline const st_field *st_field_with(st_ctx *ctx, const st_event *event,
                                            const st_value *value)
{
    for (uint64_t i = 0; i < event->field_count; i++)
        if (st_is_same(ctx, event->fields[i]->value, value))
            return event->fields[i];
    return NULL;
}

#ifdef __cplusplus
}
#endif
#endif
