/* What an adapter calls: to send, and to publish what its agent knows. */
#include "base/text.h"
#include "engine/lifecycle.h"
#include "engine/messages.h"
#include "engine/services.h"
#include "engine/timing.h"

enum { NAME_LIMIT = 1024, PLAYER_LIST_BYTES = 1 << 20 };

uint64_t service_random(st_ctx *ctx, uint64_t below)
{
    struct agent *agent = played_agent(ctx, "st_random");
    return agent ? random_below(agent->in_query ? &agent->query_random : &agent->random, below) : 0;
}

void service_send(st_ctx *ctx, const void *data, uint64_t size, uint32_t flags)
{
    struct agent *agent = played_agent(ctx, "st_send");
    if (!agent)
        return;
    /* Without `encode`, a raw frame is one of the game's messages. It is logged, but cannot be
     * mutated. */
    if (!game_of(agent)->encode && (ctx->run->episode || agent->in_login.kind == OUT_OF_TURN) &&
        !agent->misbehaviour)
        agent_prepare_message(agent, NULL, size ? st_from_json(ctx, data, size) : NULL, flags);
    agent_send(agent, size ? data : "", size, NULL, flags);
}

void service_send_value(st_ctx *ctx, const st_value *value, uint32_t flags)
{
    struct agent *agent = played_agent(ctx, "st_send_value");
    if (agent)
        agent_send_value(agent, value, flags);
}

void service_deliver(st_ctx *ctx, const void *data, uint64_t size, const st_value *value)
{
    struct agent *agent = played_agent(ctx, "st_deliver");
    if (!agent || agent->closing)
        return;
    if (agent->current_message && data == agent->current_message->data &&
        size == agent->current_message->size) {
        st_message whole = *agent->current_message;
        whole.value = value;
        agent_deliver(agent, &whole);
        return;
    }
    bool binary = (agent->current_message && agent->current_message->flags & ST_MESSAGE_BINARY) ||
                  utf8_valid_prefix(data, size) < size;
    st_message message = {sizeof message,
                          binary ? ST_MESSAGE_BINARY : 0,
                          arena_copy(&agent->thread->scratch, data, size),
                          size,
                          hash_bytes(0, data, size),
                          value,
                          NULL,
                          NULL};
    agent_deliver(agent, &message);
}

void service_mark(st_ctx *ctx, uint32_t flags)
{
    struct agent *agent = played_agent(ctx, "st_mark");
    if (agent && agent->current_message)
        agent->current_message->flags |= flags & ~(uint32_t)ST_MESSAGE_BINARY;
}

void service_pong(st_ctx *ctx, int64_t id)
{
    struct agent *agent = played_agent(ctx, "st_pong");
    if (!agent)
        return;
    service_mark(ctx, ST_MESSAGE_HEARTBEAT);
    agent_pong(agent, id, false);
}

void service_error(st_ctx *ctx, uint32_t kind, const char *code, const char *text)
{
    struct agent *agent = played_agent(ctx, "st_error_reply, st_rejected or st_malformed");
    if (!agent)
        return;
    if (kind == ST_ERROR_MALFORMED)
        service_mark(ctx, ST_MESSAGE_MALFORMED);
    if (kind == ST_ERROR_REPLY)
        service_mark(ctx, agent->view.misbehaved ? ST_MESSAGE_REPLY | ST_MESSAGE_ANSWER
                                                 : ST_MESSAGE_ANSWER);
    agent_error(agent, kind, code, text);
    if (kind != ST_ERROR_REJECTED || agent->closing)
        return;
    AGENT_OUTPUT(agent, rejected, agent, text ? text : "");
    agent_hang_up(agent, CLOSE_NORMAL);
}

void service_secret(st_ctx *ctx, const char *text)
{
    if (text)
        secrets_add(call_of(ctx)->thread->session->setup.secrets, text, strlen(text));
}

