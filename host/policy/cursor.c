#include "policy/cursor.h"

#include "base/memory.h"
#include "engine/queries.h"
#include "policy/chaos.h"
#include "policy/params.h"

#include <math.h>
#include <stdlib.h>

enum { SPARE_STEPS = 1000 };

struct frame {
    const struct node *node;
    int64_t step;  /* the child in hand, or the repeats or ticks so far */
    uint64_t memo; /* a random selector's seed; the tick in which a repeat began its child */
};

void cursor_set_tree(struct cursor *cursor, const struct tree *tree)
{
    free(cursor->frames);
    *cursor = (struct cursor){.tree = tree, .random = cursor->random, .chaos = cursor->chaos};
    cursor->frames = tree ? must_zalloc(tree->depth, sizeof *cursor->frames) : NULL;
}

void cursor_free(struct cursor *cursor)
{
    free(cursor->frames);
}

static void enter(struct cursor *cursor, const struct node *node)
{
    cursor->frames[cursor->depth++] = (struct frame){.node = node};
    cursor->outcome = OUTCOME_NONE;
}

static void end(struct cursor *cursor, bool success)
{
    cursor->depth--;
    cursor->outcome = success ? OUTCOME_SUCCESS : OUTCOME_FAILURE;
}

static void step_in_order(struct cursor *cursor, struct frame *frame, enum outcome decisive)
{
    if (cursor->outcome == decisive || frame->step == frame->node->child_count)
        end(cursor, cursor->outcome == OUTCOME_SUCCESS);
    else
        enter(cursor, &frame->node->children[frame->step++]);
}

/* Children in the order of this key are a weighted draw without replacement. */
static double draw_key(const struct frame *frame, int64_t child)
{
    struct random random = random_stream(frame->memo, (uint64_t)child);
    double weight = frame->node->children[child].weight;
    return weight > 0 ? -log1p(-random_share(&random)) / weight : INFINITY;
}

static void step_random_selector(struct cursor *cursor, struct frame *frame)
{
    if (cursor->outcome == OUTCOME_SUCCESS) {
        end(cursor, true);
        return;
    }
    if (cursor->outcome == OUTCOME_NONE)
        frame->memo = random_next(&cursor->random);
    double tried = cursor->outcome == OUTCOME_NONE ? -1 : draw_key(frame, frame->step);
    double best = INFINITY;
    for (int64_t child = 0; child < frame->node->child_count; child++) {
        double key = draw_key(frame, child);
        if (key > tried && key < best) {
            best = key;
            frame->step = child;
        }
    }
    if (isinf(best))
        end(cursor, false);
    else
        enter(cursor, &frame->node->children[frame->step]);
}

static bool step_repeat(struct cursor *cursor, struct frame *frame)
{
    /* A child that took no tick would otherwise go round for ever within this one. */
    if (frame->node->count == REPEAT_FOREVER && frame->memo == cursor->tick)
        return true;
    frame->memo = cursor->tick;
    if (frame->step++ == frame->node->count)
        end(cursor, true);
    else
        enter(cursor, frame->node->children);
    return false;
}

static bool perform(struct cursor *cursor, const struct node *node, struct agent *agent)
{
    const st_value *params =
        agent_is_offered(agent, node->action)
            ? draw_params(agent, node->action, node->params, &cursor->random, false)
            : NULL;
    if (params)
        event_tell_act(agent, node->action, params, NULL);
    return params;
}

static bool holds(const struct node *node, struct agent *agent)
{
    if (node->test == TEST_OFFERED)
        return agent_is_offered(agent, node->action);
    const st_value *value = value_at_path(agent_state(agent), node->path);
    if (node->test == TEST_EXISTS)
        return (value_type(value) > ST_NULL) == value_truth(node->operand);
    if (node->test == TEST_EQUALS || node->test == TEST_NOT_EQUALS)
        return value_equal(value, node->operand) == (node->test == TEST_EQUALS);
    double number = value_type(value) >= ST_ARRAY ? (double)value_size(value) : NAN, bound = 0;
    value_number(value, &number);
    value_number(node->operand, &bound);
    return node->test == TEST_ABOVE ? number > bound : number < bound;
}

/* True once the tick is spent. */
static bool step(struct cursor *cursor, struct agent *agent)
{
    struct frame *frame = &cursor->frames[cursor->depth - 1];
    const struct node *node = frame->node;
    switch (node->type) {
    case NODE_SEQUENCE:
        step_in_order(cursor, frame, OUTCOME_FAILURE);
        return false;
    case NODE_SELECTOR:
        step_in_order(cursor, frame, OUTCOME_SUCCESS);
        return false;
    case NODE_RANDOM_SELECTOR:
        step_random_selector(cursor, frame);
        return false;
    case NODE_REPEAT:
        return step_repeat(cursor, frame);
    case NODE_ACTION:
        end(cursor, perform(cursor, node, agent));
        return cursor->outcome == OUTCOME_SUCCESS;
    case NODE_CHAOS:
        end(cursor,
            cursor->chaos && chaos_misbehave(cursor->chaos, agent, *node->misbehaviour,
                                             node->variant_is_chosen, node->action, node->params));
        cursor->keeps_its_place |=
            cursor->outcome == OUTCOME_SUCCESS &&
            (node->misbehaviour->kind == DROP || node->misbehaviour->kind == RECONNECT ||
             (node->misbehaviour->kind == OUT_OF_TURN &&
              node->misbehaviour->variant == BEFORE_LOGIN));
        return cursor->outcome == OUTCOME_SUCCESS;
    case NODE_WAIT:
        if (++frame->step >= node->count)
            end(cursor, true);
        return node->count > 0;
    case NODE_CONDITION:
        end(cursor, holds(node, agent));
        return false;
    case NODE_PROBABILITY:
        if (cursor->outcome == OUTCOME_NONE && random_share(&cursor->random) < node->chance)
            enter(cursor, node->children);
        else
            end(cursor, cursor->outcome == OUTCOME_SUCCESS);
        return false;
    }
    return true;
}

void cursor_tick(struct cursor *cursor, struct agent *agent)
{
    if (!cursor->tree)
        return;
    cursor->tick++;
    bool began_in_this_tick = false, spent = false;
    for (uint32_t steps = 4 * cursor->tree->node_count + SPARE_STEPS; steps && !spent; steps--) {
        if (!cursor->depth) {
            if (began_in_this_tick)
                return;
            began_in_this_tick = true;
            enter(cursor, &cursor->tree->root);
        }
        scratch_hold(agent->thread);
        spent = step(cursor, agent);
        scratch_release(agent->thread);
    }
}
