#include "policy/explorer.h"
#include "engine/queries.h"

#include <stdlib.h>

enum { SHORTEST_TURN = 30, TURN_SPREAD = 50, TICKS_PER_STATE = 4, FRESH_PERCENT = 30 };

static double weight_of(const st_action *action)
{
    return action->weight > 0 ? action->weight : 1;
}

/* Half of the actions are drawn by the adapter's weights, and half evenly, so rare ones occur. */
static struct part random_part(const struct tree_pool *pool, struct random *random)
{
    size_t count = pool->free_action_count, action = random_below(random, count);
    double total = 0;
    for (size_t i = 0, weighted = random_below(random, 2); weighted && i < count; i++) {
        double weight = weight_of(pool->free_actions[i]);
        action = random_share(random) * (total += weight) < weight ? i : action;
    }
    static const uint8_t times[] = {1, 1, 1, 2, 3, 6}, waits[] = {1, 1, 1, 1, 2, 6};
    struct part part = {(uint16_t)action, times[random_below(random, sizeof times)], 0};
    part.wait = waits[random_below(random, sizeof waits)];
    return part;
}

static struct outline *draw_kept(struct corpus *corpus, struct random *random)
{
    struct outline *chosen = corpus->outlines;
    double total = 0;
    for (struct outline *outline = corpus->outlines; outline < corpus->outlines + corpus->count;
         outline++)
        chosen =
            random_share(random) * (total += outline->score) < outline->score ? outline : chosen;
    /* Each draw lowers a tree's weight, so that the others get drawn too. */
    chosen->score *= 0.8F;
    return chosen;
}

static struct outline next_outline(struct corpus *corpus, const struct tree_pool *pool,
                                   struct random *random)
{
    struct outline outline = {0};
    if (!corpus->count || random_below(random, 100) < FRESH_PERCENT) {
        for (uint64_t left = 2 + random_below(random, 4); left > 0; left--)
            outline.parts[outline.count++] = random_part(pool, random);
        return outline;
    }
    outline = *draw_kept(corpus, random);
    const struct outline *other = draw_kept(corpus, random);
    for (uint64_t left = 1 + random_below(random, 2); left > 0; left--) {
        struct part *at = &outline.parts[random_below(random, outline.count)];
        uint64_t change = random_below(random, 4);
        if (change < 2 && outline.count < MOST_PARTS)
            memmove(at + 1, at, (size_t)(outline.parts + outline.count++ - at) * sizeof *at);
        if (change == 2 && outline.count > 2)
            memmove(at, at + 1, (size_t)(outline.parts + --outline.count - at) * sizeof *at);
        else
            *at = change == 1 ? other->parts[random_below(random, other->count)]
                              : random_part(pool, random);
    }
    return outline;
}

static void keep(struct corpus *corpus, struct outline outline, uint32_t discoveries)
{
    struct outline *place = &corpus->outlines[corpus->count < TREES_KEPT ? corpus->count++ : 0];
    for (struct outline *kept = corpus->outlines;
         place->count && kept < corpus->outlines + corpus->count; kept++)
        place = kept->score < place->score ? kept : place;
    *place = outline;
    place->score = (float)discoveries;
}

/* Formats for the nodes of a tree. "]}" closes a PARENT. */
#define PARENT(type) "{\"type\":\"" type "\",\"children\":["
#define ACTION "{\"type\":\"action\",\"name\":%s}"
#define WAIT "{\"type\":\"wait\",\"ticks\":%d}"
#define ANY_OF PARENT("random_selector") "%s]}"

static const char *quoted_name(struct arena *arena, const struct tree_pool *pool, size_t action)
{
    return json_to_text(arena, value_of_string(arena, pool->free_actions[action]->name));
}

/* Returns a node for each free action that has all of `flags`, with commas between. */
static const char *action_nodes(struct arena *arena, const struct tree_pool *pool, uint64_t flags)
{
    struct buffer nodes = {0};
    for (size_t i = 0; i < pool->free_action_count; i++)
        if ((pool->free_actions[i]->flags & flags) == flags)
            buffer_printf(&nodes, "%s" ACTION, nodes.size ? "," : "", quoted_name(arena, pool, i));
    return arena_take(arena, &nodes);
}

