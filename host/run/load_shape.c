#include "run/load_shape.h"

#include "base/clock.h"
#include "base/text.h"
#include "config/options.h"
#include "run/player.h"
#include "run/reconnect.h"

#include <math.h>

enum { MOST_AGENTS = 10000000 };

static bool read_stage(struct arena *arena, const char *text, struct load_stage *stage,
                       struct error *error)
{
    static const st_option length = {.type = OPTION_SECONDS, .max = 3e13},
                           agents = {.type = ST_OPTION_INT,
                                     .offset = offsetof(struct load_stage, agents),
                                     .max = MOST_AGENTS};
    char *count = arena_strdup(arena, text), *time = strsep(&count, ":");
    if (!count)
        return fail(error, "expected TIME:AGENTS, such as 30s:100");
    return option_parse(arena, &length, text_trim(time), stage, error) &&
           option_parse(arena, &agents, text_trim(count), stage, error);
}

bool shape_read_stages(struct shape *shape, struct arena *arena, const char *list,
                       struct error *error)
{
    size_t count = 0;
    int64_t total_us = 0;
    ST_EACH (text, list)
        count++;
    struct load_stage *stages = arena_zalloc(arena, count * sizeof *stages);
    shape->stages = stages;
    shape->stage_count = 0;
    ST_EACH (text, list) {
        if (!read_stage(arena, text, &stages[shape->stage_count], error))
            return fail_in(error, "stage %zu, \"%.40s\"", shape->stage_count + 1, text);
        total_us += stages[shape->stage_count++].length_us;
    }
    return !count || (stages[0].agents && total_us >= US_PER_MS) ||
           fail(error, "the first stage needs some agents, and the stages some time");
}

/* Agents with ids below this are wanted. */
static int64_t shape_wanted(const struct shape *shape, int64_t now_us)
{
    int64_t from = 0;
    for (size_t i = 0; i < shape->stage_count; i++) {
        const struct load_stage *stage = &shape->stages[i];
        if (now_us < stage->length_us)
            return from + (int64_t)ceil((double)(stage->agents - from) * (double)now_us /
                                        (double)stage->length_us);
        now_us -= stage->length_us;
        from = stage->agents;
    }
    return from;
}

/* A group comes and goes together, so that none of it waits long for the rest. */
static void bring_in(struct shard *shard, int64_t wanted)
{
    uint64_t group_size = shard->thread->session->run.group_size;
    for (uint32_t left = shard_most_connects(shard);
         left && shard_may_connect(shard) && shard->present < shard->player_count &&
         shard->players[shard->present].agent.view.agent < wanted;
         left--) {
        for (uint64_t i = 0; i < group_size; i++) {
            struct player *player = &shard->players[shard->present++];
            if (shard->present <= shard->dialled) {
                reconnect_recall(player);
            } else {
                shard->dialled++;
                player_connect(player);
            }
        }
    }
}

static void send_away(struct shard *shard, int64_t wanted)
{
    uint64_t group_size = shard->thread->session->run.group_size;
    for (int left = LEAVING_AT_ONCE;
         left && shard->present &&
         shard->players[shard->present - group_size].agent.view.agent >= wanted;
         left--)
        for (uint64_t i = 0; i < group_size; i++)
            reconnect_dismiss(&shard->players[--shard->present]);
}

/* Groups take turns, by a count that every thread keeps alike, so the oldest goes first. */
static void churn(struct shard *shard, int64_t wanted)
{
    const struct swarm_setup *setup = &shard->control->setup;
    uint64_t size = shard->thread->session->run.group_size,
             groups = ((uint64_t)wanted + size - 1) / size,
             due = (uint64_t)(setup->shape.churn * (double)shard->thread->now_us / US_PER_SECOND) /
                   size;
    shard->churns = due - shard->churns > groups ? due - groups : shard->churns;
    for (; shard->churns < due; shard->churns++) {
        uint64_t group = shard->churns % groups, first = group / setup->threads * size;
        if (group % setup->threads != shard->index || first >= shard->present ||
            !agent_is_playing(&shard->players[first].agent) || shard->players[first].lost)
            continue;
        shard->thread->tally.count.churned += size;
        for (uint64_t i = 0; i < size; i++)
            player_note_step(&shard->players[first + i], STEP_LEAVES);
        reconnect_regroup(&shard->players[first], true);
    }
}

void shape_apply(struct shard *shard)
{
    const struct swarm_setup *setup = &shard->control->setup;
    int64_t now_us = shard->thread->now_us, all = setup->session->setup.agent_count,
            wanted = setup->shape.stage_count ? shape_wanted(&setup->shape, now_us)
                     : setup->stagger_us      ? now_us / setup->stagger_us + 1
                                              : all;
    wanted = wanted < all ? wanted : all;
    bring_in(shard, wanted);
    send_away(shard, wanted);
    if (setup->shape.churn > 0)
        churn(shard, wanted);
}
