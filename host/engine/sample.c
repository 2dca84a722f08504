#include "engine/sample.h"

#include "base/memory.h"
#include "engine/call.h"

#include <stdlib.h>

/* A sample is this, the three texts, and then its shares. Each part is padded to 8 bytes. */
struct sample_head {
    uint32_t size, shares_offset;
    uint32_t agent, phase, unreliable, room_visit, player_count;
    uint32_t misbehaved;
};

struct share_head {
    uint32_t instance, size;
};

struct sample_index {
    uint32_t count;
    struct indexed {
        const struct sample_head *head;
        st_view view;
    } agents[];
};

static size_t padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static void pad(struct buffer *batch)
{
    buffer_add(batch, (const char[8]){0}, padded(batch->size) - batch->size);
}

static void end_share(struct buffer *batch, size_t start, size_t instance)
{
    struct share_head head = {(uint32_t)instance, (uint32_t)(batch->size - start - sizeof head)};
    memcpy(batch->data + start, &head, sizeof head);
    if (head.size)
        pad(batch);
    else
        buffer_truncate(batch, start);
}

static void gather_shares(struct agent *agent, struct buffer *batch)
{
    const struct session *session = agent->thread->session;
    for (size_t instance = 0; instance < session->instance_count; instance++) {
        if (!session->instances[instance].plugin->is.on_sample)
            continue;
        size_t start = batch->size;
        buffer_extend(batch, sizeof(struct share_head));
        struct call call;
        call_begin(&call, agent->thread, agent, instance, "on_sample");
        call.sample = batch;
        call.instance->plugin->is.on_sample(&call.ctx);
        call_end(&call);
        end_share(batch, start, instance);
    }
}

void agent_sample(struct agent *agent, struct buffer *batch)
{
    size_t start = batch->size;
    bool may_have_missed_a_change = agent_may_lose_messages(agent) && !agent->got_whole_list;
    agent->got_whole_list = false;
    struct sample_head head = {
        .agent = agent->view.agent,
        .phase = agent->closing ? ST_OUT : agent->view.phase,
        .unreliable = agent->view.unreliable || agent_is_behind(agent) || may_have_missed_a_change,
        .room_visit = agent->view.room_visit,
        .player_count = agent->view.player_count,
        .misbehaved = agent->view.misbehaved != 0,
    };
    buffer_extend(batch, sizeof head);
    buffer_add(batch, agent->view.player_id, agent->player_id.size + 1);
    buffer_add(batch, agent->view.room, agent->room.size + 1);
    buffer_add(batch, agent->view.players, agent->players.size + 1);
    pad(batch);
    head.shares_offset = (uint32_t)(batch->size - start);
    if (agent_is_playing(agent))
        gather_shares(agent, batch);
    head.size = (uint32_t)(batch->size - start);
    memcpy(batch->data + start, &head, sizeof head);
}

static bool texts_are_sound(const struct sample_head *head)
{
    const char *at = (const char *)(head + 1), *end = (const char *)head + head->shares_offset;
    uint64_t count = 2ULL + head->player_count;
    for (uint64_t i = 0; i <= count; i++) {
        const char *stop = memchr(at, '\0', (size_t)(end - at));
        if (!stop || (i >= 2 && (stop == at) != (i == count)))
            return false;
        at = stop + 1;
    }
    return true;
}

static bool shares_are_sound(const struct sample_head *head)
{
    size_t at = head->shares_offset;
    while (at < head->size)
        at += sizeof(struct share_head) +
              padded(((const struct share_head *)((const char *)head + at))->size);
    return at == head->size;
}

bool sample_batch_is_sound(const struct buffer *batch, uint32_t agent_count)
{
    for (size_t at = 0; at < batch->size;) {
        const struct sample_head *head = (const void *)(batch->data + at);
        if (batch->size - at < sizeof *head || head->size > batch->size - at || head->size % 8 ||
            head->shares_offset % 8 || head->shares_offset < sizeof *head ||
            head->shares_offset > head->size || head->agent >= agent_count ||
            head->phase > ST_OUT || !texts_are_sound(head) || !shares_are_sound(head))
            return false;
        at += head->size;
    }
    return true;
}

struct sample_index *sample_index_new(uint32_t agent_count)
{
    struct sample_index *index =
        must_zalloc(1, sizeof *index + agent_count * sizeof(struct indexed));
    index->count = agent_count;
    return index;
}

void sample_index_free(struct sample_index *index)
{
    free(index);
}

void sample_index_add(struct sample_index *index, const struct buffer *batch)
{
    for (size_t at = 0; at < batch->size;) {
        const struct sample_head *head = (const void *)(batch->data + at);
        const char *player_id = (const char *)(head + 1), *room = strchr(player_id, '\0') + 1;
        index->agents[head->agent] = (struct indexed){
            head,
            {.struct_size = sizeof(st_view),
             .agent = head->agent,
             .phase = head->phase,
             .unreliable = head->unreliable,
             .room_visit = head->room_visit,
             .player_count = head->player_count,
             .misbehaved = head->misbehaved,
             .player_id = player_id,
             .room = room,
             .players = strchr(room, '\0') + 1},
        };
        at += head->size;
    }
}

void sample_index_clear(struct sample_index *index)
{
    for (uint32_t i = 0; i < index->count; i++)
        index->agents[i].head = NULL;
}

const st_view *sample_view(const struct sample_index *index, uint32_t agent)
{
    return agent < index->count && index->agents[agent].head ? &index->agents[agent].view : NULL;
}

const void *sample_share(const struct sample_index *index, uint32_t agent, size_t instance,
                         uint64_t *size)
{
    if (!sample_view(index, agent))
        return NULL;
    const struct sample_head *head = index->agents[agent].head;
    for (size_t at = head->shares_offset; at < head->size;) {
        const struct share_head *share = (const void *)((const char *)head + at);
        if (share->instance == instance) {
            if (size)
                *size = share->size;
            return share + 1;
        }
        at += sizeof *share + padded(share->size);
    }
    return NULL;
}
