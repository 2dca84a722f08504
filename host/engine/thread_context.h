/* What the dispatcher keeps for one thread: its clock, its scratch memory and its counts. */
#pragma once

#include "engine/coverage.h"
#include "engine/payloads.h"
#include "engine/session_state.h"

/* A stall this long can make a server drop us, and its closes are then not held against it. */
enum { LONG_STALL_US = 1000000 };

enum { FRAMES_REMEMBERED = 256 };

/* Events that are waiting to be recorded. */
struct batch {
    struct buffer events;
    int64_t time_us;
    struct earlier_frame {
        uint32_t offset, size;
    } frames[FRAMES_REMEMBERED];
};

struct thread_context {
    uint32_t number; /* 0 for the serial one */
    struct session *session;
    struct guard *guard;
    int64_t now_us;
    int64_t catching_up_until_us, excusing_closes_until_us;
    int64_t calm_from_us, calm_until_us; /* the last spell before the latest trouble of our own */
    int depth;                           /* of nested calls into plugins */
    struct arena scratch;
    struct buffer json;
    void *slots[PLUGIN_LIMIT];
    struct payloads payloads;
    struct batch batch;
    struct coverage coverage;
    struct tally tally;
};

struct thread_context *thread_context_new(struct session *session);
/* Called on the thread that will use the thread, before its first event. */
void thread_context_claim(struct thread_context *thread);
void thread_context_free(struct thread_context *thread);
/* Brings the tally up to date with the meter of this thread. */
void thread_read_meter(struct thread_context *thread);
/* The host did not run for `length_us`, up to now. */
void thread_stalled(struct thread_context *thread, int64_t length_us);
/* It has had unread input for `busy_us`, of which the last `new_us` are not yet counted. */
void thread_behind(struct thread_context *thread, int64_t new_us, int64_t busy_us);

static inline int64_t thread_awake_us(const struct thread_context *thread)
{
    return thread->now_us - thread->tally.stalled_us - thread->tally.behind_us;
}

static inline bool thread_catching_up(const struct thread_context *thread)
{
    return thread->now_us < thread->catching_up_until_us;
}

/* Scratch memory lasts until the outermost of these pairs ends. */
static inline void scratch_hold(struct thread_context *thread)
{
    thread->depth++;
}

static inline void scratch_release(struct thread_context *thread)
{
    if (--thread->depth == 0 && thread->scratch.chunks)
        arena_reset(&thread->scratch);
}
