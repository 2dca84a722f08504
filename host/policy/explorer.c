#include "policy/explorer.h"
#include "engine/queries.h"

#include <stdlib.h>

enum { SHORTEST_TURN = 30, TURN_SPREAD = 50, TICKS_PER_STATE = 4, FRESH_PERCENT = 30 };

static double weight_of(const st_action *action)
{
    return action->weight > 0 ? action->weight : 1;
}

/* Half go by the adapter's weights, and half give rare actions their turn. */
static struct phrase random_phrase(const struct tree_pool *pool, struct random *random)
{
    size_t count = pool->free_action_count, action = random_below(random, count);
    double total = 0;
    for (size_t i = 0, weighted = random_below(random, 2); weighted && i < count; i++) {
        double weight = weight_of(pool->free_actions[i]);
        action = random_share(random) * (total += weight) < weight ? i : action;
    }
    static const uint8_t times[] = {1, 1, 1, 2, 3, 6}, waits[] = {1, 1, 1, 1, 2, 6};
    struct phrase phrase = {(uint16_t)action, times[random_below(random, sizeof times)], 0};
    phrase.wait = waits[random_below(random, sizeof waits)];
    return phrase;
}

static struct recipe *promising(struct corpus *corpus, struct random *random)
{
    struct recipe *chosen = corpus->recipes;
    double total = 0;
    for (struct recipe *recipe = corpus->recipes; recipe < corpus->recipes + corpus->count;
         recipe++)
        chosen =
            random_share(random) * (total += recipe->promise) < recipe->promise ? recipe : chosen;
    /* A recipe that is often tried makes room for the others. */
    chosen->promise *= 0.8F;
    return chosen;
}

static struct recipe next_recipe(struct corpus *corpus, const struct tree_pool *pool,
                                 struct random *random)
{
    struct recipe recipe = {0};
    if (!corpus->count || random_below(random, 100) < FRESH_PERCENT) {
        for (uint64_t left = 2 + random_below(random, 4); left > 0; left--)
            recipe.phrases[recipe.count++] = random_phrase(pool, random);
        return recipe;
    }
    recipe = *promising(corpus, random);
    const struct recipe *other = promising(corpus, random);
    for (uint64_t left = 1 + random_below(random, 2); left > 0; left--) {
        struct phrase *at = &recipe.phrases[random_below(random, recipe.count)];
        uint64_t change = random_below(random, 4);
        if (change < 2 && recipe.count < MOST_PHRASES)
            memmove(at + 1, at, (size_t)(recipe.phrases + recipe.count++ - at) * sizeof *at);
        if (change == 2 && recipe.count > 2)
            memmove(at, at + 1, (size_t)(recipe.phrases + --recipe.count - at) * sizeof *at);
        else
            *at = change == 1 ? other->phrases[random_below(random, other->count)]
                              : random_phrase(pool, random);
    }
    return recipe;
}

static void keep(struct corpus *corpus, struct recipe recipe, uint32_t discoveries)
{
    struct recipe *place = &corpus->recipes[corpus->count < TREES_KEPT ? corpus->count++ : 0];
    for (struct recipe *kept = corpus->recipes;
         place->count && kept < corpus->recipes + corpus->count; kept++)
        place = kept->promise < place->promise ? kept : place;
    *place = recipe;
    place->promise = (float)discoveries;
}

static void begin_node(struct json_writer *writer, const char *key, const char *type)
{
    json_begin_object(writer, key);
    json_text(writer, "type", type);
}

static void write_leaf(struct json_writer *writer, const char *type, const char *key,
                       const char *action)
{
    begin_node(writer, NULL, type);
    json_text(writer, key, action);
    json_end_object(writer);
}

static void end_children(struct json_writer *writer)
{
    json_end_array(writer);
    json_end_object(writer);
}

static void begin_parent(struct json_writer *writer, const char *key, const char *type)
{
    begin_node(writer, key, type);
    json_begin_array(writer, "children");
}

/* The wait lets the reply come, so that the next action is chosen on what is then true. */
static void end_with_wait(struct json_writer *writer, int ticks)
{
    begin_node(writer, NULL, "wait");
    json_int(writer, "ticks", ticks);
    json_end_object(writer);
    end_children(writer);
}

