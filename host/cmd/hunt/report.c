#include "cmd/hunt/report.h"

#include "app/interrupt.h"
#include "app/reports.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cmd/hunt/results.h"
#include "cmd/hunt/search.h"
#include "policy/step_text.h"
#include "report/console.h"
#include "report/handlers.h"

#include <stdlib.h>

enum {
    REDRAW_US = 200 * US_PER_MS,
    LINE_US = 15 * US_PER_SECOND,
    URL_SHOWN = 2400,
    LEAST_EXPERIMENTS = 20
};

static uint64_t experiments_made(const struct hunt *hunt)
{
    uint64_t count = 0;
    for (size_t kind = 0; change_kinds[kind].name; kind++)
        count += hunt->changes[kind].episodes;
    return count;
}

void report_progress(struct hunt *hunt)
{
    struct console console = console_for(stderr);
    int64_t now_us = clock_steady_us() - hunt->began_us;
    bool redraws = terminal_can_redraw();
    size_t proved = 0, in_proof = 0;
    pthread_mutex_lock(&hunt->lock);
    for (struct suspect *suspect = hunt->suspects; suspect < hunt->suspects + hunt->suspect_count;
         suspect++) {
        proved += suspect->status == SUSPECT_PROVED;
        in_proof += suspect->status == SUSPECT_IN_PROOF;
        if (suspect->status != SUSPECT_PROVED || suspect->is_announced)
            continue;
        const struct finding *finding = suspect->evidence->finding;
        size_t steps = suspect->evidence->plan.repro.count;
        terminal_wipe();
        console_line(&console, STYLE_RED, "%5.0fs  Proved in %zu step%s: %s%s%.80s%s",
                     (double)now_us / US_PER_SECOND, steps, plural(steps), finding->title,
                     *finding->kind ? " (" : "", finding->kind, *finding->kind ? ")" : "");
        suspect->is_announced = true;
    }
    struct buffer line = {0};
    buffer_printf(
        &line, "%5.0fs  %s: %s episodes, %zu states, %s experiments; %zu proved, %zu in proof",
        (double)now_us / US_PER_SECOND, hunt->has_begun_grace ? "Experimenting" : "Learning",
        count_text(hunt->episodes).text, hunt->known.state_count,
        count_text(experiments_made(hunt)).text, proved, in_proof);
    pthread_mutex_unlock(&hunt->lock);
    if (now_us - hunt->shown_us >= (redraws ? REDRAW_US : LINE_US)) {
        hunt->shown_us = now_us;
        if (redraws)
            terminal_draw(&line, 1);
        else
            console_line(&console, STYLE_PLAIN, "%s", line.data);
    }
    buffer_free(&line);
}

