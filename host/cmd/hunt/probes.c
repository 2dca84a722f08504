#include "cmd/hunt/probes.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/annotate.h"
#include "policy/references.h"

#include <stdlib.h>

enum {
    PERIODIC_MESSAGES = 3,
    EFFECTS_OVER_US = 150 * US_PER_MS,
    MARGIN_US = 6 * US_PER_MS,
    MOST_SAMPLES = 256,
    SUCCESSES_NEEDED = 8,
};

void probe_periodic(struct hunt *hunt, const struct episode *episode)
{
    const struct history *history = &episode->history;
    int64_t from_us = episode->replay.finished_us + EFFECTS_OVER_US;
    struct map counts = {0}, last_times = {0};
    for (size_t i = 0; episode->replay.finished_us && i < history->event_count; i++) {
        const st_event *event = history->events[i];
        uint64_t key = hash_text(event->agent, event->type);
        const int64_t *last_us = map_find(&last_times, key);
        /* Several in one frame count as one. */
        if (event->kind != ST_EVENT_RECEIVED || event->time_us < from_us ||
            event->time_us > history->end_us || (last_us && event->time_us - *last_us < MARGIN_US))
            continue;
        int64_t period_us = last_us ? event->time_us - *last_us : 0;
        map_put(&last_times, key, event->time_us);
        if (map_count(&counts, key) != PERIODIC_MESSAGES)
            continue;
        bool is_new = !beliefs_support(&hunt->beliefs, BELIEF_PERIODIC, event->type);
        beliefs_learn(&hunt->beliefs, "", BELIEF_PERIODIC, event->type, true);
        /* Its messages were taken for the late effects of actions. */
        if (is_new && hunt->known.first_plays)
            probe_delays(hunt);
        hunt->known.period_us =
            hunt->known.period_us ? (3 * hunt->known.period_us + period_us) / 4 : period_us;
    }
    map_free(&counts);
    map_free(&last_times);
}

static bool reaches_others(const struct history *history, const st_step *step)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++)
        if (st_is_effect(history->events[i]) && history->events[i]->agent != step->agent)
            return true;
    return false;
}

static bool sends(const struct history *history, const st_step *step)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++)
        if (history->events[i]->kind == ST_EVENT_SENT && history->events[i]->agent == step->agent)
            return !(history->events[i]->flags & ST_EVENT_IN_LOGIN);
    return false;
}

/* A timer's broadcast may fall into a refused step, so what only the actor gets must recur. */
static void note_success(struct hunt *hunt, struct episode *episode, const st_event *event,
                         bool is_certain)
{
    const char *subjects[] = {event->type, event_shape(&episode->history.arena, event)};
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        if (is_certain ||
            map_count(&hunt->successes, hash_text(0, subjects[i])) >= SUCCESSES_NEEDED)
            beliefs_learn(&hunt->beliefs, "", BELIEF_REFUSAL, subjects[i], false);
}

static uint64_t rough_size(const st_value *value)
{
    enum { USUAL_ITEM = 4 };
    uint64_t size = value_type(value) == ST_TEXT ? value->size : USUAL_ITEM;
    for (uint64_t i = 0; value_type(value) >= ST_ARRAY && i < value->size; i++)
        size += strlen(or_empty(value_key_at(value, i))) + rough_size(value_at(value, i));
    return size;
}

static void note_bytes(const struct episode *episode, const st_step *step,
                       struct action_facts *facts)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *event = episode->history.events[i];
        uint64_t *most = event->agent == step->agent ? &facts->own_bytes : &facts->others_bytes;
        uint64_t size = st_is_effect(event) ? rough_size(event->value) : 0;
        *most = size > *most ? size : *most;
    }
}

/* Whether the step took its agent off another player's list. */
static bool is_delisted(const st_step *before, const st_step *step, uint32_t agent_count)
{
    const char *id = before->views[step->agent]->player_id;
    for (uint32_t agent = 0; *id && agent < agent_count; agent++)
        if (agent != step->agent && step->views[agent]->phase == ST_PLAYING &&
            step->views[agent]->room_visit == before->views[agent]->room_visit &&
            st_list_has(before->views[agent]->players, id) &&
            !st_list_has(step->views[agent]->players, id))
            return true;
    return false;
}

