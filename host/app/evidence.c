#include "app/evidence.h"

#include "app/stored_settings.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/options.h"
#include "policy/explorer.h"
#include "policy/library.h"
#include "policy/repro.h"

#include <stdlib.h>

enum {
    MOST_STEPS = 50000,
    MOST_SAVED = 200,
    FILE_LIMIT = 64 << 20,
    SLOWEST_RULE_US = 6 * US_PER_SECOND
};

/* A parameter that is some agent's player id is written as that agent. */
static const st_value *params_of(struct arena *arena, const struct past_step *step,
                                 const struct map *players)
{
    const st_value *params = json_parse(arena, step->text, strlen(step->text), &(struct error){0});
    st_member *members = arena_alloc(arena, value_size(params) * sizeof *members);
    for (uint64_t i = 0; i < value_size(params); i++) {
        const char *id = value_text(value_at(params, i));
        const int64_t *agent = id ? map_find(players, hash_text(0, id)) : NULL;
        members[i] = (st_member){
            value_key_at(params, i),
            !agent ? value_at(params, i)
                   : value_of_members(
                         arena,
                         &(st_member){REPRO_PLAYER_KEY,
                                      value_of_string(arena, arena_printf(arena, "agent-%lld",
                                                                          (long long)*agent))},
                         1)};
    }
    return value_of_members(arena, members, value_size(params));
}

/* An agent that never acted gets a step in which it only joins. */
static void take_steps(struct repro *repro, const struct step_list *past, size_t first,
                       const st_plugin *game)
{
    struct map players = {0}, actors = {0};
    for (size_t i = first; i < past->count; i++)
        if (past->all[i].kind == STEP_ACTS)
            map_put(&actors, past->all[i].agent + 1ULL, 0);
    for (const struct past_step *step = past->all; step < past->all + past->count; step++) {
        if (step->kind == STEP_GETS_ID)
            map_put(&players, hash_text(0, step->text), step->agent);
        bool only_joins = step->kind == STEP_JOINS && !map_find(&actors, step->agent + 1ULL);
        bool counts =
            step->kind == STEP_ACTS || step->kind == STEP_LEAVES || step->kind == STEP_RETURNS;
        if (!only_joins && (!counts || step < past->all + first))
            continue;
        int64_t at_us = step->time_us - past->all[first].time_us,
                earlier_us = repro->count ? repro->steps[repro->count - 1].at_us : 0;
        APPEND(repro->steps, repro->count) = (struct repro_step){
            .agent = step->agent,
            .at_us = at_us > earlier_us ? at_us : earlier_us,
            .action = step->action < 0 ? NULL : &game->actions[step->action],
            .params = step->action < 0 ? NULL : params_of(&repro->arena, step, &players),
            .misbehaviour = step->misbehaviour,
            .leaves = step->kind == STEP_LEAVES};
    }
    map_free(&players);
    map_free(&actors);
}

/* The last goodbyes can cause only what the server itself shows. They would end any other fault. */
static void drop_last_goodbyes(struct step_list *past, const struct session *session,
                               const struct finding *finding)
{
    size_t kept = 0;
    for (size_t i = FIRST_DETECTOR_INDEX; i < session->instance_count; i++)
        if (session->instances[i].plugin->is.on_server &&
            strcmp(session->instances[i].plugin->is.name, finding->category) == 0)
            return;
    for (size_t i = 0; i < past->count; i++)
        if (past->all[i].kind != STEP_LEAVES || strcmp(past->all[i].text, STEP_AT_THE_END) != 0)
            past->all[kept++] = past->all[i];
    past->count = kept;
}

static const st_value *tree_of(struct evidence *evidence, const struct step_list *past,
                               int64_t agent)
{
    enum tree_source source = HANDWRITTEN;
    const struct tree *dealt =
        agent < 0 ? NULL : tree_pool_assign(evidence->pool, (uint32_t)agent, &source);
    if (dealt)
        return tree_origin(dealt) ? dealt->json : NULL;
    struct buffer json = {0};
    for (size_t i = past->count; !json.size && i-- > 0;)
        if (past->all[i].kind == STEP_TAKES_TREE && past->all[i].agent == agent)
            explorer_write_recalled(&json, past->all[i].text, evidence->pool);
    const st_value *tree =
        json_parse(&evidence->arena, buffer_text(&json), json.size, &(struct error){0});
    buffer_free(&json);
    return tree;
}