void service_playing(st_ctx *ctx)
{
    struct agent *agent = played_agent(ctx, "st_playing");
    if (!agent || agent->closing || agent->view.phase != ST_LOGGING_IN)
        return;
    agent_set_phase(agent, ST_PLAYING);
    agent->thread->tally.count.played += !agent->has_played;
    if (!agent->has_played)
        agent->thread->tally.last_joined_us = agent->thread->now_us;
    agent->has_played = true;
    AGENT_OUTPUT(agent, playing, agent);
}

/* A name past the limit ends in its hash, so that two long names stay two. */
static const char *bounded(struct agent *agent, const char *name)
{
    if (!name || strnlen(name, NAME_LIMIT + 1) <= NAME_LIMIT)
        return arena_strdup(&agent->thread->scratch, name ? name : "");
    return arena_printf(&agent->thread->scratch, "%.*s#%016llx",
                        (int)utf8_cut(name, NAME_LIMIT, NAME_LIMIT / 2), name,
                        (unsigned long long)hash_text(0, name));
}

static const char *set_name(struct agent *agent, struct buffer *kept, const char *name)
{
    name = bounded(agent, name);
    buffer_truncate(kept, 0);
    buffer_add_text(kept, name);
    return kept->data;
}

void service_set_player_id(st_ctx *ctx, const char *id)
{
    struct agent *agent = played_agent(ctx, "st_set_player_id");
    if (!agent || (id && strcmp(id, agent->view.player_id) == 0))
        return;
    agent->view.player_id = set_name(agent, &agent->player_id, id);
    step_log_add(&agent->thread->session->steps, agent->thread->now_us, agent->view.agent,
                 STEP_GETS_ID, -1, NULL, agent->view.player_id);
}

void service_enter_room(st_ctx *ctx, const char *room)
{
    struct agent *agent = played_agent(ctx, "st_enter_room");
    if (!agent)
        return;
    agent->view.room = set_name(agent, &agent->room, room);
    agent->view.room_visit++;
    service_clear_players(ctx);
}

void service_clear_players(st_ctx *ctx)
{
    struct agent *agent = played_agent(ctx, "st_clear_players");
    if (!agent)
        return;
    buffer_truncate(&agent->players, 0);
    agent->view.player_count = 0;
    agent->view.unreliable = false;
    agent->got_whole_list = true;
}

void service_add_player(st_ctx *ctx, const char *id)
{
    struct agent *agent = played_agent(ctx, "st_add_player");
    if (!agent || !id || !*id)
        return;
    if (agent->players.size > PLAYER_LIST_BYTES) {
        agent->view.unreliable = true;
        return;
    }
    id = bounded(agent, id);
    buffer_add(&agent->players, id, strlen(id) + 1);
    agent->view.players = agent->players.data;
    agent->view.player_count++;
    agent->thread->tally.count.meetings = 1;
}

void service_remove_player(st_ctx *ctx, const char *id)
{
    struct agent *agent = played_agent(ctx, "st_remove_player");
    if (!agent || agent->view.unreliable)
        return;
    id = bounded(agent, id);
    ST_EACH (listed, agent->view.players) {
        if (strcmp(listed, id) == 0) {
            buffer_remove(&agent->players, (size_t)(listed - agent->players.data), strlen(id) + 1);
            agent->view.player_count--;
            return;
        }
    }
}

void service_sequence(st_ctx *ctx, const char *stream, int64_t number, bool starts)
{
    struct agent *agent = played_agent(ctx, "st_sequence");
    if (agent)
        TELL(agent->thread, agent, FIRST_DETECTOR_INDEX, on_sequence,
             (&call.ctx, stream ? stream : "", number, starts));
}

void service_name_message(st_ctx *ctx, const char *type)
{
    struct agent *agent = played_agent(ctx, "st_name_message");
    if (agent && agent->current_message && type)
        agent->current_message->type = arena_strdup(&agent->thread->scratch, type);
}

void service_answers(st_ctx *ctx, const char *action)
{
    struct agent *agent = played_agent(ctx, "st_answers");
    service_mark(ctx, ST_MESSAGE_REPLY | ST_MESSAGE_ANSWER);
    if (agent && agent->current_message && action)
        agent->current_message->answers = arena_strdup(&agent->thread->scratch, action);
}