/* The same by the messages, for an adapter that keeps no list. */
static bool is_named_no_more(const struct history *history, const st_step *step)
{
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *now = history->events[i], *before = NULL;
        for (uint64_t k = 0;
             st_is_effect(now) && now->agent != step->agent && k < step->first_event; k++)
            if (history->events[k]->agent == now->agent && st_is_news(history->events[k]) &&
                strcmp(history->events[k]->type, now->type) == 0)
                before = history->events[k];
        for (uint64_t k = 0;
             before && !st_times_named(now, NULL, step->agent) && k < now->field_count; k++)
            if (now->fields[k]->player == (int32_t)now->agent &&
                st_times_named(before, now->fields[k]->list_subject, now->agent) &&
                st_times_named(before, now->fields[k]->list_subject, step->agent))
                return true;
    }
    return false;
}

/* Whether the actor then misses what its roommates are all told, until it next enters. */
static bool hears_no_more(const struct history *history, size_t index)
{
    const st_step *step = history->steps[index];
    uint32_t missed = 0;
    for (size_t i = index + 1; i < history->step_count; i++) {
        const st_step *later = history->steps[i];
        for (uint64_t k = later->first_event; k < later->end_event; k++)
            if (history->events[k]->agent == step->agent && st_is_news(history->events[k]))
                return missed > 1;
        missed += later->agent != step->agent && reaches_others(history, later);
    }
    return missed > 1;
}

void probe_successes(struct hunt *hunt, struct episode *episode)
{
    const struct history *history = &episode->history;
    history_annotate(&episode->history, &hunt->beliefs);
    for (size_t i = 0; i + episode->server_died < history->step_count; i++) {
        const st_step *step = history->steps[i];
        const st_action *action = episode->replay.played[i].action;
        for (uint64_t k = step->first_event;
             k < step->end_event && (action ? reaches_others(history, step)
                                            : step->views[step->agent]->phase == ST_PLAYING);
             k++)
            if (st_is_effect(history->events[k]))
                note_success(hunt, episode, history->events[k],
                             !action || history->events[k]->agent != step->agent);
    }
}

void probe_actions(struct hunt *hunt, struct episode *episode)
{
    const struct history *history = &episode->history;
    history_annotate(&episode->history, &hunt->beliefs);
    const st_action *way_out = NULL;
    /* A step that crashed the server would look like a way to leave. */
    for (size_t i = 0; i + episode->server_died < history->step_count; i++) {
        const st_step *step = history->steps[i];
        const st_view *after = step->views[step->agent];
        const st_action *action = episode->replay.played[i].action;
        /* The last players to go have nobody who would show it. */
        if (!action || step->flags & ST_STEP_REFUSED || action == way_out)
            continue;
        struct action_facts *facts = &hunt->known.facts[action - hunt->game->actions];
        bool had_room = *history->steps[i - 1]->views[step->agent]->room;
        facts->done++;
        note_bytes(episode, step, facts);
        facts->sends |= sends(history, step);
        bool leaves = after->phase != ST_PLAYING || is_named_no_more(history, step) ||
                      (reaches_others(history, step) && hears_no_more(history, i)) ||
                      is_delisted(history->steps[i - 1], step, history->agent_count) ||
                      (had_room ? !*after->room : action->flags & ST_ACTION_SELDOM);
        facts->left += leaves;
        way_out = leaves ? action : way_out;
    }
}

/* A choice from the server's list may stand for another thing the second time. */
static bool has_plain_params(const st_value *params)
{
    for (uint64_t i = 0; i < value_size(params); i++)
        if (value_get(value_at(params, i), CHOICE_KEY))
            return false;
    return true;
}

void probe_outcomes(struct hunt *hunt, const struct episode *episode)
{
    for (size_t i = 1; i < episode->history.step_count; i++) {
        const struct repro_step *again = &episode->replay.played[i], *first = again - 1;
        if (!again->action)
            continue;
        struct action_facts *facts = &hunt->known.facts[again->action - hunt->game->actions];
        bool worked = st_succeeded(episode->history.steps[i]);
        facts->tried++;
        facts->refused += !worked;
        if (again->action != first->action || !st_succeeded(episode->history.steps[i - 1]) ||
            !value_equal(again->params, first->params))
            continue;
        facts->repeated += worked && has_plain_params(again->params);
        facts->contested += !worked;
    }
}