static void exhibit(struct evidence *evidence, const struct group *group)
{
    struct workspace *workspace = evidence->workspace;
    struct session *session = workspace->session;
    const struct finding *finding = group->first;
    int64_t found_us = (finding->timestamp_ms - session->epoch_ms) * US_PER_MS;
    struct step_list past = step_log_between(&session->steps, 0, found_us + US_PER_MS);
    drop_last_goodbyes(&past, session, finding);
    size_t first = past.count;
    while (first > 0 && past.count - first < MOST_STEPS &&
           !(past.all[first - 1].kind == STEP_RESTART && past.all[first - 1].time_us < found_us))
        first--;
    struct repro repro = {.game = session->run.game,
                          .fingerprint = group->fingerprint,
                          .seed = (int64_t)session->setup.seed,
                          .group_size = (int64_t)session->run.group_size,
                          .tick_us = workspace->run.tick_us,
                          .ping_interval_us = workspace->run.ping_interval_us,
                          .check_interval_us = workspace->run.check_interval_us,
                          .cut = past.count - first == MOST_STEPS || (!first && past.cut_until_us)};
    if (first < past.count)
        take_steps(&repro, &past, first, &workspace->adapter->is);
    repro.suspect =
        agent_number_of(finding->agent ? value_of_string(&repro.arena, finding->agent)
                                       : value_at_path(finding->misbehaviours, "0.agentId"));
    repro.suspect =
        repro.suspect < 0 && repro.count ? repro.steps[repro.count - 1].agent : repro.suspect;
    repro.finding = repro_finding_value(&repro.arena, finding, repro.suspect);
    repro.settings = plugin_settings_of(workspace, &repro.arena, false);
    const char *folder = path_join(&evidence->arena, workspace->run.out, "repro"),
               *path = arena_printf(&evidence->arena, "%s/%s.json", folder, group->fingerprint);
    struct error error;
    if (repro.count)
        repro.wait_us = found_us - past.all[first].time_us - repro.steps[repro.count - 1].at_us +
                        repro.check_interval_us + SLOWEST_RULE_US;
    if (repro.count &&
        (!folder_create(folder, &error) || !repro_write(&repro, path, workspace->secrets, &error)))
        notice("%s", error.text);
    else if (repro.count)
        APPEND(evidence->saved, evidence->count) =
            (struct saved_repro){arena_strdup(&evidence->arena, group->fingerprint), finding->rule,
                                 path, tree_of(evidence, &past, repro.suspect)};
    repro_free(&repro);
    step_list_free(&past);
}

void evidence_gather(struct evidence *evidence, int64_t heard_until_us)
{
    struct findings *findings = evidence->workspace->findings;
    if (findings_group_count(findings) == evidence->groups_seen)
        return;
    struct findings_list list = findings_list(findings);
    for (; evidence->groups_seen < list.group_count; evidence->groups_seen++) {
        const struct group *group = &list.groups[evidence->groups_seen];
        if (group->first->timestamp_ms - evidence->workspace->session->epoch_ms >=
            heard_until_us / US_PER_MS)
            break;
        if (group->first->severity >= ST_JANK && evidence->count < MOST_SAVED)
            exhibit(evidence, group);
    }
    findings_list_free(&list);
}

/* One that is there already may have been shrunk or edited, so only a shrunk one with fewer steps
 * replaces it. */
static bool file_repro(struct library *library, const struct saved_repro *exhibit, bool is_shrunk,
                       struct error *error)
{
    struct buffer text = {0};
    const char *path =
        path_join(&library->arena, library->folder,
                  arena_printf(&library->arena, "repro-%s.json", exhibit->fingerprint));
    bool ok = file_read_text(exhibit->path, FILE_LIMIT, &text, error), wanted = true;
    for (size_t i = 0; ok && i < library->count; i++)
        if (strcmp(library->entries[i].path, path) == 0)
            wanted = is_shrunk &&
                     value_size(value_get(json_parse(&library->arena, text.data, text.size, error),
                                          "steps")) <
                         value_size(value_get(library->entries[i].json, "steps"));
    ok = ok && (!wanted || file_replace(path, text.data, text.size, error));
    buffer_free(&text);
    return ok;
}

void evidence_add_to_library(struct evidence *evidence)
{
    struct workspace *workspace = evidence->workspace;
    struct library library = {.folder = workspace_library(workspace)};
    struct error error;
    bool ok = library_open(&library, evidence->count > 0, &error);
    for (const struct saved_repro *exhibit = evidence->saved;
         ok && exhibit < evidence->saved + evidence->count; exhibit++)
        ok = file_repro(&library, exhibit, workspace->run.shrink, &error) &&
             (!exhibit->tree || library_save(&library, exhibit->rule, exhibit->tree,
                                             value_text(value_get(exhibit->tree, "origin")),
                                             exhibit->fingerprint, exhibit->rule, &error));
    if (!ok || (!workspace->run.no_trim && !library_trim(&library, &error)))
        notice("the library was not brought up to date: %s", error.text);
    else if (evidence->count)
        notice("%s now has what led to %zu finding%s, to run again", library.folder,
               evidence->count, plural(evidence->count));
    library_close(&library);
}

void evidence_free(struct evidence *evidence)
{
    free(evidence->saved);
    arena_free(&evidence->arena);
}
