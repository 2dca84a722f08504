#include "run/reconnect.h"

#include "base/clock.h"
#include "run/network_faults.h"
#include "run/requests.h"
#include "run/route.h"

#include <stdlib.h>

enum {
    RETURN_US = 500 * US_PER_MS,
    RETURN_AFTER_DROP_US = 300 * US_PER_MS,
    AWAY_US = 7 * US_PER_SECOND, /* long enough for a ghost to be confirmed */
    OVERLAP_US = US_PER_SECOND,
    PACED_OVERLAP_US = 150 * US_PER_MS,
};

struct lost {
    struct ending ending;
    char code[16];
    char text[];
};

void reconnect_end_dialling(struct player *player)
{
    player->shard->connecting -= player->dialling;
    player->dialling = false;
    route_free(player->route);
    player->route = NULL;
}

static void set_retired(struct player *player, bool retired)
{
    player->shard->ended += (uint32_t)(retired - player->retired);
    player->shard->control->ended += (uint32_t)(retired - player->retired);
    player->retired = retired;
}

void reconnect_retire(struct player *player)
{
    wheel_cancel(&player->join);
    set_retired(player, true);
}

static void stop_activity(struct player *player)
{
    wheel_cancel(&player->tick);
    wheel_cancel(&player->ping);
    wheel_cancel(&player->held);
    wheel_cancel(&player->deadline);
    wheel_cancel(&player->join);
    net_abort(&player->connection);
    requests_cancel(player);
    faults_reset(player);
    reconnect_end_dialling(player);
    player->congested = false;
}

static void await_return(struct player *player)
{
    struct shard *shard = player->shard;
    /* Under paced steps, only a step brings an agent back. */
    player->rests |= is_paced(player) && !player->returns_at_once;
    player->returns_at_once = false;
    if ((player->agent.return_plan == STAYS_OUT && !player->rests) || shard->leave_by_us) {
        reconnect_retire(player);
        return;
    }
    set_retired(player, false);
    if (!player->rests)
        wheel_set(&shard->wheel, &player->join,
                  is_paced(player) ? 0 : shard->thread->now_us + player->agent.return_delay_us);
}

static void finish(struct player *player, uint16_t code, const char *reason)
{
    struct agent *agent = &player->agent;
    stop_activity(player);
    player->shard->control->playing -= agent->view.phase == ST_PLAYING;
    TELL_AGENT(agent, EVENT_CLOSED, .number = code, .text = reason);
    if (agent->return_plan == STAYS_OUT && agent->view.misbehaved) {
        TELL_AGENT(agent, EVENT_BRING_BACK, .number = RETURN_US);
        player->regroups = !is_paced(player);
    }
    await_return(player);
}

void reconnect_drop(struct player *player)
{
    free(player->lost);
    player->lost = NULL;
    TELL_AGENT(&player->agent, EVENT_ABANDON);
    finish(player, CLOSE_ABNORMAL, "");
}

void reconnect_report_failure(struct player *player, const struct ending *ending, const char *code)
{
    struct shard *shard = player->shard;
    bool ours = ending->kind == ENDED_OUR_SHORTAGE;
    shard_note(shard, ours ? &shard->notes.shortage : &shard->notes.first_failure, ending->text);
    if (ours)
        shard->thread->tally.count.lacked_resources++;
    else if (shard->thread->now_us < shard->thread->excusing_closes_until_us)
        shard->thread->tally.count.closed_after_stall++;
    else
        TELL_AGENT(&player->agent, EVENT_ERROR,
                   .flags = ending->kind == ENDED_BAD_FRAME  ? ST_ERROR_MALFORMED
                            : ending->kind == ENDED_REJECTED ? ST_ERROR_REJECTED
                                                             : ST_ERROR_CONNECTION,
                   .text = code, .data = ending->text, .size = strlen(ending->text));
}

static void settle(struct player *player, const struct ending *ending, const char *code)
{
    if (ending->kind == ENDED_CLOSED) {
        finish(player, ending->code, ending->text);
        return;
    }
    reconnect_report_failure(player, ending, code);
    reconnect_drop(player);
}

