#include "report/play.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/console.h"
#include "report/handlers.h"

#include <inttypes.h>

enum {
    IDLE_TICKS = 10,    /* in which an agent must have had a chance to act */
    EARLY_PERCENT = 10, /* of the duration */
    REFUSED_PERCENT = 90,
    FEWEST_UNANSWERED = 10, /* a few messages may need no answer */
    SHORTEST_SILENCE_US = US_PER_SECOND,
    LONGEST_SILENCE_US = 30 * US_PER_SECOND,
};

/* Each of the functions below returns NULL, or the evidence that is missing. */
#define MISSING(...) arena_printf(&outcome->verdict.arena, __VA_ARGS__)

static bool is_a_feed(const struct run_outcome *outcome)
{
    return outcome->session->run.game_flags & ST_GAME_SIGNAL_FEED;
}

static bool had_time_to_act(const struct tally_counts *count)
{
    return count->ticks > IDLE_TICKS * count->played;
}

/* Whether the adapter is written for a server that talks. A feed of signals needs only those. */
static bool reads_messages(const struct run_outcome *outcome)
{
    const st_plugin *game = &outcome->session->setup.adapter->is;
    return !outcome->observed.tally.count.signals &&
           ((game->handlers && game->handlers->name) ||
            (game->on_received && !(game->game_flags & ST_GAME_MAY_BE_QUIET)));
}

static bool is_long(const struct run_outcome *outcome, int64_t silent_us)
{
    return silent_us >= SHORTEST_SILENCE_US &&
           (silent_us >= LONGEST_SILENCE_US || 2 * silent_us >= outcome->observed.elapsed_us);
}

static const char *lasted(struct run_outcome *outcome)
{
    const struct observed *seen = &outcome->observed;
    const struct tally_counts *count = &seen->tally.count;
    if (seen->early_end != END_NOBODY_LEFT || outcome_found_anything(outcome))
        return NULL;
    if (!count->actions && !count->pongs && !count->signals)
        return "every connection ended before any action or ping";
    if (count->closed_by_server && !is_a_feed(outcome) &&
        seen->elapsed_us * 100 < outcome->intent.duration_us * EARLY_PERCENT)
        return MISSING("the server had sent every agent away after only %s",
                       time_text(seen->elapsed_us).text);
    if (outcome->session->setup.lacks_close_codes && count->unexplained_closes >= count->played &&
        !outcome->session->run.watches_server)
        return MISSING("after %s, the server had closed every connection, as it would by crashing; "
                       "use --server, or call expect_close() when a game ends",
                       time_text(seen->elapsed_us).text);
    if (count->closed_by_server >= count->played &&
        count->answers + count->played <= count->answers_owed &&
        seen->tally.last_owed_us > seen->tally.last_answer_us)
        return MISSING(
            "after %s, the server had closed every connection, each with an action unanswered",
            time_text(seen->elapsed_us).text);
    return NULL;
}

static const char *heard(struct run_outcome *outcome)
{
    const struct tally *tally = &outcome->observed.tally;
    const struct tally_counts *count = &tally->count;
    if (is_a_feed(outcome) && !count->signals)
        return MISSING("no signal was heard in %" PRIu64
                       " message%s; [signals] in the INI file maps other field names",
                       count->received, plural(count->received));
    if (!count->received && !count->pongs)
        return "nothing was observed: the server sent no message and no pong";
    if (!outcome->session->setup.adapter->is.ping && !count->pongs && !count->signals &&
        (count->pings > count->played || outcome->session->run.game_flags & ST_GAME_NO_PINGS) &&
        tally->last_heard_us < outcome->observed.elapsed_us / 2)
        return MISSING("the server %ssent nothing after the first %s",
                       count->pings ? "answered no ping, and " : "",
                       time_text(tally->last_heard_us).text);
    return NULL;
}

/* Agents that share an account may put each other out, so that each plays for only a moment. */
static const char *stayed_together(struct run_outcome *outcome)
{
    const double alone = 1.2, least_share = 0.2;
    const struct presence_time *presence = &outcome->observed.presence;
    const struct tally_counts *count = &outcome->observed.tally.count;
    double at_once = (double)presence->in_all_us / (double)presence->anybody_us;
    bool were_sent_away = 2 * count->closed_by_server + 1 >= count->played;
    if (count->played < 2 || presence->anybody_us < SHORTEST_SILENCE_US / 2 ||
        !(were_sent_away ? at_once < alone || at_once < least_share * (double)count->played
                         : at_once < alone && count->played > 2))
        return NULL;
    return MISSING("on average only %.1f of the %" PRIu64 " agents were in the game at once%s",
                   at_once, count->played,
                   were_sent_away ? ", since the server closed the others. Do they share a "
                                    "session or an account?"
                                  : "");
}

static const char *acted(struct run_outcome *outcome)
{
    const struct tally_counts *count = &outcome->observed.tally.count;
    if (count->trees_generated && !count->actions && had_time_to_act(count))
        return "nothing was played: no action was ever on offer, with a value for each parameter; "
               "see --trace";
    /* A tree that a person wrote may mean only to wait. */
    if (!count->sent_in_play && !count->signals && had_time_to_act(count) &&
        (count->actions || (reads_messages(outcome) && !outcome->intent.tree_count)))
        return "nothing was played: no agent sent a message after its login; see --trace";
    return NULL;
}

static const char *commonest_refusal(const struct run_outcome *outcome)
{
    const struct name_counts *refusals = &outcome->observed.coverage.refusals;
    const struct named_count *commonest = NULL;
    for (size_t i = 0; i < refusals->count; i++)
        if (!commonest || refusals->all[i].count > commonest->count)
            commonest = &refusals->all[i];
    return commonest ? commonest->name : "an error";
}

