/*
 * Finds reply cycles. Walking back from every signal would take quadratic time. Instead, one
 * depth-first walk keeps the chain that leads to the current signal, and computes each step from
 * the previous turn. A turn is a run of one agent's signals. A turn closes a cycle if no other
 * agent has spoken twice since the same agent's previous turn.
 */
#include "cycles.h"

#include <stdlib.h>

enum { STALLED_LAPS = 3 };

/* One signal of the chain, with the state of its turn up to that signal. Counts are in turns. */
struct step {
    uint64_t hop_sum;      /* sum of the hops' hashes; a difference of two identifies a cycle */
    uint32_t record, turn; /* turns count from 1 */
    uint32_t agents_last;  /* the agent's turn before this one, or 0 */
    uint32_t fresh;        /* recent turns, with this one, in which no agent speaks twice */
    uint32_t closer;       /* the nearest step that closes a cycle, or NOWHERE */
    uint32_t cycle;        /* the cycle that `closer` closes */
    uint32_t hops;         /* hops made round the cycle that this turn closes, or 0 */
    uint32_t dissenting,
        repeating; /* turns in a row that are all dissent, or repeat the last lap */
    /* the latest turn with dissent; with an inferred link; or 0 */
    uint32_t dissent_turn, inferred_turn;
    uint32_t content;
};

struct walk {
    const struct table *records;
    struct table *cycles;
    struct step *steps; /* steps[0] is a sentinel before the chain */
    uint32_t depth;
    uint32_t *turn_end;  /* each turn's last step */
    uint32_t *last_turn; /* each agent's last turn */
};

static const struct record *record_of(const struct walk *walk, const struct step *step)
{
    return table_at(walk->records, step->record);
}

static const struct step *turn_at(const struct walk *walk, uint32_t turn)
{
    return &walk->steps[walk->turn_end[turn]];
}

static void begin_turn(struct walk *walk, struct step *step, const struct record *record)
{
    const struct step *before = step - 1;
    uint32_t turn = before->turn + 1, last = walk->last_turn[record->agent];
    bool closes = last && turn - last <= before->fresh;
    uint64_t hop = turn > 1 ? sti_mix(record_of(walk, before)->agent, record->agent) : 0;
    *step = (struct step){
        .hop_sum = before->hop_sum + hop,
        .record = step->record,
        .turn = turn,
        .agents_last = last,
        .fresh = closes ? turn - last : before->fresh + 1,
        .closer = before->closer,
        .cycle = before->cycle,
        .dissenting = record->dissents ? before->dissenting + 1 : 0,
        .dissent_turn = before->dissent_turn,
        .inferred_turn = record->reply_inferred ? turn : before->inferred_turn,
        .content = record->content,
    };
    if (closes)
        step->hops = before->hops && before->fresh == step->fresh ? before->hops + 1 : step->fresh;
    walk->last_turn[record->agent] = turn;
}

static void continue_turn(struct step *step, const struct record *record)
{
    uint32_t index = step->record;
    *step = step[-1];
    step->record = index;
    step->dissenting = record->dissents ? step->dissenting : 0;
    if (record->content)
        step->content = (uint32_t)sti_mix(step->content, record->content) | 1;
}

static bool close_cycle(struct walk *walk, struct step *step)
{
    const struct step *opener = turn_at(walk, step->agents_last);
    const struct step *before = turn_at(walk, step->turn - 1);
    uint64_t key = (step->hop_sum - opener->hop_sum) | 1ULL << 63, length = step->fresh;
    step->closer = walk->depth;
    step->cycle = sti_find(walk->cycles, key);
    if (step->cycle == NOWHERE) {
        if (!sti_reserve(walk->cycles, 1))
            return false;
        step->cycle = sti_add(walk->cycles, key);
        *(struct found_cycle *)table_at(walk->cycles, step->cycle) =
            (struct found_cycle){.key = key,
                                 .seen_from = NOWHERE,
                                 .agent_count = step->fresh,
                                 .flags = ST_CYCLE_INFERRED};
    }
    struct found_cycle *cycle = table_at(walk->cycles, step->cycle);
    bool repeats = step->content && step->content == opener->content;
    step->repeating = repeats ? 1 + (step->hops > length ? before->repeating : 0) : 0;
    if (step->hops / step->fresh > cycle->laps)
        cycle->laps = step->hops / step->fresh;
    if (step->hops >= STALLED_LAPS * length && (step->dissenting >= STALLED_LAPS * length ||
                                                step->repeating >= (STALLED_LAPS - 1) * length)) {
        cycle->flags |= ST_CYCLE_STALLED |
                        (step->dissenting >= STALLED_LAPS * length ? ST_CYCLE_ONLY_DISSENT : 0U);
        cycle->stalled_at = step->record;
    }
    if (step->inferred_turn <= opener->turn) {
        cycle->flags &= ~(uint32_t)ST_CYCLE_INFERRED;
        cycle->flags |= step->dissent_turn >= opener->turn ? ST_CYCLE_CONTESTED : 0;
    }
    return true;
}

static bool enter(struct walk *walk, uint32_t index)
{
    struct step *step = &walk->steps[++walk->depth];
    step->record = index;
    const struct record *record = record_of(walk, step);
    if (walk->depth > 1 && record_of(walk, step - 1)->agent == record->agent)
        continue_turn(step, record);
    else
        begin_turn(walk, step, record);
    if (record->dissents)
        step->dissent_turn = step->turn;
    walk->turn_end[step->turn] = walk->depth;
    if (step->hops && !close_cycle(walk, step))
        return false;
    struct found_cycle *met = step->closer == NOWHERE ? NULL : table_at(walk->cycles, step->cycle);
    if (met && index < met->seen_from) {
        met->seen_from = index;
        met->closer = walk->steps[step->closer].record;
    }
    return true;
}

static void leave(struct walk *walk)
{
    const struct step *step = &walk->steps[walk->depth--];
    if (step[-1].turn == step->turn)
        walk->turn_end[step->turn] = walk->depth;
    else
        walk->last_turn[record_of(walk, step)->agent] = step->agents_last;
}

static bool walk_tree(struct walk *walk, const struct replies *replies, uint32_t root)
{
    for (uint32_t next = root; next != NOWHERE;) {
        if (!enter(walk, next))
            return false;
        next = replies->first_child[next];
        for (; next == NOWHERE && walk->depth; leave(walk))
            next = replies->next_sibling[walk->steps[walk->depth].record];
    }
    return true;
}

bool sti_find_cycles(const st_introspect *introspect, const struct replies *replies,
                     struct table *cycles)
{
    uint32_t count = introspect->records.count;
    struct walk walk = {
        .records = &introspect->records,
        .cycles = cycles,
        .steps = calloc(count + 1, sizeof *walk.steps),
        .turn_end = calloc(count + 1, sizeof *walk.turn_end),
        .last_turn = calloc(introspect->agents.count + 1, sizeof *walk.last_turn),
    };
    bool ok = walk.steps && walk.turn_end && walk.last_turn;
    if (ok)
        walk.steps[0].closer = NOWHERE;
    for (uint32_t root = 0; ok && root < count; root++)
        ok = replies->parent[root] != NOWHERE || walk_tree(&walk, replies, root);
    free(walk.steps);
    free(walk.turn_end);
    free(walk.last_turn);
    return ok;
}