/* Where none of its own actions is on offer, the tree does any other. */
static void write_way_out(struct json_writer *writer, const struct tree_pool *pool)
{
    begin_parent(writer, NULL, "sequence");
    begin_parent(writer, NULL, "random_selector");
    for (size_t i = 0; i < pool->free_action_count; i++)
        write_leaf(writer, "action", "name", pool->free_actions[i]->name);
    end_children(writer);
    end_with_wait(writer, 1);
}

/* A match stalls if the player whose turn it is has a tree without the move. */
static void write_timely(struct json_writer *writer, const struct tree_pool *pool)
{
    size_t written = 0;
    for (size_t i = 0; i < pool->free_action_count; i++) {
        if (!(pool->free_actions[i]->flags & ST_ACTION_TIMELY))
            continue;
        if (!written++) {
            begin_parent(writer, NULL, "selector");
            begin_parent(writer, NULL, "random_selector");
        }
        write_leaf(writer, "action", "name", pool->free_actions[i]->name);
    }
    if (written) {
        end_children(writer);
        end_with_wait(writer, 0);
    }
}

static void write_tree(struct buffer *out, const struct recipe *recipe,
                       const struct tree_pool *pool)
{
    struct json_writer writer = {.out = out};
    begin_node(&writer, NULL, "sequence");
    json_int(&writer, "format", TREE_FORMAT);
    json_text(&writer, "origin", "generated");
    json_begin_array(&writer, "children");
    write_timely(&writer, pool);
    for (const struct phrase *phrase = recipe->phrases; phrase < recipe->phrases + recipe->count;
         phrase++) {
        begin_node(&writer, NULL, "repeat");
        json_int(&writer, "count", phrase->times);
        begin_parent(&writer, "child", "sequence");
        write_leaf(&writer, "action", "name", pool->free_actions[phrase->action]->name);
        end_with_wait(&writer, phrase->wait);
        json_end_object(&writer);
    }
    begin_node(&writer, NULL, "selector");
    json_text(&writer, "name", TREE_WAY_OUT);
    json_begin_array(&writer, "children");
    for (const struct phrase *phrase = recipe->phrases; phrase < recipe->phrases + recipe->count;
         phrase++)
        write_leaf(&writer, "condition", "offered", pool->free_actions[phrase->action]->name);
    write_way_out(&writer, pool);
    end_children(&writer);
    end_children(&writer);
}

static void remember(struct agent *agent, const struct recipe *recipe)
{
    struct buffer text = {0};
    for (const struct phrase *phrase = recipe->phrases; phrase < recipe->phrases + recipe->count;
         phrase++)
        buffer_printf(&text, " %u %u %u", phrase->action, phrase->times, phrase->wait);
    step_log_add(&agent->thread->session->steps, agent->thread->now_us, agent->view.agent,
                 STEP_TAKES_TREE, -1, NULL, text.data);
    buffer_free(&text);
}

void explorer_write_recalled(struct buffer *out, const char *text, const struct tree_pool *pool)
{
    struct recipe recipe = {0};
    for (char *at = (char *)text; *at;) {
        struct phrase *phrase = &recipe.phrases[recipe.count++];
        phrase->action = (uint16_t)strtoul(at, &at, 10);
        phrase->times = (uint8_t)strtoul(at, &at, 10);
        phrase->wait = (uint8_t)strtoul(at, &at, 10);
    }
    write_tree(out, &recipe, pool);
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
        keep(corpus, explorer->recipe, agent->discoveries);

    struct buffer json = {0};
    agent->discoveries = 0;
    explorer->recipe = next_recipe(corpus, pool, &cursor->random);
    explorer->ticks_left = SHORTEST_TURN + (uint32_t)random_below(&cursor->random, TURN_SPREAD);
    write_tree(&json, &explorer->recipe, pool);
    remember(agent, &explorer->recipe);

    tree_free(explorer->tree);
    explorer->tree = tree_parse("generated", json.data, thread->session->setup.adapter, NULL,
                                &(struct error){0});
    cursor_set_tree(cursor, explorer->tree);
    thread->tally.count.trees_generated++;
    buffer_free(&json);
}

void explorer_free(struct explorer *explorer)
{
    tree_free(explorer->tree);
}
