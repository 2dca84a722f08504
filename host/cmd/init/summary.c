#include "cmd/init/summary.h"

#include "base/text.h"
#include "report/console.h"

static const char *describe_entry(const struct model *model)
{
    const struct variable *code = model->entry_code;
    return model->open.count ? "a host opens a room, and its guests join it"
           : code            ? code->is_list ? "players pick a room from the server's list"
                                             : "players name the room that they want"
           : model->room     ? "the server puts players in rooms"
                             : "no rooms were seen";
}

static void print_learned(struct console *console, const struct draft *draft)
{
    const struct model *model = draft->model;
    uint32_t moves = HOW_MANY(one, model->actions, model->action_count, one->role <= ROLE_ENTER);
    console_add(console, STYLE_PLAIN, "  Way in:   %s", describe_entry(model));
    if (model->group_size > 1)
        console_add(console, STYLE_PLAIN, ", in groups of %u", model->group_size);
    console_line(console, STYLE_PLAIN, "%s",
                 model->resume.count ? "; a dropped player resumes" : "");
    console_line(console, STYLE_PLAIN, "  Actions:  %u", moves);
    if (model->roster.is_sure)
        console_line(console, STYLE_PLAIN,
                     "  Players:  each agent's list is compared with the others'");
    else
        console_line(console, STYLE_PLAIN, "  Players:  not compared, since %s",
                     model->roster.players ? model->roster.evidence
                                           : "no message was seen to list them");
    if (!moves)
        console_line(console, STYLE_YELLOW,
                     "The players did nothing after they got in, so neither will the agents. "
                     "Record some play.");
}

void summarize_draft(const struct draft *draft, const struct har *har)
{
    struct console console = console_for(stdout);
    const struct decoded *decoded = draft->decoded;
    console_line(&console, STYLE_PLAIN, "Read %s frame%s of %u player%s, as %s.",
                 count_text(decoded->frames).text, plural(decoded->frames), har->player_count,
                 plural(har->player_count), decoded->plugin->is.name);
    if (decoded->unread)
        console_line(&console, STYLE_YELLOW,
                     "%s could not be decoded, and %s left out. The first: %s.",
                     count_text(decoded->unread).text, decoded->unread == 1 ? "was" : "were",
                     decoded->why_unread);
    if (har->left_out)
        console_line(&console, STYLE_YELLOW,
                     "The WebSocket to %s was left out, since the players sent less on it.",
                     har->left_out);
    print_learned(&console, draft);
    if (har->player_count == 1)
        console_line(
            &console, STYLE_YELLOW,
            "A second player's recording of the same match would show who opens a room and who "
            "joins it, "
            "which values must differ between players, and which list holds a room's players.");
    console_line(&console, STYLE_PLAIN, "It plays %s, which must be yours to test.",
                 strstr(draft->endpoint, "://") + strlen("://"));
    ST_EACH (host, buffer_text(&draft->other_hosts))
        console_line(&console, STYLE_YELLOW,
                     "Each agent's login also calls %s, which must be yours to test too.", host);
    ST_EACH (name, buffer_text(&draft->environment))
        console_line(&console, STYLE_YELLOW,
                     "Set %s in the environment: its value was left out of the files.", name);
    if (draft->reads_accounts)
        console_line(
            &console, STYLE_YELLOW,
            "If each player needs an account of its own, list them in a file for --credentials.");
}

void summarize_check(const struct check_result *result)
{
    struct console console = console_for(stdout);
    console_line(&console, result->playing == result->agents ? STYLE_GREEN : STYLE_YELLOW,
                 "%u of %u agents got into play.", result->playing, result->agents);
    if (result->playing < result->agents && result->trouble)
        console_line(&console, STYLE_YELLOW, "  %s", result->trouble);
    if (result->playing && result->action_count)
        console_line(&console, STYLE_BOLD, "  %-24s %9s %9s %10s", "Action", "Accepted", "Refused",
                     "No answer");
    EACH (tally, result->actions, result->playing ? result->action_count : 0)
        console_line(
            &console,
            tally->accepted || (tally->unanswered && !tally->refused) ? STYLE_PLAIN : STYLE_YELLOW,
            "  %-24s %9u %9u %10u%s", tally->name, tally->accepted, tally->refused,
            tally->unanswered,
            tally->accepted + tally->refused + tally->unanswered ? "" : "  (never on offer)");
    if (result->faults)
        console_line(&console, STYLE_YELLOW,
                     "That play already led to a finding, which swarmtest run will describe.");
}
