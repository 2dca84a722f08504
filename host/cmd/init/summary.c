#include "cmd/init/summary.h"

#include "base/text.h"

static const char *describe_entry(const struct model *model)
{
    const struct variable *code = model->entry_code;
    return model->open.count ? "a host opens a room, and its guests join it"
           : code            ? code->is_list ? "players pick a room from the server's list"
                                             : "players name the room that they want"
           : model->room     ? "the server puts players in rooms"
                             : "no rooms were seen";
}

static void print_learned(const struct model *model)
{
    uint32_t moves = HOW_MANY(one, model->actions, model->action_count, one->role <= ROLE_ENTER);
    char groups[32] = "";
    if (model->group_size > 1)
        snprintf(groups, sizeof groups, ", in groups of %u", model->group_size);
    SAY(STYLE_PLAIN, "  Way in:   %s%s%s", describe_entry(model), groups,
        model->resume.count ? "; a dropped player resumes" : "");
    SAY(STYLE_PLAIN, "  Actions:  %u", moves);
    if (model->roster.is_sure)
        SAY(STYLE_PLAIN, "  Players:  each agent's list is compared with the others'");
    else
        SAY(STYLE_PLAIN, "  Players:  not compared, since %s",
            model->roster.players ? model->roster.evidence : "no message was seen to list them");
    if (!moves)
        SAY(STYLE_YELLOW, "The players did nothing after they got in, so neither will the agents. "
                          "Record some play.");
}

void summarize_draft(const struct draft *draft, const struct har *har)
{
    const struct decoded *decoded = draft->decoded;
    SAY(STYLE_PLAIN, "Read %s frame%s of %u player%s, as %s.", count_text(decoded->frames).text,
        plural(decoded->frames), har->player_count, plural(har->player_count),
        decoded->plugin->is.name);
    if (decoded->unread)
        SAY(STYLE_YELLOW, "%s could not be decoded, and %s left out. The first: %s.",
            count_text(decoded->unread).text, decoded->unread == 1 ? "was" : "were",
            decoded->why_unread);
    if (har->left_out)
        SAY(STYLE_YELLOW, "The WebSocket to %s was left out, since the players sent less on it.",
            har->left_out);
    print_learned(draft->model);
    if (har->player_count == 1)
        SAY(STYLE_YELLOW,
            "A second player's recording of the same match would show who opens a room and who "
            "joins it, "
            "which values must differ between players, and which list holds a room's players.");
    SAY(STYLE_PLAIN, "It plays %s, which must be yours to test.",
        strstr(draft->endpoint, "://") + strlen("://"));
    ST_EACH (host, buffer_text(&draft->other_hosts))
        SAY(STYLE_YELLOW, "Each agent's login also calls %s, which must be yours to test too.",
            host);
    ST_EACH (name, buffer_text(&draft->environment))
        SAY(STYLE_YELLOW, "Set %s in the environment: its value was left out of the files.", name);
    if (draft->reads_accounts)
        SAY(STYLE_YELLOW,
            "If each player needs an account of its own, list them in a file for --credentials.");
}

void summarize_check(const struct check_result *result)
{
    SAY(result->playing == result->agents ? STYLE_GREEN : STYLE_YELLOW,
        "%u of %u agents got into play.", result->playing, result->agents);
    if (result->playing < result->agents && result->trouble)
        SAY(STYLE_YELLOW, "  %s", result->trouble);
    if (result->playing && result->action_count)
        SAY(STYLE_BOLD, "  %-24s %9s %9s %10s", "Action", "Accepted", "Refused", "No answer");
    EACH (tally, result->actions, result->playing ? result->action_count : 0)
        SAY(tally->accepted || (tally->unanswered && !tally->refused) ? STYLE_PLAIN : STYLE_YELLOW,
            "  %-24s %9u %9u %10u%s", tally->name, tally->accepted, tally->refused,
            tally->unanswered,
            tally->accepted + tally->refused + tally->unanswered ? "" : "  (never on offer)");
    if (result->faults)
        SAY(STYLE_YELLOW, "That play already led to a finding, which swarmtest run will describe.");
}
