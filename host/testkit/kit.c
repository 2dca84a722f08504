/* Setting a kit up, and reading its results. */
#include "testkit/state.h"

#include "base/file.h"
#include "base/memory.h"

#include <stdlib.h>

enum { CHECK_INTERVAL_US = 2000000, FINDINGS_KEPT = 1000 };

st_kit *st_kit_new(void)
{
    st_kit *kit = must_zalloc(1, sizeof *kit);
    kit->secrets = secrets_new();
    kit->findings = findings_new(kit->secrets, FINDINGS_KEPT);
    return kit;
}

void st_kit_free(st_kit *kit)
{
    if (kit->session)
        st_kit_end(kit);
    free(kit->agents);
    free(kit->requests);
    thread_context_free(kit->thread);
    session_free(kit->session);
    for (size_t i = 0; i < kit->detector_count; i++)
        plugin_free(kit->detectors[i]);
    plugin_free(kit->adapter);
    plugin_free(kit->codec);
    findings_free(kit->findings);
    secrets_free(kit->secrets);
    settings_free(&kit->settings);
    free(kit);
}

const char *st_kit_error(st_kit *kit)
{
    if (kit->failed)
        return kit->error.text;
    return kit->session ? session_failure(kit->session) : NULL;
}

static bool record_result(st_kit *kit, bool ok)
{
    kit->failed |= !ok;
    return ok;
}

/* An adapter takes the codec that was loaded before it, or else one in codecs/ beside it. */
static bool give_codec(st_kit *kit, struct plugin *adapter)
{
    struct arena *arena = &kit->settings.arena;
    const char *folder = path_folder(arena, (adapter->loader ? adapter->loader : adapter)->path);
    adapter->codec =
        kit->codec
            ? kit->codec
            : plugin_open(arena_printf(arena, "%s/codecs/%s.so", folder, adapter->is.codec_name),
                          &kit->error);
    kit->codec = NULL;
    return adapter->codec != NULL;
}

static bool add_plugin(st_kit *kit, struct plugin *plugin)
{
    if (!plugin || (plugin->is.codec_name && !give_codec(kit, plugin))) {
        plugin_free(plugin);
        return record_result(kit, false);
    }
    if (plugin->is.kind == ST_CODEC) {
        plugin_free(kit->codec);
        kit->codec = plugin;
        return true;
    }
    bool is_adapter = plugin->is.kind == ST_ADAPTER;
    if (kit->session ||
        (is_adapter ? kit->adapter != NULL : kit->detector_count + 1 == PLUGIN_LIMIT)) {
        plugin_free(plugin);
        return record_result(
            kit, fail(&kit->error, "the kit has started, or has no room for this plugin"));
    }
    *(is_adapter ? &kit->adapter : &kit->detectors[kit->detector_count++]) = plugin;
    return true;
}

bool st_kit_load(st_kit *kit, const char *path)
{
    return add_plugin(kit, plugin_open(path, &kit->error));
}

bool st_kit_load_script(st_kit *kit, const char *loader_path, const char *path)
{
    struct plugin *loader = plugin_open(loader_path, &kit->error);
    return add_plugin(kit, loader ? plugin_open_script(loader, path, NULL, 0, &kit->error) : NULL);
}

bool st_kit_add(st_kit *kit, const st_plugin *plugin)
{
    return add_plugin(kit, plugin_adopt(plugin, "the test", &kit->error));
}

bool st_kit_set(st_kit *kit, const char *assignment)
{
    if (kit->session)
        return record_result(kit, fail(&kit->error, "options are set before st_kit_start()"));
    return record_result(kit, settings_add_assignment(&kit->settings, assignment, &kit->error));
}

static bool is_for(st_kit *kit, const struct setting *setting, const struct plugin *plugin)
{
    return strcmp(setting->section,
                  arena_printf(&kit->settings.arena, "%s.%s", plugin_kind_name(plugin->is.kind),
                               plugin->is.name)) == 0;
}

static bool configure(st_kit *kit)
{
    for (size_t i = 0; i < kit->settings.count; i++) {
        const struct setting *setting = &kit->settings.all[i];
        bool known = is_for(kit, setting, kit->adapter) || setting_is(setting, "signals", NULL);
        for (size_t j = 0; j < kit->detector_count; j++)
            known |= is_for(kit, setting, kit->detectors[j]);
        if (!known)
            return fail(&kit->error, "%s: no such plugin is loaded", setting->origin);
    }
    for (size_t i = 0; i < kit->detector_count; i++)
        if (!plugin_configure(kit->detectors[i], &kit->settings, &kit->error))
            return false;
    return plugin_configure(kit->adapter, &kit->settings, &kit->error) &&
           signal_mapping_load(&kit->signal_mapping, &kit->settings, &kit->error);
}

static void io_send(struct agent *agent, const void *data, size_t size, bool binary)
{
    (void)binary;
    struct kit_agent *sender = CONTAINER_OF(agent, struct kit_agent, agent);
    sender->last_sent = arena_copy(&sender->kit->settings.arena, data, size);
}

