/* The latest signals and tool calls, and the loops among them. */
#pragma once

#include <introspect.h>

enum { TURNS_KEPT = 8192, SLOTS = 32768, NAME_BYTES = 64, QUOTE_BYTES = 144 };
enum { MOST_LOOPS = 128, TURNS_QUOTED = 6, TURNS_MARKED = 40 };

/* A signal or a tool call. Turns are numbered from 1, and 0 is none. */
struct turn {
    uint64_t number, parent, id;
    uint64_t agent, text; /* hashes; `text` is 0 if the turn has no words */
    uint64_t progress;    /* how many tool calls had done something new by then */
    double tokens;        /* spent in the run by then */
    uint64_t first;       /* the turn that this one repeats, or else itself */
    uint32_t times;       /* that the text has been said, with this one */
    uint32_t repeats_in_a_row;
    bool is_inferred;
    struct loop *loop; /* or NULL */
    st_place place;
    char name[NAME_BYTES], quote[QUOTE_BYTES];
};

enum loop_kind {
    LOOP_OF_CALLS,
    LOOP_OF_HANDOFFS,
    LOOP_OF_BLANKS,
    LOOP_OF_ONE_SIDE,
    LOOP_OF_ALL,
    LOOP_OF_DISSENT
};

struct loop {
    enum loop_kind kind;
    char name[NAME_BYTES];
    char other[3 * NAME_BYTES]; /* the tool, or the other agents */
    uint32_t times, count;
    bool is_inferred; /* a reader guessed what some of its turns answer */
    uint64_t first, last, marked[TURNS_MARKED];
    double tokens_at_first, tokens_at_last;
    struct turn quoted[TURNS_QUOTED];
};

struct turns {
    struct turn kept[TURNS_KEPT];
    uint64_t count, signals, tool_calls, worded, progress;
    double tokens;
    uint64_t of_signal[TURNS_KEPT], by_id[SLOTS];
    struct known_call {
        uint64_t key, turns[2];
        double tokens_at_first;
        struct loop *loop;
    } calls[SLOTS];
    struct handoff {
        uint64_t key, turn;
    } handoffs[TURNS_QUOTED]; /* with nothing between them, latest first */
    uint64_t handoffs_progress;
    struct loop loops[MOST_LOOPS];
    uint32_t loop_count;
};

uint64_t hash_of(uint64_t seed, const char *text);
/* Copies as much as fits without splitting a character, on one line. */
void copy_cut(char *to, size_t room, const char *text);
struct turn *turn_add(struct turns *turns, const char *agent, const char *quote, st_place place);
/* NULL once it is no longer kept. */
struct turn *turn_at(struct turns *turns, uint64_t number);

/* NULL past the limit. */
struct loop *loop_new(struct turns *turns, enum loop_kind kind, const struct turn *first);
void loop_add(struct loop *loop, struct turn *turn);
/* Adds the chain of replies from turn `first` to `last`, and names its other agents. */
void loop_add_chain(struct turns *turns, struct loop *loop, uint64_t first, struct turn *last);
/* The members of a finding's metadata that give its evidence, after those of `more`. */
const st_value *loop_evidence(st_ctx *ctx, const struct loop *loop, const st_member *more,
                              size_t count);
/* Returns a sentence, or "" if the log has no tokens. */
const char *loop_cost(st_ctx *ctx, const struct loop *loop);

void watch_signal(st_ctx *ctx, const st_signal *signal);
void watch_call(st_ctx *ctx, const st_call *call);