/* Each agent's last answer may still be on its way. */
static bool is_nearly_all(uint64_t answers, uint64_t tries, const struct tally_counts *count)
{
    return tries && answers + count->played >= tries && 100 * answers >= REFUSED_PERCENT * tries;
}

static const char *were_answered(struct run_outcome *outcome)
{
    const struct tally *tally = &outcome->observed.tally;
    const struct tally_counts *count = &tally->count;
    uint64_t tries = count->actions < count->sent_in_play ? count->actions : count->sent_in_play;
    if (count->answers_owed && !count->answers)
        return MISSING("no action was answered, of %" PRIu64 " that the adapter says get a reply",
                       count->answers_owed);
    if (is_long(outcome, tally->last_owed_us - tally->last_answer_us))
        return MISSING(
            "no action was answered after the first %s, of those that the adapter says get a reply",
            time_text(tally->last_answer_us).text);
    if (is_nearly_all(count->refusals, tries, count))
        return MISSING("the server refused every action, most often with %s",
                       commonest_refusal(outcome));
    const struct named_count *error = handlers_unread_error(outcome);
    if (error && is_nearly_all(error->count, tries, count))
        return MISSING("every action brought the message \"%s\", which the adapter does not handle",
                       error->name);
    int64_t silent_us = tally->last_sent_us - tally->last_news_us;
    if (!reads_messages(outcome) || count->sent_in_play < FEWEST_UNANSWERED)
        return NULL;
    if (!count->news && !count->refusals)
        return MISSING("the agents sent %s messages after their logins, and got none back",
                       count_text(count->sent_in_play).text);
    if (is_long(outcome, silent_us))
        return MISSING("the agents played on, but after the first %s they got nothing%s%s",
                       time_text(tally->last_news_us).text,
                       count->refusals ? " but refusals, such as " : " back",
                       count->refusals ? commonest_refusal(outcome) : "");
    return NULL;
}

static const char *met(struct run_outcome *outcome)
{
    const struct tally_counts *count = &outcome->observed.tally.count;
    return outcome->session->run.game_flags & ST_GAME_LISTS_PLAYERS && count->played > 1 &&
                   !count->meetings
               ? "no two agents were ever in one room, so nobody played together; see --trace"
               : NULL;
}

/* Generated trees act whenever they can. If they stop, the game is over, or it never began. */
static bool fell_idle(const struct run_outcome *outcome)
{
    const struct tally *tally = &outcome->observed.tally;
    return tally->count.trees_generated && tally->count.actions &&
           tally->count.ticks > 2ULL * IDLE_TICKS * tally->count.played &&
           tally->last_acted_us < outcome->observed.elapsed_us / 2;
}

static const char *got_through(struct run_outcome *outcome)
{
    for (const st_action *action = outcome->session->setup.adapter->is.actions;
         fell_idle(outcome) && action->name; action++)
        if (!(action->flags & (ST_ACTION_ON_REQUEST | ST_ACTION_SELDOM | ST_ACTION_IN_LOBBY)) &&
            !name_counts_of(&outcome->observed.coverage.actions, action->name))
            return MISSING("the agents stopped acting, and none got as far as %s; see --trace",
                           action->name);
    return NULL;
}

static const char *was_judged(struct run_outcome *outcome)
{
    return outcome_judged_anything(outcome) ? NULL
                                            : "nothing was judged: no detector checked anything";
}

static const char *describe_evidence(struct run_outcome *outcome)
{
    const struct observed *seen = &outcome->observed;
    const struct tally_counts *count = &seen->tally.count;
    struct buffer text = {0};
    buffer_printf(&text, "%s agent%s played for %s: %s action%s", count_text(count->played).text,
                  plural(count->played), time_text(seen->elapsed_us).text,
                  count_text(count->actions).text, plural(count->actions));
    if (count->refusals)
        buffer_printf(&text, " (%s refused)", count_text(count->refusals).text);
    buffer_printf(&text, ", %s answered ping%s and %s game message%s",
                  count_text(count->pongs).text, plural(count->pongs), count_text(count->news).text,
                  plural(count->news));
    if (count->news)
        buffer_printf(&text, ", the last at %s", time_text(seen->tally.last_news_us).text);
    for (size_t i = FIRST_DETECTOR_INDEX, shown = 0; i < outcome->session->instance_count; i++)
        if (outcome_skipped(outcome, i))
            buffer_printf(&text, "%s%s", shown++ ? ", " : ". Never checked: ",
                          outcome->session->instances[i].plugin->is.name);
    return arena_take(&outcome->verdict.arena, &text);
}

void play_judge(struct run_outcome *outcome)
{
    static const char *(*const needs[])(struct run_outcome *) = {
        heard, lasted, stayed_together, acted, were_answered, met, got_through, was_judged};
    const char *missing = NULL;
    if (outcome->observed.early_end == END_STOPPED && !outcome->verdict.faults.count)
        verdict_doubt(&outcome->verdict, "the run was stopped after %s of %s",
                      time_text(outcome->observed.elapsed_us).text,
                      time_text(outcome->intent.duration_us).text);
    if (fell_idle(outcome))
        verdict_note(
            &outcome->verdict,
            "no agent did an action after the first %s, so the game is stuck or over; see --trace",
            time_text(outcome->observed.tally.last_acted_us).text);
    for (size_t i = 0; outcome->observed.tally.count.played && !missing && i < COUNT_OF(needs); i++)
        missing = needs[i](outcome);
    if (missing)
        verdict_doubt(&outcome->verdict, "%s", missing);
    outcome->verdict.evidence = describe_evidence(outcome);
}