static bool io_connect(struct agent *agent, const st_handshake *handshake, struct error *error)
{
    (void)error;
    const char *url = handshake->url ? handshake->url : "/";
    CONTAINER_OF(agent, struct kit_agent, agent)->last_url =
        arena_strdup(&agent->thread->session->arena, url);
    return true;
}

static bool io_http(struct agent *agent, const st_request *request, struct error *error)
{
    CONTAINER_OF(agent, struct kit_agent, agent)->last_request = request->id;
    return io_connect(agent, ST_HANDSHAKE(.url = request->url), error);
}

static bool io_timer(struct agent *agent, int64_t delay_us, int64_t id, struct error *error)
{
    (void)error;
    st_kit *kit = CONTAINER_OF(agent, struct kit_agent, agent)->kit;
    APPEND(kit->requests, kit->request_count) =
        (struct kit_request){agent, agent->thread->now_us + delay_us, id, NULL, NULL};
    return true;
}

static void io_tell_group(struct agent *agent, const char *key, const char *json)
{
    st_kit *kit = CONTAINER_OF(agent, struct kit_agent, agent)->kit;
    const st_run *run = &kit->session->run;
    for (uint32_t i = 0; i < run->agent_count; i++)
        if (i / run->group_size == agent->view.agent / run->group_size)
            APPEND(kit->requests, kit->request_count) = (struct kit_request){
                &kit->agents[i].agent, agent->thread->now_us, 0,
                arena_strdup(&kit->settings.arena, key), arena_strdup(&kit->settings.arena, json)};
}

bool st_kit_start(st_kit *kit, uint32_t agent_count)
{
    static const st_plugin stand_in = {ST_PLUGIN_HEAD(ST_ADAPTER), .name = "test",
                                       .game_flags = ST_GAME_LISTS_PLAYERS,
                                       .on_connect = st_playing};
    if (kit->session)
        return record_result(kit, fail(&kit->error, "the kit has started already"));
    if ((!kit->adapter && !st_kit_add(kit, &stand_in)) || !record_result(kit, configure(kit)))
        return false;
    kit->session = session_new(&(struct session_setup){.adapter = kit->adapter,
                                                       .detectors = kit->detectors,
                                                       .detector_count = kit->detector_count,
                                                       .findings = kit->findings,
                                                       .secrets = kit->secrets,
                                                       .agent_count = agent_count,
                                                       .check_interval_us = CHECK_INTERVAL_US,
                                                       .signal_mapping = &kit->signal_mapping,
                                                       .max_signal_bytes = UINT64_MAX});
    kit->io = (struct agent_io){.send = io_send,
                                .connect = io_connect,
                                .http = io_http,
                                .timer = io_timer,
                                .tell_group = io_tell_group};
    kit->thread = thread_context_new(kit->session);
    thread_context_claim(kit->thread);
    kit->agents = must_zalloc(agent_count, sizeof *kit->agents);
    for (uint32_t i = 0; i < agent_count; i++) {
        kit->agents[i].kit = kit;
        agent_init(&kit->agents[i].agent, kit->thread, &kit->io, i);
    }
    session_start(kit->session, 0);
    return true;
}

uint64_t st_kit_count(st_kit *kit, const char *rule)
{
    struct findings_list list = findings_list(kit->findings);
    uint64_t count = 0;
    for (size_t i = 0; i < list.group_count; i++)
        if (!rule || strcmp(list.groups[i].first->rule, rule) == 0)
            count += list.groups[i].count;
    findings_list_free(&list);
    return count;
}

const char *st_kit_finding(st_kit *kit, size_t index, const char *path)
{
    struct arena *arena = &kit->settings.arena;
    struct findings_list list = findings_list(kit->findings);
    const char *json = index < list.kept_count ? list.kept[index].json : "";
    const st_value *field = value_at_path(json_parse(arena, json, strlen(json), NULL), path);
    findings_list_free(&list);
    return !field || value_text(field) ? value_text(field) : json_to_text(arena, field);
}

uint64_t st_kit_checked(st_kit *kit)
{
    uint64_t count = 0;
    for (size_t i = FIRST_DETECTOR_INDEX; kit->session && i < kit->session->instance_count; i++)
        count += kit->thread->tally.count.checks[i] + kit->session->serial->tally.count.checks[i];
    return count;
}

const char *st_kit_last_sent(st_kit *kit, uint32_t agent)
{
    return CONTAINER_OF(kit_agent(kit, agent), struct kit_agent, agent)->last_sent;
}

const char *st_kit_last_url(st_kit *kit, uint32_t agent)
{
    return CONTAINER_OF(kit_agent(kit, agent), struct kit_agent, agent)->last_url;
}

const st_view *st_kit_view(st_kit *kit, uint32_t agent)
{
    return &kit_agent(kit, agent)->view;
}
