#include "engine/session.h"

#include "base/memory.h"
#include "base/text.h"
#include "engine/call.h"
#include "engine/history.h"
#include "engine/sample.h"
#include "engine/services.h"
#include "engine/signals.h"

#include <stdalign.h>
#include <stdlib.h>

enum { USUAL_HISTORY_BYTES = 1 << 20 };

static void add_instance(struct session *session, const struct plugin *plugin)
{
    const size_t alignment = alignof(max_align_t);
    struct plugin_instance *instance = &session->instances[session->instance_count++];
    instance->plugin = plugin;
    instance->slot_offset = session->slots_size;
    instance->swarm_slot = must_zalloc(1, plugin->is.swarm_size);
    session->slots_size += (plugin->is.agent_size + alignment - 1) / alignment * alignment;
    void *places[HOOK_PLACES];
    memcpy(places, &plugin->is, sizeof places);
    for (size_t i = 0; i < HOOK_PLACES; i++)
        session->hook_owners[i] |= (uint64_t)(places[i] != NULL) << (instance - session->instances);
}

struct session *session_new(const struct session_setup *setup)
{
    struct session *session = must_zalloc(1, sizeof *session);
    const st_plugin *game = &setup->adapter->is;
    session->setup = *setup;
    session->host = &host_table;
    session->run = (st_run){
        .struct_size = sizeof(st_run),
        .agent_count = setup->agent_count,
        .game_flags = game->game_flags | (setup->is_lossy ? ST_GAME_LOSSY : 0U) |
                      (setup->lacks_pings && !game->ping ? ST_GAME_NO_PINGS : 0U),
        .game = game->name,
        .expected_errors = text_split_commas(&session->arena, game->expected_errors),
        .group_size = setup->group_size  ? setup->group_size
                      : game->group_size ? game->group_size
                                         : 1,
        .url_path = setup->url_path ? setup->url_path : "/",
        .reconnect_window_us = game->reconnect_window_us,
        .watches_server = setup->watches_server,
        .episode = setup->episode,
    };
    session->expected_closes = text_split_commas(&session->arena, game->expected_closes);
    add_instance(session, setup->adapter);
    for (size_t i = 0; i < setup->detector_count; i++)
        add_instance(session, setup->detectors[i]);
    session->introspect = or_out_of_memory(st_introspect_new());
    signal_queue_init(&session->emitted);
    step_log_init(&session->steps,
                  setup->history_bytes ? setup->history_bytes : USUAL_HISTORY_BYTES);
    session->serial = thread_context_new(session);
    thread_context_claim(session->serial);
    session->samples = sample_index_new(setup->agent_count);
    session->last_check_us = -setup->check_interval_us;
    return session;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    for (size_t i = 0; i < session->instance_count; i++)
        free(session->instances[i].swarm_slot);
    sample_index_free(session->samples);
    thread_context_free(session->serial);
    st_introspect_free(session->introspect);
    signal_queue_free(&session->emitted);
    map_free(&session->cooldowns);
    map_free(&session->earlier_suspicions);
    map_free(&session->crash_causes.uses);
    map_free(&session->crash_causes.deaths);
    step_log_free(&session->steps);
    arena_free(&session->arena);
    free(session);
}

void session_start(struct session *session, int64_t epoch_ms)
{
    session->epoch_ms = epoch_ms;
    TELL(session->serial, NULL, ADAPTER_INDEX, on_start, (&call.ctx));
}

/* An adapter may name its agents' rooms and list nobody in them. */
static void look_for_roommates(struct session *session)
{
    struct map rooms = {0};
    uint64_t *meetings = &session->serial->tally.count.meetings;
    for (uint32_t agent = 0; !*meetings && agent < session->run.agent_count; agent++) {
        const st_view *view = sample_view(session->samples, agent);
        *meetings = view && *view->room && map_count(&rooms, hash_text(0, view->room)) > 1;
    }
    map_free(&rooms);
}

void session_check(struct session *session, int64_t now_us, const struct buffer *batches,
                   size_t batch_count)
{
    st_check check = {
        .struct_size = sizeof check,
        .too_soon = now_us - session->last_check_us < session->setup.check_interval_us / 4,
    };
    session->serial->now_us = session->last_check_us = now_us;
    for (size_t i = 0; i < batch_count; i++)
        sample_index_add(session->samples, &batches[i]);
    look_for_roommates(session);
    session->check_is_too_soon = check.too_soon;
    TELL(session->serial, NULL, ADAPTER_INDEX, on_check, (&call.ctx, &check));
    if (!check.too_soon) {
        map_free(&session->earlier_suspicions);
        session->earlier_suspicions = session->suspicions;
        session->suspicions = (struct map){0};
    }
    sample_index_clear(session->samples);
    session_analyse(session, now_us, false);
}

void session_server(struct session *session, int64_t now_us, const st_server_news *news)
{
    session->serial->now_us = now_us;
    TELL(session->serial, NULL, FIRST_DETECTOR_INDEX, on_server, (&call.ctx, news));
    if (news->kind == ST_SERVER_USAGE && session->history)
        history_add(session->history,
                    (st_event){.kind = ST_EVENT_MEMORY,
                               .time_us = now_us,
                               .value = &(st_value){ST_NUMBER, NUMBER_INT,
                                                    .integer = (int64_t)news->memory_bytes}});
    if (news->kind == ST_SERVER_USAGE) {
        session->serial->tally.count.server_seen_us = (uint64_t)now_us;
        session->serial->tally.count.server_memory_bytes = news->memory_bytes;
        session->serial->tally.count.server_cpu_us =
            news->cpu_seconds > 0 && news->cpu_seconds < 1e12 ? (uint64_t)(news->cpu_seconds * 1e6)
                                                              : 0;
    }
    if (news->kind == ST_SERVER_EXIT)
        step_log_add(&session->steps, now_us, 0, STEP_RESTART, -1, NULL, "");
}

void session_experiment(struct session *session, struct beliefs *beliefs,
                        const st_experiment *experiment)
{
    session->beliefs = beliefs;
    TELL(session->serial, NULL, FIRST_DETECTOR_INDEX, on_experiment, (&call.ctx, experiment));
    session->beliefs = NULL;
    map_free(&session->cooldowns);
    session->cooldowns = (struct map){0};
}

void session_end(struct session *session, int64_t now_us)
{
    session_analyse(session, now_us, true);
    TELL(session->serial, NULL, ADAPTER_INDEX, on_end, (&call.ctx));
}

bool session_check_params(struct session *session, const st_action *action, const st_value *params,
                          struct error *error)
{
    if (!action->check)
        return true;
    struct call call;
    call_begin(&call, session->serial, NULL, ADAPTER_INDEX, "an action's check");
    const char *problem = action->check(&call.ctx, action, params);
    bool ok = !problem || fail(error, "%s", problem);
    call_end(&call);
    return ok;
}
