#include "cmd/introspect/results.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { TIMELINES_KEPT = 40 };

static void add_to_totals(void *user, const struct finding *finding, bool is_kept)
{
    struct results *results = user;
    struct arena arena = {0};
    struct finding named = *finding;
    size_t count = finding->metadata->size;
    st_member *members = arena_alloc(&arena, (count + 1) * sizeof *members);
    members[0] = (st_member){"run", value_of_string(&arena, results->facts.name)};
    for (size_t i = 0; i < count; i++)
        members[i + 1] =
            (st_member){value_key_at(finding->metadata, i), value_at(finding->metadata, i)};
    named.metadata = value_of_members(&arena, members, count + 1);
    findings_add(results->findings, &named);
    arena_free(&arena);
    (void)is_kept;
}

void results_begin_run(struct results *results, const struct log_facts *facts, bool is_the_only_one)
{
    struct workspace *workspace = results->workspace;
    struct session *session = workspace_session(workspace, 0);
    if (!is_the_only_one && !results->totals) {
        results->totals = or_out_of_memory(st_introspect_new());
        results->findings =
            findings_new(workspace->secrets, (uint64_t)workspace->run.max_findings_per_group);
    }
    if (results->totals)
        findings_forward(workspace->findings, add_to_totals, results);
    results->facts = *facts;
    results->record =
        (struct run_record){session, results->prices, results->totals, results->run_count,
                            .keeps_timeline = results->wants_page};
    results->conversation = (struct conversation){.calls.record = &results->record};
    results->began_us = clock_steady_us();
    results->is_open = true;
    session_start(session, clock_epoch_ms());
}

static void describe_run(const struct results *results, struct introspection *found)
{
    const struct session *session = results->workspace->session;
    found->is = analyses_of(session->introspect);
    found->agents = &results->record.agents;
    found->models = &results->record.models;
    found->timeline = results->wants_page ? buffer_text(&results->record.timeline) : NULL;
    found->turns = results->record.turns;
    found->outcome.observed.tally = session->serial->tally;
    found->outcome.findings = findings_list(results->workspace->findings);
}

static void note_flaws(struct verdict *verdict, const st_deadlock *flaws)
{
    if (flaws->duplicate_ids)
        verdict_note(verdict,
                     "%" PRIu64 " duplicate signalId%s: each counts, but replies go to the first",
                     flaws->duplicate_ids, plural(flaws->duplicate_ids));
    if (flaws->unknown_replies)
        verdict_note(verdict, "%" PRIu64 " unknown replyTo: what is answered is not in the log",
                     flaws->unknown_replies);
    if (flaws->circular_replies)
        verdict_note(verdict, "%" PRIu64 " circular replyTo chain%s, each cut at its first signal",
                     flaws->circular_replies, plural(flaws->circular_replies));
}

static void note_missing_prices(struct verdict *verdict, const struct accounts *models)
{
    size_t named = 0;
    for (const struct account *model = models->all; model < models->all + models->count; model++)
        if (model->lacks_price && ++named)
            verdict_note(verdict, "[prices] lacks %.100s, so its cost is left out", model->name);
    if (models->total.lacks_price && !named)
        verdict_note(
            verdict,
            "some tokens have no model, and so no cost; \"*\" under [prices] stands for any");
}

void introspection_judge(struct introspection *found, const struct workspace *workspace,
                         const char *failure)
{
    struct run_outcome *outcome = &found->outcome;
    struct verdict *verdict = &outcome->verdict;
    outcome->session = workspace->session;
    note_flaws(verdict, found->is.deadlock);
    note_missing_prices(verdict, found->models);
    outcome_doubt_dropped_signals(outcome);
    if (!found->is.graph->total_signals)
        verdict_doubt(verdict, "%s holds no signal", found->log.name);
    else if (found->log.skipped > found->is.graph->total_signals)
        verdict_doubt(verdict, "more of %s was skipped than was read", found->log.name);
    else if (!outcome_judged_anything(outcome))
        verdict_doubt(verdict, "nothing was judged: no detector checked anything");
    criteria_judge_findings(&workspace->criteria, &outcome->findings, true, verdict);
    verdict_settle(verdict, failure);
}

static void add_accounts(struct accounts *to, const struct accounts *from)
{
    struct account total = to->total;
    for (size_t i = 0; i < from->count; i++)
        accounts_add(to, &from->all[i]);
    /* The total also has what belongs to no account. */
    to->total = total;
    accounts_add(to, &from->total);
}

static void keep_result(struct results *results, struct introspection *found)
{
    const struct findings_list *findings = &found->outcome.findings;
    const struct finding *worst = findings->group_count && !findings->groups->ignored_because
                                      ? findings->groups->first
                                      : NULL;
    struct buffer json = {0};
    size_t troubled = 0;
    for (size_t i = 0; results->wants_page && i < results->run_count; i++)
        troubled += results->runs[i].severity != 0;
    if (results->run_count && (!worst || troubled >= TIMELINES_KEPT))
        found->timeline = NULL;
    if (results->wants_json || results->wants_page)
        write_run(&json, found, results->wants_page);
    struct run_result result = {found->log.name,
                                arena_take(&results->arena, &json),
                                worst
                                    ? arena_printf(&results->arena, *worst->kind ? "%s (%s)" : "%s",
                                                   worst->title, worst->kind)
                                    : NULL,
                                worst ? worst->severity : 0,
                                findings->group_count,
                                results->run_count,
                                found->is.graph->total_signals,
                                found->is.cost->total_usage};
    APPEND(results->runs, results->run_count) = result;
}

void results_end_run(struct results *results, const struct log_facts *facts, bool is_aborted)
{
    struct session *session = results->workspace->session;
    results->is_open = false;
    if (!is_aborted) {
        conversation_end(&results->conversation);
        session_end(session, clock_steady_us() - results->began_us);
    }
    if (!results->totals)
        return;
    struct introspection *found = must_zalloc(1, sizeof *found);
    found->log = *facts;
    found->outcome.verdict.secrets = results->workspace->secrets;
    describe_run(results, found);
    introspection_judge(found, results->workspace, session_failure(session));
    keep_result(results, found);
    add_accounts(&results->agents, found->agents);
    add_accounts(&results->models, found->models);
    tally_merge(&results->tally, &session->serial->tally);
    results->signals_dropped += session->signals_dropped;
    outcome_free(&found->outcome);
    free(found);
    run_record_free(&results->record);
}

void results_sum_up(struct results *results, struct introspection *found)
{
    found->outcome.verdict.secrets = results->workspace->secrets;
    if (!results->totals) {
        describe_run(results, found);
        return;
    }
    found->is = analyses_of(results->totals);
    found->agents = &results->agents;
    found->models = &results->models;
    found->runs = results->runs;
    found->run_count = results->run_count;
    found->outcome.observed.tally = results->tally;
    found->outcome.findings = findings_list(results->findings);
    results->workspace->session->signals_dropped = results->signals_dropped;
}

void results_free(struct results *results)
{
    run_record_free(&results->record);
    st_introspect_free(results->totals);
    findings_free(results->findings);
    accounts_free(&results->agents);
    accounts_free(&results->models);
    free(results->runs);
    arena_free(&results->arena);
}
