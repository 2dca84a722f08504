#include "engine/agent.h"

#include "base/memory.h"

void agent_init(struct agent *agent, struct thread_context *thread, const struct agent_io *io,
                uint32_t id)
{
    static const struct agent_io no_output;
    *agent = (struct agent){
        .thread = thread,
        .io = io ? io : &no_output,
        .slots = must_zalloc(1, thread->session->slots_size),
        .view = {.struct_size = sizeof(st_view),
                 .agent = id,
                 .player_id = "",
                 .room = "",
                 .players = ""},
        .random = random_stream(thread->session->setup.seed, id),
        .query_random = random_stream(~thread->session->setup.seed, id),
    };
}

void agent_prefetch(const struct agent *agent)
{
    enum { LINE_BYTES = 64 };
    for (size_t at = 0; at < sizeof *agent; at += LINE_BYTES)
        __builtin_prefetch((const char *)agent + at);
    const struct session *session = agent->thread->session;
    for (uint64_t left = HOOK_OWNERS(session, on_received) | HOOK_OWNERS(session, on_sequence);
         left; left &= left - 1) {
        size_t offset = session->instances[__builtin_ctzll(left)].slot_offset;
        __builtin_prefetch(agent->slots + offset);
        __builtin_prefetch(agent->slots + offset + LINE_BYTES);
    }
    __builtin_prefetch(agent->view.player_id);
    __builtin_prefetch(agent->recent.ring[agent->recent.next].snippet);
}
