/* From what a run saw to its verdict. */
#include "base/clock.h"
#include "base/text.h"
#include "report/handlers.h"
#include "report/play.h"

#include <inttypes.h>

/* Past this share of its time stalled, or of its ticks missed, the host did not keep up. */
enum { LAG_PERCENT = 10 };

static void doubt_who_played(struct run_outcome *outcome, struct verdict *verdict)
{
    const struct observed *seen = &outcome->observed;
    const struct tally_counts *count = &seen->tally.count;
    const char *game = outcome->session->run.game;
    if (*seen->notes.lost.text)
        verdict_doubt(verdict, "%s", seen->notes.lost.text);
    if (count->lacked_resources)
        verdict_doubt(
            verdict,
            "%" PRIu64 " agent%s could not connect because %s; that is swarmtest's problem, "
            "not the server's",
            count->lacked_resources, plural(count->lacked_resources), seen->notes.shortage.text);
    if (*seen->server.failure.text)
        verdict_doubt(verdict, "%s", seen->server.failure.text);
    if (*seen->server.failure.text && !count->dialled)
        return;
    if (!count->opened && (*seen->notes.first_failure.text || !count->lacked_resources))
        verdict_doubt(verdict, "no agent connected: %s",
                      *seen->notes.first_failure.text ? seen->notes.first_failure.text
                      : *seen->notes.stuck_at.text    ? "the login never got as far as connecting"
                                                      : "the run ended before any handshake did");
    else if (count->opened && !count->played)
        verdict_doubt(
            verdict,
            "no agent got to play: the connection opened, but the %s login never completed "
            "(the game was chosen by %s)",
            game, outcome->intent.game_origin);
    else if (count->stuck_in_login)
        verdict_doubt(verdict, "%" PRIu64 " agent%s timed out waiting for the %s login to complete",
                      count->stuck_in_login, plural(count->stuck_in_login), game);
    else if (count->played && 2 * count->played < count->dialled && seen->early_end != END_STOPPED)
        verdict_doubt(verdict, "only %" PRIu64 " of the %" PRIu64 " agents that tried got to play",
                      count->played, count->dialled);
    else
        return;
    if (*seen->notes.stuck_at.text)
        verdict_doubt(verdict, "%s", seen->notes.stuck_at.text);
}

void outcome_doubt_dropped_signals(struct run_outcome *outcome)
{
    uint64_t dropped = outcome->session->signals_dropped;
    if (dropped)
        verdict_doubt(&outcome->verdict,
                      "%" PRIu64 " signal%s could not be kept; see max_signal_bytes", dropped,
                      plural(dropped));
}

static void doubt_our_pace(struct run_outcome *outcome, struct verdict *verdict)
{
    const struct tally *tally = &outcome->observed.tally;
    uint64_t due = tally->count.ticks + tally->count.ticks_missed;
    bool too_much = tally->longest_stall_us >= outcome->intent.max_stall_us ||
                    tally->stalled_us * 100 > outcome->observed.elapsed_us * LAG_PERCENT;
    if (tally->stalls)
        verdict_add(verdict, too_much ? &verdict->doubts : &verdict->notes,
                    "swarmtest itself stalled for %s (%" PRIu64 " time%s, at most %s); that is our "
                    "problem, not the server's, so timings from then were not judged",
                    time_text(tally->stalled_us).text, tally->stalls, plural(tally->stalls),
                    time_text(tally->longest_stall_us).text);
    if (!too_much && tally->behind_us * 100 > outcome->observed.elapsed_us * LAG_PERCENT)
        verdict_doubt(
            verdict,
            "swarmtest could not keep up: for %s, messages came faster than it and its plugins "
            "read them, so timings from then were not judged; use fewer agents or more --threads",
            time_text(tally->behind_us).text);
    if (tally->count.ticks_missed * 100 > due * LAG_PERCENT)
        verdict_doubt(verdict,
                      "swarmtest could not keep up: it achieved %.0f ticks a second of an intended "
                      "%.0f; use fewer agents, a longer --tick or more --threads",
                      outcome_tick_rate(outcome, false), outcome_tick_rate(outcome, true));
    if (tally->count.closed_after_stall)
        verdict_doubt(verdict,
                      "%" PRIu64
                      " connection%s ended just after swarmtest stalled, which may be our doing",
                      tally->count.closed_after_stall, plural(tally->count.closed_after_stall));
}

