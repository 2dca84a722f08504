#include "report/summary.h"

#include "base/clock.h"
#include "base/text.h"
#include "config/options.h"

#include <ctype.h>

enum { GROUPS_SHOWN = 20, ANNOUNCED_LIMIT = 50, MESSAGES_SHOWN = 5, LINE_BYTES = 160 };

static void add_capitals(struct console *console, enum style style, int width, const char *word)
{
    char capitals[16] = {0};
    for (size_t i = 0; word[i] && i + 1 < sizeof capitals; i++)
        capitals[i] = (char)toupper((unsigned char)word[i]);
    console_add(console, style, "%-*s ", width, capitals);
}

static void add_heading(struct console *console, const struct finding *finding)
{
    add_capitals(console, finding->severity >= ST_BUG ? STYLE_RED : STYLE_YELLOW, 7,
                 severity_name(finding->severity));
    console_add(console, STYLE_BOLD, "%s", finding->title);
    if (*finding->kind)
        console_add(console, STYLE_BOLD, " (%s)", finding->kind);
    console_add(console, STYLE_DIM, "  %s/%s", finding->category, finding->rule);
}

void summary_announce(struct console *console, const struct session *session, size_t *announced)
{
    if (*announced > ANNOUNCED_LIMIT || findings_group_count(session->setup.findings) == *announced)
        return;
    struct findings_list list = findings_list(session->setup.findings);
    for (; *announced < list.group_count && *announced <= ANNOUNCED_LIMIT; ++*announced) {
        const struct finding *first = list.groups[*announced].first;
        console_add(console, STYLE_DIM, "%7.1fs  ",
                    (double)(first->timestamp_ms - session->epoch_ms) / 1000);
        if (*announced == ANNOUNCED_LIMIT)
            console_add(console, STYLE_PLAIN, "further groups are only in the report");
        else
            add_heading(console, first);
        console_end_line(console);
    }
    findings_list_free(&list);
}

static void print_message(struct console *console, const struct finding *finding,
                          const struct context_message *message)
{
    console_add(console, STYLE_DIM, "        %6lldms %s ",
                (long long)(message->timestamp_ms - finding->timestamp_ms),
                message->sent ? "->" : "<-");
    if (message->binary) {
        console_add(console, STYLE_PLAIN, "%zu binary bytes: ", message->size);
        for (size_t i = 0; i < message->kept && i < LINE_BYTES / 4; i++)
            console_add(console, STYLE_PLAIN, "%02x", (unsigned char)message->data[i]);
    } else {
        console_add_cut(console, STYLE_PLAIN, message->data, message->kept, LINE_BYTES);
    }
    console_end_line(console);
}

static void print_indented(struct console *console, enum style style, const char *text,
                           size_t limit)
{
    console_add(console, STYLE_PLAIN, "        ");
    console_add_cut(console, style, text, strlen(text), limit);
    console_end_line(console);
}

/* A hunt's finding is one sentence and its steps. */
static void print_steps(struct console *console, const struct finding *finding,
                        const st_value *steps)
{
    print_indented(console, STYLE_PLAIN, finding->description, (size_t)3 * LINE_BYTES);
    for (uint64_t i = 0; i < steps->size; i++)
        console_line(console, STYLE_PLAIN, "        %2u. %s", (unsigned)i + 1,
                     or_empty(value_text(value_at(steps, i))));
    console_end_line(console);
}

static void print_turns(struct console *console, const st_value *metadata)
{
    const st_value *turns = value_get(metadata, "turns"), *run = value_get(metadata, "run");
    if (value_text(run))
        console_line(console, STYLE_DIM, "        In %s:", run->text);
    for (uint64_t i = 0; i < turns->size; i++) {
        const st_value *turn = value_at(turns, i);
        const char *text = or_empty(value_text(value_get(turn, "text"))),
                   *place = or_empty(value_text(value_get(turn, "place"))),
                   *slash = strrchr(place, '/');
        console_add(console, STYLE_DIM, "        %s%s", slash ? slash + 1 : place,
                    *place ? "  " : "");
        console_add(console, STYLE_PLAIN, "%s: ", or_empty(value_text(value_get(turn, "agent"))));
        console_add_cut(console, STYLE_PLAIN, text, strlen(text), LINE_BYTES);
        console_end_line(console);
    }
}