static void write_states(struct json_writer *writer, const struct hunt *hunt, struct arena *arena)
{
    const struct knowledge *known = &hunt->known;
    json_begin_array(writer, "states");
    for (const st_action *action = hunt->game->actions; action && action->name; action++) {
        const struct state *shortest = NULL;
        size_t count = 0;
        for (const struct state *state = known->states; state < known->states + known->state_count;
             state++) {
            count += last_step_of(state)->action == action;
            if (last_step_of(state)->action == action &&
                (!shortest || state->count < shortest->count))
                shortest = state;
        }
        json_begin_object(writer, NULL);
        json_text(writer, "action", action->name);
        json_count(writer, "states", count);
        json_begin_array(writer, "shortestWay");
        for (size_t i = 0; shortest && i < shortest->count; i++)
            json_text(writer, NULL, step_text(arena, &shortest->steps[i], false));
        json_end_array(writer);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_time(struct json_writer *writer, const struct hunt *hunt)
{
    static const char *const keys[USES] = {"startingMs", "honestMs", "experimentsMs", "proofsMs"};
    json_begin_object(writer, "time");
    json_int(writer, "learningMs",
             ((hunt->learned_us ? hunt->learned_us : clock_steady_us()) - hunt->began_us) /
                 US_PER_MS);
    json_count(writer, "serverStarts", hunt->server_starts);
    for (size_t use = 0; use < USES; use++)
        json_int(writer, keys[use], hunt->used_us[use] / US_PER_MS);
    json_end_object(writer);
}

static const st_value *learned_value(struct hunt *hunt, struct arena *arena)
{
    const struct knowledge *known = &hunt->known;
    struct buffer json = {0};
    struct json_writer writer = {.out = &json};
    json_begin_object(&writer, NULL);
    json_count(&writer, "episodes", hunt->episodes);
    json_count(&writer, "honestEpisodes", known->honest_episodes);
    json_count(&writer, "experiments", experiments_made(hunt));
    json_count(&writer, "servers", hunt->lab_count);
    json_count(&writer, "players", known->players);
    json_value(&writer, "roomCapacity",
               known->capacity ? value_of_int(arena, known->capacity) : NULL);
    json_value(&writer, "goneAfterDropMs",
               known->grace_us ? value_of_int(arena, known->grace_us / US_PER_MS) : NULL);
    json_int(&writer, "settleMs", known->settle_us / US_PER_MS);
    write_time(&writer, hunt);
    write_states(&writer, hunt, arena);
    json_value(&writer, "beliefs", beliefs_value(&hunt->beliefs, arena, NULL));
    json_begin_array(&writer, "changes");
    for (size_t kind = 0; change_kinds[kind].name; kind++) {
        const struct change_tally *tally = &hunt->changes[kind];
        json_begin_object(&writer, NULL);
        json_text(&writer, "name", change_kinds[kind].name);
        json_count(&writer, "episodes", tally->episodes);
        json_count(&writer, "distinct", tally->distinct);
        json_text(&writer, "neverTried",
                  tally->episodes        ? NULL
                  : tally->never_because ? tally->never_because
                                         : "the budget ran out first");
        json_end_object(&writer);
    }
    json_end_array(&writer);
    json_end_object(&writer);
    secrets_mask_json(hunt->workspace->secrets, json.data, json.size);
    const st_value *value = json_parse(arena, json.data, json.size, &(struct error){0});
    buffer_free(&json);
    return value;
}

/* A hunt passes only if actions worked in honest play, and experiments were then made. */
static void judge(struct hunt *hunt, struct run_outcome *outcome)
{
    struct verdict *verdict = &outcome->verdict;
    uint64_t experiments = experiments_made(hunt);
    bool had_effect = false;
    for (const st_action *action = hunt->game->actions; action && action->name; action++)
        had_effect |= hunt->known.facts && hunt->known.facts[action - hunt->game->actions].delay_us;
    criteria_judge_findings(&hunt->workspace->criteria, &outcome->findings, true, verdict);
    if (*hunt->trouble.text && !hunt->is_our_failure)
        verdict_doubt(verdict, "%s", hunt->trouble.text);
    else if (interrupt_requested())
        verdict_doubt(verdict, "the hunt was stopped after %s",
                      time_text(outcome->observed.elapsed_us).text);
    else if (!hunt->known.state_count || (!had_effect && !hunt->known.period_us))
        verdict_doubt(
            verdict,
            "the players never really played: no action had an effect; see swarmtest run --trace");
    else if (experiments < LEAST_EXPERIMENTS)
        verdict_doubt(verdict, "only %s experiment%s fitted in the budget",
                      count_text(experiments).text, plural(experiments));
    for (const struct suspect *suspect = hunt->suspects;
         suspect < hunt->suspects + hunt->suspect_count; suspect++)
        if (suspect->was_cut_short && suspect->status != SUSPECT_PROVED)
            verdict_doubt(
                verdict,
                "the hunt ended while it was proving a suspicion (%s); give it a longer --budget",
                suspect->fingerprint);
    for (const struct belief *belief = hunt->beliefs.all;
         belief < hunt->beliefs.all + hunt->beliefs.count; belief++)
        if (belief->is_declared && !belief->is_used)
            verdict_note(verdict,
                         "no check used the adapter's belief \"%.60s\" about \"%.100s\"; compare "
                         "its spelling with the report's",
                         belief->name, belief->subject);
    if (!hunt->labs->server && outcome->findings.group_count)
        verdict_note(verdict, "with no --server, each finding was played again on the same server, "
                              "not on a fresh one");
    handlers_note_mistakes(outcome);
    verdict_settle(verdict, hunt->is_our_failure ? hunt->trouble.text : NULL);
}

static void point_to_repros(const struct hunt *hunt, struct run_outcome *outcome)
{
    const char *worst = NULL;
    for (size_t i = outcome->findings.group_count; i-- > 0;) {
        struct group *group = &outcome->findings.groups[i];
        for (const struct suspect *suspect = hunt->suspects;
             suspect < hunt->suspects + hunt->suspect_count; suspect++)
            if (suspect->repro_path && strcmp(suspect->fingerprint, group->fingerprint) == 0)
                worst = group->command =
                    reports_command(hunt->workspace, "repro",
                                    group->repro_path = suspect->repro_path, SERVER_FLAGS);
    }
    if (worst)
        verdict_note(&outcome->verdict, "to see a finding again: %s", worst);
}

/* A detector whose findings a hunt does not use must not be shown as having checked anything. */
static void forget_unused_checks(struct session *session, struct tally *tally)
{
    for (size_t i = FIRST_DETECTOR_INDEX; i < session->instance_count; i++) {
        const st_plugin *detector = &session->instances[i].plugin->is;
        if (!(session->run.game_flags & ST_GAME_GUESSES) || detector->on_experiment ||
            detector->on_server)
            continue;
        tally->count.checks[i] = 0;
        session->instances[i].not_checked =
            "a hunt uses it only with an adapter that does not guess";
    }
}

int report_conclude(struct hunt *hunt)
{
    struct workspace *workspace = hunt->workspace;
    struct arena *arena = &workspace->settings.arena;
    struct run_outcome *outcome = must_zalloc(1, sizeof *outcome);
    struct timeline *timeline = timeline_new(workspace->run.budget_us);
    struct observed *seen = &outcome->observed;
    terminal_wipe();
    results_publish(hunt);
    for (const struct lab *lab = hunt->labs; lab < hunt->labs + hunt->lab_count; lab++) {
        tally_merge(&seen->tally, &lab->totals.tally);
        coverage_merge(&seen->coverage, &lab->totals.coverage);
        seen->server.deaths += lab->server ? server_record(lab->server)->deaths : 0;
    }
    tally_merge(&seen->tally, &workspace->session->serial->tally);
    forget_unused_checks(workspace->session, &seen->tally);
    seen->elapsed_us = clock_steady_us() - hunt->began_us;
    outcome->session = workspace->session;
    outcome->timeline = timeline;
    outcome->intent = (struct intent){
        .url = finding_clean_text(arena, workspace->secrets, workspace->run.url, URL_SHOWN),
        .game_origin = workspace_game_origin(workspace),
        .threads = (uint32_t)hunt->lab_count,
        .duration_us = workspace->run.budget_us,
        .tick_us = workspace->run.tick_us,
        .criteria = &workspace->criteria};
    outcome->hunt = learned_value(hunt, arena);
    outcome->verdict.secrets = workspace->secrets;
    outcome->findings = findings_list(workspace->findings);
    judge(hunt, outcome);
    point_to_repros(hunt, outcome);
    int code = reports_conclude(workspace, outcome);
    free(timeline);
    return code;
}