static void note_overload(struct run_outcome *outcome, struct verdict *verdict)
{
    uint64_t excused = outcome->observed.tally.count.excused_findings;
    int64_t overloaded_us = outcome->session->overloaded_us;
    if (excused || overloaded_us * 100 > outcome->observed.elapsed_us * LAG_PERCENT)
        verdict_add(verdict,
                    excused && outcome->intent.criteria->fail_on <= ST_JANK ? &verdict->doubts
                                                                            : &verdict->notes,
                    "this machine was overloaded for %s, so the server may have been slow through "
                    "no fault of its own%s",
                    time_text(overloaded_us).text,
                    excused ? "; jank from then is shown as a warning" : "");
}

static void add_notes(struct run_outcome *outcome, struct verdict *verdict)
{
    const struct observed *seen = &outcome->observed;
    const struct tally_counts *count = &seen->tally.count;
    uint32_t requested = outcome->session->run.agent_count;
    if (!count->played)
        return;
    if (seen->early_end == END_NOBODY_LEFT ||
        (seen->early_end == END_STOPPED && verdict->faults.count))
        verdict_note(verdict, "the run ended after %s of %s, %s", time_text(seen->elapsed_us).text,
                     time_text(outcome->intent.duration_us).text,
                     seen->early_end == END_STOPPED ? "when it was stopped" : "with no agent left");
    if (count->played < requested)
        verdict_note(verdict, "%" PRIu64 " of %u agents never got to play",
                     requested - count->played, requested);
    if (count->closed_by_server)
        verdict_note(verdict, "the server ended %" PRIu64 " of %" PRIu64 " connections",
                     count->closed_by_server, count->opened);
    if (!outcome->intent.tree_count && !count->trees_generated && !count->signals)
        verdict_note(
            verdict,
            "no tree ran, so only connections and pings were checked; give --tree to play");
    else if (outcome->intent.tree_count && !count->actions)
        verdict_note(verdict, "the trees performed no action");
    if (outcome->intent.chaos && !*seen->notes.lost.text && !seen->coverage.misbehaviours.count)
        verdict_note(verdict, "chaos was asked for, but no agent got to misbehave");
    if (seen->checks_skipped)
        verdict_note(verdict,
                     "%u cross-agent check%s skipped, since a worker was late with its samples",
                     seen->checks_skipped, seen->checks_skipped == 1 ? " was" : "s were");
    if (seen->server.deaths)
        verdict_note(verdict, "the server died %u time%s; its output is in server.log",
                     seen->server.deaths, plural(seen->server.deaths));
    if (count->pings && !count->pongs)
        verdict_note(verdict, "no ping was answered, so latency is unknown");
}

void outcome_judge(struct run_outcome *outcome, const char *failure)
{
    outcome->verdict.secrets = outcome->session->setup.secrets;
    outcome->findings = findings_list(outcome->session->setup.findings);
    const struct tally *tally = &outcome->observed.tally;
    /* With nobody connected, a wrong address is far likelier than a broken server. */
    criteria_judge_findings(outcome->intent.criteria, &outcome->findings,
                            tally->count.opened || failure, &outcome->verdict);
    if (!failure) {
        doubt_who_played(outcome, &outcome->verdict);
        outcome_doubt_dropped_signals(outcome);
        play_judge(outcome);
        doubt_our_pace(outcome, &outcome->verdict);
        note_overload(outcome, &outcome->verdict);
        add_notes(outcome, &outcome->verdict);
        handlers_note_mistakes(outcome);
    }
    outcome->threshold_count = criteria_judge_thresholds(outcome->intent.criteria, tally,
                                                         !*outcome->observed.notes.lost.text,
                                                         &outcome->verdict, outcome->thresholds);
    verdict_settle(&outcome->verdict, failure);
}