static void print_group(struct console *console, const struct group *group, bool is_a_hunts)
{
    const struct finding *first = group->first;
    add_heading(console, first);
    console_line(console, STYLE_DIM, "  %s", group->fingerprint);
    if (group->ignored_because)
        console_line(console, STYLE_GREEN, "        Ignored: %s", group->ignored_because);
    if (is_a_hunts) {
        print_steps(console, first, value_get(first->metadata, "steps"));
        return;
    }
    console_add(console, STYLE_PLAIN, "        %s time%s", count_text(group->count).text,
                plural(group->count));
    if (first->agent)
        console_add(console, STYLE_PLAIN, ", %s agent%s; first %s", count_text(group->agents).text,
                    plural(group->agents), first->agent);
    console_end_line(console);
    if (*first->description)
        print_indented(console, STYLE_PLAIN, first->description, (size_t)3 * LINE_BYTES);
    struct arena arena = {0};
    if (value_at_path(first->metadata, "turns.0.agent"))
        print_turns(console, first->metadata);
    else if (value_size(first->metadata))
        print_indented(console, STYLE_DIM, json_to_text(&arena, first->metadata), LINE_BYTES);
    arena_free(&arena);
    for (uint64_t i = 0; i < value_size(first->misbehaviours); i++) {
        const st_value *past = value_at(first->misbehaviours, i),
                       *action = value_get(past, "action");
        console_line(console, STYLE_YELLOW, "        %lld ms after chaos by %s: %s%s%s",
                     (long long)value_get(past, "msBefore")->integer,
                     value_text(value_get(past, "agentId")), value_text(value_get(past, "detail")),
                     action ? " on " : "", action ? action->text : "");
    }
    size_t count = first->context_count;
    for (size_t i = count > MESSAGES_SHOWN ? count - MESSAGES_SHOWN : 0; i < count; i++)
        print_message(console, first, &first->context[i]);
    console_end_line(console);
}

static void print_groups(struct console *console, const struct findings_list *findings,
                         bool are_a_hunts)
{
    for (size_t i = 0; i < findings->group_count && i < GROUPS_SHOWN; i++)
        print_group(console, &findings->groups[i], are_a_hunts);
    if (findings->group_count > GROUPS_SHOWN) {
        console_line(console, STYLE_PLAIN, "…and %zu more groups, in the JSON report",
                     findings->group_count - GROUPS_SHOWN);
        console_end_line(console);
    }
}

void summary_print_groups(struct console *console, const struct findings_list *findings)
{
    print_groups(console, findings, false);
}

void summary_print_verdict(struct console *console, const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->notes.count; i++)
        console_line(console, STYLE_PLAIN, "Note      %s", verdict->notes.all[i]);
    console_end_line(console);
    const char *name = verdict_name(verdict->code);
    enum style style = verdict->code == EXIT_PASS           ? STYLE_GREEN
                       : verdict->code == EXIT_INCONCLUSIVE ? STYLE_YELLOW
                                                            : STYLE_RED;
    for (size_t i = 0; i < verdict->reasons.count; i++) {
        add_capitals(console, style, (int)strlen(name), i ? "" : name);
        console_line(console, STYLE_PLAIN, " %s", verdict->reasons.all[i]);
    }
}

void summary_print_checks(struct console *console, const struct run_outcome *outcome)
{
    const struct session *session = outcome->session;
    const struct tally_counts *count = &outcome->observed.tally.count;
    for (size_t i = FIRST_DETECTOR_INDEX; i < session->instance_count; i++)
        if (count->checks[i])
            console_add(console, STYLE_PLAIN, "%s%s %s", console->line.size ? ", " : "Checked   ",
                        session->instances[i].plugin->is.name, count_text(count->checks[i]).text);
    if (console->line.size)
        console_end_line(console);
    for (size_t i = FIRST_DETECTOR_INDEX, shown = 0; i < session->instance_count; i++)
        if (outcome_skipped(outcome, i))
            console_line(console, STYLE_PLAIN, "%-9s %s was not checked (checked 0 times): %s",
                         shown++ ? "" : "Skipped", session->instances[i].plugin->is.name,
                         outcome_not_checked(outcome, i));
}

static void print_figures(struct console *console, const struct run_outcome *outcome)
{
    const struct tally *tally = &outcome->observed.tally;
    const struct histogram *latency = &tally->latency;
    console_line(console, STYLE_PLAIN, "Agents    %s of %s played, for %s, with seed %llu",
                 count_text(tally->count.played).text,
                 count_text(outcome->session->run.agent_count).text,
                 time_text(outcome->observed.elapsed_us).text,
                 (unsigned long long)outcome->session->setup.seed);
    console_line(console, STYLE_PLAIN, "Messages  %s sent, %s received",
                 count_text(tally->count.sent).text, count_text(tally->count.received).text);
    if (tally->count.new_matches || tally->count.reconnects)
        console_line(console, STYLE_PLAIN, "Rejoins   %s for a new match, %s to resume",
                     count_text(tally->count.new_matches).text,
                     count_text(tally->count.reconnects).text);
    if (tally->count.signals)
        console_line(console, STYLE_PLAIN, "Signals   %s", count_text(tally->count.signals).text);
    if (latency->count)
        console_line(console, STYLE_PLAIN, "Latency   p50 %s, p90 %s, p99 %s, max %s, of %s pings",
                     time_text(histogram_percentile(latency, 50)).text,
                     time_text(histogram_percentile(latency, 90)).text,
                     time_text(histogram_percentile(latency, 99)).text,
                     time_text(latency->max_us).text, count_text(latency->count).text);
}