void probe_refusals(struct hunt *hunt, struct episode *episodes, size_t count)
{
    struct map pairs = {0}, kinds = {0};
    for (struct episode *episode = episodes; episode < episodes + count; episode++) {
        const struct history *history = &episode->history;
        history_annotate(&episode->history, &hunt->beliefs);
        for (size_t i = 0; i < history->event_count; i++) {
            const st_event *event = history->events[i];
            const st_step *step = history->steps[event->step];
            if (!(step->flags & ST_STEP_MISBEHAVES) || !st_is_effect(event) ||
                reaches_others(history, step) || !*event->type)
                continue;
            /* The answer to one action may be a success, so it takes two. */
            const char *subjects[] = {event->type, event_shape(&episode->history.arena, event)};
            for (size_t k = 0; k < COUNT_OF(subjects); k++)
                if (map_count(&pairs, hash_text(hash_text(0, step->action), subjects[k])) == 1 &&
                    map_count(&kinds, hash_text(0, subjects[k])) == 2)
                    beliefs_learn(&hunt->beliefs, "", BELIEF_REFUSAL, subjects[k], true);
        }
    }
    map_free(&pairs);
    map_free(&kinds);
}

/* From the agent's last message in the step to the step's last effect. */
static int64_t delay_of(const struct history *history, const st_step *step)
{
    int64_t sent_us = step->time_us, delay_us = -1;
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *event = history->events[i];
        sent_us = event->kind == ST_EVENT_SENT ? event->time_us : sent_us;
        if (st_is_effect(event) && event->time_us - sent_us < EFFECTS_OVER_US &&
            event->time_us - sent_us > delay_us)
            delay_us = event->time_us - sent_us;
    }
    return delay_us;
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The median, with a margin; or 0 with no sample. A NULL `action` stands for guests' joins. */
static int64_t usual_delay(struct episode *episodes, size_t count, const st_action *action)
{
    int64_t samples[MOST_SAMPLES];
    size_t taken = 0;
    for (const struct episode *episode = episodes; episode < episodes + count; episode++)
        for (size_t i = 1; i < episode->history.step_count && taken < MOST_SAMPLES; i++)
            if (episode->replay.played[i].action == action &&
                st_succeeded(episode->history.steps[i]))
                taken +=
                    (samples[taken] = delay_of(&episode->history, episode->history.steps[i])) >= 0;
    qsort(samples, taken, sizeof *samples, ascending);
    return taken ? (samples[taken / 2] * 5 / 4 + MARGIN_US) / US_PER_MS * US_PER_MS : 0;
}

void probe_delays(struct hunt *hunt)
{
    struct episode *episodes = hunt->known.first_plays;
    size_t count = hunt->known.first_play_count;
    for (size_t i = 0; i < count; i++)
        history_annotate(&episodes[i].history, &hunt->beliefs);
    int64_t longest_us = usual_delay(episodes, count, NULL);
    for (const st_action *action = hunt->game->actions; action && action->name; action++) {
        int64_t delay_us = hunt->known.facts[action - hunt->game->actions].delay_us =
            usual_delay(episodes, count, action);
        longest_us = delay_us > longest_us ? delay_us : longest_us;
    }
    hunt->known.settle_us =
        longest_us > 2 * (int64_t)MARGIN_US ? longest_us : 2 * (int64_t)MARGIN_US;
}

uint32_t probe_room_size(const struct episode *episode)
{
    const struct history *history = &episode->history;
    const st_view *const *views =
        history->step_count ? history->steps[history->step_count - 1]->views : NULL;
    uint32_t count = 0;
    for (uint32_t agent = 0; views && agent < history->agent_count; agent++)
        count +=
            views[agent]->phase == ST_PLAYING && (!*views[agent]->room || !*views[0]->room ||
                                                  strcmp(views[agent]->room, views[0]->room) == 0);
    return count;
}
