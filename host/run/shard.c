#include "run/shard.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/crash_causes.h"
#include "engine/history.h"
#include "engine/sample.h"
#include "engine/trace.h"
#include "policy/policies.h"
#include "run/load_shape.h"

#include "run/player.h"
#include "run/reconnect.h"
#include "run/requests.h"

#include <stdlib.h>

enum {
    LONGEST_BEAT_MS = 10,
    SHORTEST_CROWDED_BEAT_MS = 2,
    TICKS_PER_BEAT = 32,
    PACED_BEAT_US = 2 * US_PER_MS,
    LONGEST_REST_US = 20 * US_PER_MS,
    IDLE_PER_REST = 3,
    SAMPLING_SLICE_US = 3 * US_PER_MS,
    LEAVE_WAIT_US = US_PER_SECOND,
};

static void publish(struct shard *shard)
{
    thread_read_meter(shard->thread);
    pthread_mutex_lock(&shard->lock);
    shard->published = shard->thread->tally;
    pthread_mutex_unlock(&shard->lock);
    shard->published_us = shard->thread->now_us;
    event_flush(shard->thread);
}

/* A large shard is sampled a slice at a time, so that its agents play on meanwhile. */
static void sample_if_wanted(struct shard *shard)
{
    uint32_t wanted = shard->control->sample_wanted;
    struct thread_context *thread = shard->thread;
    if (wanted == shard->sample_taken)
        return;
    int64_t began_us = clock_steady_us(), spent_us = 0;
    if (!shard->sampled)
        buffer_truncate(shard->samples, 0);
    while (shard->sampled < shard->dialled && spent_us < SAMPLING_SLICE_US) {
        struct agent *agent = &shard->players[shard->sampled++].agent;
        event_record(thread, (struct event){.kind = EVENT_SAMPLE, .agent = agent->view.agent});
        agent_sample(agent, shard->samples);
        spent_us = clock_steady_us() - began_us;
    }
    if (spent_us > thread->tally.longest_sampling_us)
        thread->tally.longest_sampling_us = spent_us;
    if (shard->sampled < shard->dialled)
        return;
    event_flush(thread);
    shard->sampled = 0;
    shard->sample_taken = wanted;
}

/* Agents leave in batches: the library sorts closing connections, which is slow for thousands. */
static void leave(struct shard *shard)
{
    const struct history *history = shard->thread->session->history;
    if (!shard->leave_by_us)
        policies_end(&shard->policies);
    for (uint32_t i = LEAVING_AT_ONCE; !shard->leave_by_us && i < shard->dialled; i++)
        TELL_AGENT(&shard->players[i].agent, EVENT_SLOW_DOWN, .number = INT64_MAX);
    if (!shard->leave_by_us || shard->left < shard->dialled)
        shard->leave_by_us = shard->thread->now_us + LEAVE_WAIT_US;
    for (int room = LEAVING_AT_ONCE; room && shard->left < shard->dialled; room--)
        player_leave(&shard->players[shard->left++]);
    if ((shard->left == shard->dialled && shard->ended == shard->dialled) ||
        shard->thread->now_us > shard->leave_by_us || (history && history->is_silent))
        net_loop_stop(shard->loop);
}

/* A loop that never finds its sockets empty beats on time, yet reads each message late. */
static void notice_backlog(struct shard *shard)
{
    struct thread_context *thread = shard->thread;
    uint64_t idle_ns = net_loop_idle_ns(shard->loop);
    if (idle_ns != shard->idle_ns)
        shard->busy_since_us = thread->now_us;
    else if (thread->now_us - shard->busy_since_us >= STALL_US)
        event_tell_thread(
            thread, (struct event){.kind = EVENT_BEHIND,
                                   .number = thread->now_us - shard->last_beat_us,
                                   .flags = (uint64_t)(thread->now_us - shard->busy_since_us)});
    shard->idle_ns = idle_ns;
}

/* Paced steps mostly wait, and their many short beats would take the CPU from the servers. */
static void rest_if_idle(struct shard *shard)
{
    const struct step_replay *steps = shard->control->setup.policy.steps;
    if (!steps || !steps->settle_us || shard->control->leave ||
        shard->control->sample_wanted != shard->sample_taken)
        return;
    int64_t rest_us = (shard->thread->now_us - shard->active_us) / IDLE_PER_REST;
    shard->is_resting = rest_us > PACED_BEAT_US;
    if (shard->is_resting)
        net_loop_set_next_beat(shard->loop, rest_us < LONGEST_REST_US ? rest_us : LONGEST_REST_US);
}

