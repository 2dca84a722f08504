#include "run/requests.h"

#include "run/route.h"

#include <stdlib.h>

enum { MOST_REQUESTS = 4096 };

struct async_request *request_new(struct player *player, int64_t id, int64_t delay_us,
                                  void (*fire)(struct timer *), struct error *error)
{
    if (player->request_count == MOST_REQUESTS) {
        error_set(error, "more than the limit of %d timers are waiting", MOST_REQUESTS);
        return NULL;
    }
    struct async_request *pending = must_alloc(sizeof *pending);
    *pending = (struct async_request){.next = player->requests,
                                      .link = &player->requests,
                                      .player = player,
                                      .id = id,
                                      .timer.fire = fire};
    if (pending->next)
        pending->next->link = &pending->next;
    player->requests = pending;
    player->request_count++;
    wheel_set(&player->shard->wheel, &pending->timer, player->shard->thread->now_us + delay_us);
    return pending;
}

void request_free(struct async_request *pending)
{
    struct player *player = pending->player;
    *pending->link = pending->next;
    if (pending->next)
        pending->next->link = pending->link;
    player->request_count--;
    wheel_cancel(&pending->timer);
    if (pending->call)
        http_abort(pending->call);
    if (pending->route) {
        player->call_count--;
        player->shard->connecting--;
        route_free(pending->route);
        arena_free(&pending->arena);
    }
    free(pending);
}

void requests_cancel(struct player *player)
{
    for (struct async_request *pending = player->requests, *next = NULL; pending; pending = next) {
        next = pending->next;
        request_free(pending);
    }
}

static void on_timer_due(struct timer *timer)
{
    struct async_request *pending = CONTAINER_OF(timer, struct async_request, timer);
    struct agent *agent = &pending->player->agent;
    int64_t id = pending->id;
    request_free(pending);
    TELL_AGENT(agent, EVENT_TIMER, .number = id);
}

bool requests_start_timer(struct agent *agent, int64_t delay_us, int64_t id, struct error *error)
{
    return request_new(player_of(agent), id, delay_us, on_timer_due, error) != NULL;
}

/* An entry is the index of its group's first player, then its key and its value. */
void requests_tell_group(struct agent *agent, const char *key, const char *json)
{
    struct shard *shard = player_of(agent)->shard;
    size_t index = (size_t)(player_of(agent) - shard->players);
    index -= index % agent->thread->session->run.group_size;
    buffer_add(&shard->group_values, &index, sizeof index);
    buffer_add(&shard->group_values, key, strlen(key) + 1);
    buffer_add(&shard->group_values, json, strlen(json) + 1);
}

/* Paced steps use few of a group's agents, and it costs time to wake a script for the others. */
static bool may_play(const struct shard *shard, size_t agent)
{
    const struct step_replay *replay = shard->control->setup.policy.steps;
    for (size_t i = 0; replay && replay->settle_us && i < replay->count; i++)
        if (replay->steps[i].agent == agent)
            return true;
    return !replay || !replay->settle_us;
}

void requests_deliver_group_values(struct shard *shard)
{
    struct buffer group_values = shard->group_values;
    shard->group_values = (struct buffer){0};
    for (size_t at = 0, first = 0; at < group_values.size;) {
        memcpy(&first, group_values.data + at, sizeof first);
        const char *key = group_values.data + at + sizeof first, *json = strchr(key, '\0') + 1;
        for (size_t i = 0; i < shard->thread->session->run.group_size; i++)
            if (may_play(shard, first + i))
                TELL_AGENT(&shard->players[first + i].agent, EVENT_GROUP, .text = key, .data = json,
                           .size = strlen(json));
        at = (size_t)(strchr(json, '\0') + 1 - group_values.data);
    }
    buffer_free(&group_values);
}