void reconnect_lose(struct player *player, const struct ending *ending, const char *code)
{
    struct shard *shard = player->shard;
    faults_flush(player);
    if (!shard->thread->session->run.watches_server || player->agent.closing ||
        shard->leave_by_us ||
        (ending->kind == ENDED_CLOSED &&
         (ending->code == CLOSE_NORMAL || ending->code == CLOSE_NO_CODE))) {
        settle(player, ending, code);
        return;
    }
    struct lost *lost = player->lost = must_alloc(sizeof *lost + strlen(ending->text) + 1);
    lost->ending = (struct ending){ending->kind, ending->code,
                                   memcpy(lost->text, ending->text, strlen(ending->text) + 1)};
    snprintf(lost->code, sizeof lost->code, "%s", code);
    stop_activity(player);
    TELL_AGENT(&player->agent, EVENT_SLOW_DOWN, .number = INT64_MAX, .flags = 1);
    wheel_set(&shard->wheel, &player->deadline,
              shard->thread->now_us + shard->control->setup.death_wait_us);
}

bool reconnect_settle_loss(struct player *player)
{
    struct lost *lost = player->lost;
    player->lost = NULL;
    if (lost)
        settle(player, &lost->ending, lost->code);
    free(lost);
    return lost != NULL;
}

static void start_over(struct player *player, bool says_goodbye)
{
    struct agent *agent = &player->agent;
    player->regroups = player->upset_its_group = false;
    if (says_goodbye && agent->view.phase != ST_OUT && !player->lost) {
        TELL_AGENT(agent, EVENT_COME_BACK, .number = RETURN_US);
        return;
    }
    if (says_goodbye)
        reconnect_settle_loss(player);
    player->regroups = false;
    TELL_AGENT(agent, EVENT_BRING_BACK, .number = says_goodbye ? RETURN_US : 0);
    if (agent->view.phase == ST_OUT)
        await_return(player);
    else
        reconnect_drop(player);
}

bool reconnect_regroup(struct player *player, bool regardless)
{
    size_t size = player->shard->thread->session->run.group_size;
    struct player *first = player - (size_t)(player - player->shard->players) % size;
    for (size_t i = 0; i < size; i++)
        regardless |= first[i].upset_its_group;
    if (!regardless || is_paced(player))
        return false;
    for (size_t i = 0; i < size; i++)
        start_over(&first[i], true);
    requests_tell_group(&first->agent, "", "null");
    return true;
}

void reconnect_dismiss(struct player *player)
{
    player->rests = true;
    player_note_step(player, STEP_LEAVES);
    wheel_cancel(&player->join);
    start_over(player, true);
}

void reconnect_recall(struct player *player)
{
    player->rests = false;
    if (is_paced(player)) {
        if (player->agent.return_plan == STAYS_OUT)
            TELL_AGENT(&player->agent, EVENT_BRING_BACK, .number = 0);
        player->returns_at_once = true;
        await_return(player);
        return;
    }
    if ((size_t)(player - player->shard->players) %
            player->shard->thread->session->run.group_size ==
        0)
        requests_tell_group(&player->agent, "", "null");
    if (player->agent.view.phase != ST_OUT)
        return;
    TELL_AGENT(&player->agent, EVENT_BRING_BACK, .number = 0);
    await_return(player);
}

void reconnect_after_restart(struct shard *shard)
{
    for (uint32_t i = 0; i < shard->dialled; i++) {
        start_over(&shard->players[i], false);
        if (i % shard->thread->session->run.group_size == 0)
            requests_tell_group(&shard->players[i].agent, "", "null");
    }
}

/* Where the game cannot resume, the agent starts afresh, and so must its group. */
void reconnect_on_purpose(struct player *player, struct misbehaviour misbehaviour)
{
    const st_run *run = &player->shard->thread->session->run;
    bool stays_away = misbehaviour.kind == DROP && misbehaviour.variant == DROP_AND_STAY_AWAY;
    bool resumes = run->game_flags & ST_GAME_RESUMES && (!stays_away || is_paced(player));
    bool overlaps = misbehaviour.kind == RECONNECT && misbehaviour.variant == RECONNECT_OVERLAPPING;
    player->regroups = !resumes && run->group_size > 1 && !is_paced(player);
    player->returns_at_once = !stays_away;
    TELL_AGENT(&player->agent, EVENT_BRING_BACK,
               .number = stays_away ? AWAY_US + run->reconnect_window_us
                         : overlaps ? 0
                                    : RETURN_AFTER_DROP_US,
               .flags =
                   (resumes ? BACK_RESUMING : 0U) | (resumes || overlaps ? BACK_PROVOKING : 0U));
    faults_flush(player);
    if (misbehaviour.kind == RECONNECT)
        faults_keep_old_connection(player,
                                   overlaps ? player->shard->thread->now_us +
                                                  (is_paced(player) ? PACED_OVERLAP_US : OVERLAP_US)
                                            : 0);
    reconnect_drop(player);
}