static void print_coverage(struct console *console, const struct run_outcome *outcome)
{
    const struct coverage *coverage = &outcome->observed.coverage;
    const struct server_record *server = &outcome->observed.server;
    const char *separator = "; never used: ";
    if (coverage->actions.count) {
        console_add(console, STYLE_PLAIN, "Coverage  %zu action%s in %u pair%s, %zu message type%s",
                    coverage->actions.count, plural(coverage->actions.count),
                    coverage->action_pairs.count, plural(coverage->action_pairs.count),
                    coverage->message_types.count, plural(coverage->message_types.count));
        for (const st_action *action = outcome->session->setup.adapter->is.actions;
             action && action->name; action++) {
            if (name_counts_of(&coverage->actions, action->name))
                continue;
            console_add(console, STYLE_YELLOW, "%s%s", separator, action->name);
            separator = ", ";
        }
        console_end_line(console);
    }
    for (size_t i = 0; i < coverage->misbehaviours.count; i++)
        console_add(console, STYLE_PLAIN, "%s%s %s", i ? ", " : "Chaos     ",
                    coverage->misbehaviours.all[i].name,
                    count_text(coverage->misbehaviours.all[i].count).text);
    if (console->line.size)
        console_end_line(console);
    if (server->peak_memory_bytes)
        console_line(console, STYLE_PLAIN, "Server    %.1f s of CPU, and at most %.0f MiB",
                     server->cpu_seconds, (double)server->peak_memory_bytes / (1 << 20));
}

static void print_handlers(struct console *console, const struct run_outcome *outcome)
{
    for (const st_handler *handler = outcome->session->setup.adapter->is.handlers;
         handler && handler->name; handler++)
        if (outcome_never_ran(outcome, handler))
            console_add(console, STYLE_PLAIN, "%s%s", console->line.size ? ", " : "Never ran ",
                        handler->name);
    if (console->line.size)
        console_end_line(console);
}

static void print_cpu(struct console *console, const struct run_outcome *outcome)
{
    const double notable_share = 0.05;
    for (size_t instance = 0; instance < outcome->session->instance_count; instance++)
        if (outcome_cpu_share(outcome, instance) >= notable_share)
            console_add(console, STYLE_PLAIN, "%s%s %.0f%%",
                        console->line.size ? ", " : "Our CPU   ",
                        outcome->session->instances[instance].plugin->is.name,
                        100 * outcome_cpu_share(outcome, instance));
    if (console->line.size)
        console_end_line(console);
}

static void print_hunt(struct console *console, const struct run_outcome *outcome)
{
    const st_value *changes = value_get(outcome->hunt, "changes"),
                   *states = value_get(outcome->hunt, "states");
    console_line(console, STYLE_PLAIN,
                 "Hunted    for %s, with seed %llu: %s experiments, in %s episodes",
                 time_text(outcome->observed.elapsed_us).text,
                 (unsigned long long)outcome->session->setup.seed,
                 count_text((uint64_t)value_get(outcome->hunt, "experiments")->integer).text,
                 count_text((uint64_t)value_get(outcome->hunt, "episodes")->integer).text);
    for (uint64_t i = 0; i < value_size(states); i++)
        if (!value_size(value_get(value_at(states, i), "shortestWay")) &&
            !name_counts_of(&outcome->observed.coverage.actions,
                            value_text(value_get(value_at(states, i), "action"))))
            console_add(console, STYLE_YELLOW, "%s%s", console->line.size ? ", " : "Never did ",
                        value_text(value_get(value_at(states, i), "action")));
    if (console->line.size)
        console_end_line(console);
    for (uint64_t i = 0, shown = 0; i < value_size(changes) && outcome->observed.tally.count.played;
         i++) {
        const char *why = value_text(value_get(value_at(changes, i), "neverTried"));
        if (why)
            console_line(console, STYLE_PLAIN, "%-9s %s: %s", shown++ ? "" : "Not tried",
                         value_text(value_get(value_at(changes, i), "name")), why);
    }
}

void summary_print(struct console *console, const struct run_outcome *outcome,
                   const char *report_path)
{
    console_end_line(console);
    if (outcome->observed.tally.count.opened)
        print_groups(console, &outcome->findings, outcome->hunt);
    if (outcome->hunt)
        print_hunt(console, outcome);
    else
        print_figures(console, outcome);
    for (size_t i = 0; i < outcome->threshold_count; i++)
        console_line(console, outcome->thresholds[i].is_met ? STYLE_PLAIN : STYLE_RED, "%-9s %s",
                     i ? "" : "Limits", outcome->thresholds[i].said);
    if (!outcome->hunt)
        print_coverage(console, outcome);
    if (outcome->observed.tally.count.played)
        print_handlers(console, outcome);
    print_cpu(console, outcome);
    if (outcome->observed.tally.count.opened)
        summary_print_checks(console, outcome);
    if (report_path)
        console_line(console, STYLE_PLAIN, "Report    %s", report_path);
    summary_print_verdict(console, &outcome->verdict);
}