static void on_beat(void *user)
{
    struct shard *shard = user;
    shard_read_clock(shard);
    if (!shard->leave_by_us)
        notice_backlog(shard);
    shard->last_beat_us = shard->thread->now_us;
    if (shard->server_deaths != shard->control->server_deaths) {
        shard->server_deaths = shard->control->server_deaths;
        crash_causes_note_death(shard->thread->session, shard->server_deaths);
        reconnect_after_restart(shard);
    }
    if (shard->control->leave) {
        leave(shard);
        return;
    }
    wheel_advance(&shard->wheel, shard->thread->now_us);
    requests_deliver_group_values(shard);
    policies_beat(&shard->policies);
    if (!shard->control->setup.policy.steps)
        shape_apply(shard);
    if (shard->traced)
        trace_flush(shard->traced);
    sample_if_wanted(shard);
    shard->awake_us = thread_awake_us(shard->thread);
    if (shard->thread->now_us / PUBLISH_US != shard->published_us / PUBLISH_US)
        publish(shard);
    if (shard->after_beat)
        shard->after_beat(shard);
    rest_if_idle(shard);
}

/*
 * Each wake-up costs CPU, so the loop beats only as often as the shortest period needs. But replies
 * wait while a beat's agents tick, which would show as latency, so few may be due in one.
 */
static int64_t beat_us_for(const struct swarm_setup *setup, uint32_t agents)
{
    int64_t shortest_us =
        setup->tick_us < setup->ping_interval_us ? setup->tick_us : setup->ping_interval_us;
    if (setup->policy.steps && setup->policy.steps->settle_us)
        return PACED_BEAT_US;
    int64_t beat_ms = shortest_us / US_PER_MS / 5,
            crowded_ms = shortest_us * TICKS_PER_BEAT / (agents ? agents : 1) / US_PER_MS;
    crowded_ms = crowded_ms > SHORTEST_CROWDED_BEAT_MS ? crowded_ms : SHORTEST_CROWDED_BEAT_MS;
    beat_ms = beat_ms < crowded_ms ? beat_ms : crowded_ms;
    return (beat_ms < 1 ? 1 : beat_ms > LONGEST_BEAT_MS ? LONGEST_BEAT_MS : beat_ms) * US_PER_MS;
}

struct net_loop *shard_loop_new(const struct swarm_setup *setup, struct error *error)
{
    const st_plugin *game = &setup->session->setup.adapter->is;
    const struct plugin *codec = setup->session->setup.adapter->codec;
    return net_loop_new(&(struct net_setup){.endpoint = setup->endpoint,
                                            .may_need_tls = game->on_prepare || game->on_response,
                                            .is_binary = codec && codec->as_codec.is_binary,
                                            .max_message_bytes = setup->max_message_bytes,
                                            .max_unsent_bytes = setup->max_unsent_bytes,
                                            .connect_timeout_us = setup->connect_timeout_us},
                        error);
}

void shard_init(struct shard *shard)
{
    const struct swarm_setup *setup = &shard->control->setup;
    shard->thread = thread_context_new(setup->session);
    shard->thread->number = shard->index + 1;
    shard->player_count = agents_of_thread(&setup->session->run, shard->index, setup->threads);
    shard->players = must_zalloc(shard->player_count, sizeof *shard->players);
    shard->policies =
        (struct policies){.setup = setup->policy,
                          .duration_us = setup->duration_us,
                          .tick_us = setup->tick_us,
                          .connect_timeout_us = setup->connect_timeout_us,
                          .thread = shard->thread,
                          .agents = must_zalloc(shard->player_count, sizeof(struct agent *)),
                          .agent_count = shard->player_count,
                          .control = &player_control};
    pthread_mutex_init(&shard->lock, NULL);
    wheel_init(&shard->wheel, beat_us_for(setup, shard->player_count));
}

void shard_run(struct shard *shard)
{
    thread_context_claim(shard->thread);
    /* Groups go to the shards in turn, each whole. */
    uint32_t size = (uint32_t)shard->thread->session->run.group_size;
    for (uint32_t i = 0; i < shard->player_count; i++) {
        struct player *player = &shard->players[i];
        player_init(player, shard,
                    (shard->index + i / size * shard->control->setup.threads) * size + i % size);
        shard->policies.agents[player->agent.index = i] = &player->agent;
        shard->traced = player->agent.trace ? &player->agent : shard->traced;
    }
    policies_create(&shard->policies);
    shard->busy_since_us = shard->last_beat_us = clock_steady_us() - shard->control->began_us;
    net_loop_run(shard->loop, shard->wheel.slot_us, on_beat, shard);
    policies_free(&shard->policies);
    for (uint32_t i = 0; i < shard->player_count; i++)
        player_free(&shard->players[i]);
    publish(shard);
}

void shard_free(struct shard *shard)
{
    thread_context_free(shard->thread);
    free(shard->policies.agents);
    free(shard->players);
    buffer_free(&shard->group_values);
    pthread_mutex_destroy(&shard->lock);
}