static void write_tree(struct buffer *out, const struct outline *outline,
                       const struct tree_pool *pool)
{
    struct arena arena = {0};
    const struct part *end = outline->parts + outline->count;
    buffer_printf(out,
                  "{\"type\":\"sequence\",\"format\":%d,\"origin\":\"generated\",\"children\":[",
                  TREE_FORMAT);
    /* Every tree has the timely actions, or a match would stall on a player that lacks its move. */
    const char *timely = action_nodes(&arena, pool, ST_ACTION_TIMELY);
    if (*timely)
        buffer_printf(out, PARENT("selector") ANY_OF "," WAIT "]},", timely, 0);
    /* Each wait lets the reply come, so that the next action is chosen on the new state. */
    for (const struct part *step = outline->parts; step < end; step++) {
        buffer_printf(out, "{\"type\":\"repeat\",\"count\":%d,\"child\":", step->times);
        buffer_printf(out, PARENT("sequence") ACTION "," WAIT "]}},",
                      quoted_name(&arena, pool, step->action), step->wait);
    }
    /* Where none of its own actions is on offer, the tree does any other. */
    buffer_printf(out, "{\"type\":\"selector\",\"name\":\"%s\",\"children\":[", TREE_WAY_OUT);
    for (const struct part *step = outline->parts; step < end; step++)
        buffer_printf(out, "{\"type\":\"condition\",\"offered\":%s},",
                      quoted_name(&arena, pool, step->action));
    buffer_printf(out, PARENT("sequence") ANY_OF "," WAIT "]}]}]}", action_nodes(&arena, pool, 0),
                  1);
    arena_free(&arena);
}

static void log_tree(struct agent *agent, const struct outline *outline)
{
    struct buffer text = {0};
    for (const struct part *part = outline->parts; part < outline->parts + outline->count; part++)
        buffer_printf(&text, " %u %u %u", part->action, part->times, part->wait);
    step_log_add(&agent->thread->session->steps, agent->thread->now_us, agent->view.agent,
                 STEP_TAKES_TREE, -1, NULL, text.data);
    buffer_free(&text);
}

void explorer_write_recalled(struct buffer *out, const char *text, const struct tree_pool *pool)
{
    struct outline outline = {0};
    for (char *at = (char *)text; *at;) {
        struct part *part = &outline.parts[outline.count++];
        part->action = (uint16_t)strtoul(at, &at, 10);
        part->times = (uint8_t)strtoul(at, &at, 10);
        part->wait = (uint8_t)strtoul(at, &at, 10);
    }
    write_tree(out, &outline, pool);
}

void explorer_tick(struct explorer *explorer, struct corpus *corpus, const struct tree_pool *pool,
                   struct cursor *cursor, struct agent *agent)
{
    struct thread_context *thread = agent->thread;
    if (explorer->ticks_left % TICKS_PER_STATE == 0) {
        scratch_hold(thread);
        agent->discoveries += coverage_add_state(&thread->coverage, agent_state(agent));
        scratch_release(thread);
    }
    if (explorer->ticks_left && --explorer->ticks_left)
        return;
    if (explorer->tree && agent->discoveries)
        keep(corpus, explorer->outline, agent->discoveries);

    struct buffer json = {0};
    agent->discoveries = 0;
    explorer->outline = next_outline(corpus, pool, &cursor->random);
    explorer->ticks_left = SHORTEST_TURN + (uint32_t)random_below(&cursor->random, TURN_SPREAD);
    write_tree(&json, &explorer->outline, pool);
    log_tree(agent, &explorer->outline);

    tree_free(explorer->tree);
    explorer->tree = tree_parse("generated", json.data, thread->session->setup.adapter, NULL,
                                &(struct error){0});
    cursor_set_tree(cursor, explorer->tree);
    thread->tally.count.trees_generated++;
    buffer_free(&json);
}
