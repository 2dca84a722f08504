#include "policy/free_play.h"

#include "engine/queries.h"
#include "policy/references.h"

#include <ctype.h>

enum { LONGEST_PARAM = 4096, DRAWS = 60, REUSE_ONE_IN = 3, TOLD_ONE_IN = 3, RECENT_MESSAGES = 30 };

static bool holds_value(const st_value *message, const st_value *wanted)
{
    for (uint64_t i = 0; value_type(message) >= ST_ARRAY && i < message->size; i++)
        if (holds_value(value_at(message, i), wanted) ||
            (value_key_at(message, i) && value_text(wanted) &&
             strcmp(value_key_at(message, i), wanted->text) == 0))
            return true;
    return value_equal(message, wanted);
}

static bool is_from_the_server(const struct history *history, const st_value *value)
{
    for (size_t i = 0; i < history->event_count; i++)
        if (holds_value(history->events[i]->value, value))
            return history->events[i]->kind == ST_EVENT_RECEIVED;
    return false;
}

/* As "lot_no" is "lotNo". */
static bool is_same_name(const char *name, const char *key)
{
    for (;; name++, key++) {
        name += *name == '_';
        key += *key == '_';
        if (!*name || tolower((unsigned char)*name) != tolower((unsigned char)*key))
            return !*name && !*key;
    }
}

/* Returns the path of a count or an id under that name, outside any list; or NULL. */
static const char *path_named(struct arena *arena, const st_value *value, const char *name,
                              bool is_top)
{
    for (uint64_t i = 0; (is_top || value_type(value) == ST_OBJECT) &&
                         value_type(value) >= ST_ARRAY && i < value->size;
         i++) {
        const char *key = value_key_at(value, i),
                   *rest = path_named(arena, value_at(value, i), name, false);
        int64_t number = -1;
        if (key && is_same_name(name, key) && value_int(value_at(value, i), &number) && number >= 0)
            return key;
        if (rest)
            return key ? arena_printf(arena, "%s.%s", key, rest)
                       : arena_printf(arena, "%u.%s", (unsigned)i, rest);
    }
    return NULL;
}

/* A number such as a lot's often works only if it is the one that the server last named. A step
 * that refers to it also works when the dice fall otherwise. One letter names a coordinate. */
static const st_value *last_told(struct history *history, uint32_t agent, const char *name)
{
    for (size_t i = history->event_count, left = RECENT_MESSAGES; name[1] && left && i-- > 0;) {
        const st_event *event = history->events[i];
        if (event->agent != agent || !st_is_news(event))
            continue;
        const char *path = path_named(&history->arena, event->value, name, true);
        if (path)
            return reference_to_field(&history->arena, agent, ST_EVENT_RECEIVED, event->type, path);
        left--;
    }
    return NULL;
}

static const st_value *draw_param(const struct policies *policies, struct agent *agent,
                                  struct random *random, const st_param *param)
{
    struct history *history = agent->thread->session->history;
    struct arena *arena = &history->arena;
    struct random before = agent->query_random;
    const st_value *choices = agent_choices(agent, param);
    uint64_t index = random_below(random, value_size(choices));
    const st_value *value = value_at(choices, index);
    const st_value *told = value_type(value) == ST_NUMBER &&
                                   game_of(agent)->game_flags & ST_GAME_GUESSES &&
                                   !random_below(random, TOLD_ONE_IN)
                               ? last_told(history, agent->view.agent, param->name)
                               : NULL;
    if (told)
        return told;
    if (!value || before.state != agent->query_random.state)
        return value_copy(arena, value, LONGEST_PARAM);
    const char *text = signal_text_of(&agent->thread->scratch, value);
    for (uint32_t i = 0; text && *text && i < policies->agent_count; i++)
        if (strcmp(policies->agents[i]->view.player_id, text) == 0 &&
            st_list_has(agent->view.players, text))
            return reference_to_player(arena, i);
    return is_from_the_server(history, value)
               ? value_of_members(arena,
                                  &(st_member){CHOICE_KEY, value_of_int(arena, (int64_t)index)}, 1)
               : value_copy(arena, value, LONGEST_PARAM);
}

/* Faults gather where two steps concern one thing, so an earlier step's parameters are often used
 * again. */
static const st_value *earlier_params(const struct policies *policies, struct random *random,
                                      const st_action *action, bool wants_latest)
{
    const struct history *history = policies->thread->session->history;
    const st_value *found = NULL;
    uint64_t seen = 0;
    for (size_t i = 0; action->params && action->params->name && i < history->step_count; i++) {
        const st_value *params = policies->setup.steps->played[i].params;
        if (value_get(params, action->params->name) &&
            (wants_latest ? !(history->steps[i]->flags & ST_STEP_IS_TRY)
                          : !random_below(random, ++seen)))
            found = params;
    }
    return found;
}

/* Two actions may give one name to unlike parameters. A text is always drawn anew. */
static bool is_alike(const st_value *earlier, const st_value *drawn)
{
    bool is_a_number = value_type(drawn) == ST_NUMBER || value_get(drawn, "$from");
    if (value_type(earlier) == ST_NUMBER || value_get(earlier, "$from"))
        return is_a_number;
    return value_type(earlier) == ST_OBJECT
               ? value_key_at(earlier, 0) && value_get(drawn, value_key_at(earlier, 0))
               : value_type(earlier) == ST_BOOL && value_type(drawn) == ST_BOOL;
}

bool free_play_draw_params(const struct policies *policies, struct random *random,
                           struct repro_step *step, bool follows_latest)
{
    struct arena *arena = &policies->thread->session->history->arena;
    const st_value *earlier = !follows_latest && random_below(random, REUSE_ONE_IN)
                                  ? NULL
                                  : earlier_params(policies, random, step->action, follows_latest);
    st_member *members = NULL;
    size_t count = 0;
    for (const st_param *param = step->action->params; param && param->name; param++) {
        const st_value *reused = value_get(earlier, param->name),
                       *value = value_type(reused) == ST_TEXT || value_type(reused) == ST_ARRAY
                                    ? NULL
                                    : reused;
        if ((param->choices || param->one_of) &&
            !(value = draw_param(policies, policies->agents[step->agent], random, param)))
            return false;
        ARENA_APPEND(arena, members, count) =
            (st_member){param->name, is_alike(reused, value) ? reused : value};
    }
    step->params = value_of_members(arena, members, count);
    return true;
}

bool free_play_choose(const struct policies *policies, struct random *random,
                      struct repro_step *step)
{
    const st_value *names = step->tries;
    uint32_t playing[policies->agent_count], count = 0;
    for (uint32_t i = 0; i < policies->agent_count; i++)
        if (agent_is_playing(policies->agents[i]))
            playing[count++] = i;
    step->tries = NULL;
    step->is_free = false;
    for (int draw = 0; draw < DRAWS && count && value_size(names); draw++) {
        step->agent = playing[random_below(random, count)];
        step->action =
            plugin_action(policies->thread->session->setup.adapter,
                          value_text(value_at(names, random_below(random, names->size))));
        if (agent_is_offered(policies->agents[step->agent], step->action) &&
            free_play_draw_params(policies, random, step, false))
            return true;
    }
    return false;
}
