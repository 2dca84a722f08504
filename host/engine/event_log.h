/* Events as data, and their encoding in a recording. */
#pragma once

#include "engine/thread_context.h"

/* These numbers are in recordings, so the list grows only at its end. */
enum event_kind {
    EVENT_PREPARE = 1,
    EVENT_OPEN,
    EVENT_GREET,
    EVENT_FRAME,     /* data; `flags` is 1 for binary */
    EVENT_OVERSIZED, /* the same, and the limit in `number` */
    EVENT_PONG,      /* number */
    EVENT_ERROR,     /* `flags` is its kind, `text` its code, and `data` its text */
    EVENT_HANG_UP,   /* number */
    EVENT_LEAVE,
    EVENT_ABANDON,
    EVENT_CLOSED, /* number, text */
    EVENT_TICK,
    EVENT_PING,
    EVENT_ACT,        /* `text` is the action, and `data` its parameters */
    EVENT_MISBEHAVE,  /* as EVENT_ACT; `flags` and `number` say how, and a path ends `text` */
    EVENT_RESPONSE,   /* `number` is its id, `flags` its status, and `text` its headers */
    EVENT_TIMER,      /* number */
    EVENT_GROUP,      /* `text` is the key, and `data` the value */
    EVENT_SLOW_DOWN,  /* number; `flags` is 1 if the connection has just been lost */
    EVENT_BRING_BACK, /* `number` is the delay; flags */
    EVENT_COME_BACK,  /* number */
    EVENT_SAMPLE,
    EVENT_STALLED,    /* of a thread: number */
    EVENT_BEHIND,     /* of a thread: number, flags */
    EVENT_CHECK,      /* of the swarm */
    EVENT_SERVER,     /* of the swarm: `flags` is its kind, `text` a line, and `data` JSON */
    EVENT_START,      /* of the swarm: `number` is the wall clock, in milliseconds */
    EVENT_OVERLOADED, /* of the swarm: this machine has been so for the last `number` microseconds
                       */
    EVENT_KINDS,
};

enum { BACK_RESUMING = 1, BACK_PROVOKING = 2 };

/* `text` and `data` are each followed by a NUL. */
struct event {
    enum event_kind kind;
    uint32_t agent;
    int64_t time_us, number;
    uint64_t flags;
    const char *text, *data;
    size_t text_size, size; /* `text_size` may be left 0 for text with no NUL in it */
};

/* Takes a thread's events away, in batches. Thread-safe. */
struct recorder {
    void (*take)(struct recorder *recorder, uint32_t thread, const struct buffer *events);
    /* Writes the end, and frees it. False if the recording is not whole. */
    bool (*close)(struct recorder *recorder, const char *end_json, struct error *error);
};

/* Adds the event to the thread's batch, if the run is recorded. */
void event_record(struct thread_context *thread, struct event event);
void event_flush(struct thread_context *thread);
/* Reads the event at `*at` of a batch, given the one before it. False if it is damaged. */
bool event_read(const char *batch, size_t size, size_t *at, struct event *event);
