/* Teams, healing and battles. */
#include "game.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CREATURE_HP = 12, OPPONENT_HP = 12, TOP_LEVEL = 100, RESENDS = 12, NEVER_MS = 86400000 };

static unsigned last_creature;

void random_seed(long seed)
{
    srand48(seed);
}

static int roll(int low, int high)
{
    return low + (int)(lrand48() % (high - low + 1));
}

void team_add_creature(struct player *player)
{
    if (player->team_size < (fault(CAPTURE_UNCHECKED) ? TEAM_STORAGE : MAX_TEAM_SIZE))
        player->team[player->team_size++] =
            (struct creature){++last_creature, CREATURE_HP, CREATURE_HP, false};
}

static cJSON *creature_json(const struct creature *creature)
{
    char id[16];
    snprintf(id, sizeof id, "c%u", creature->id);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "id", id);
    cJSON_AddNumberToObject(json, "hp", creature->hp);
    cJSON_AddNumberToObject(json, "max_hp", creature->max_hp);
    cJSON_AddBoolToObject(json, "fainted", creature->fainted);
    return json;
}

cJSON *team_json(const struct player *player)
{
    cJSON *team = cJSON_CreateArray();
    for (int i = 0; i < player->team_size; i++)
        cJSON_AddItemToArray(team, creature_json(&player->team[i]));
    return team;
}

static void send_team(const struct player *player)
{
    cJSON *update = message("TeamUpdate");
    cJSON_AddItemToObject(update, "team", team_json(player));
    send_to(player->link, update);
}

void on_heal(struct player *player, const cJSON *request)
{
    (void)request;
    if (player->team_locked)
        return;
    for (int i = 0; i < player->team_size; i++) {
        struct creature *creature = &player->team[i];
        if (fault(HEAL_FAINTED_ERROR) && creature->fainted) {
            send_error(player->link, "InternalError", "division by zero in heal_rate()");
            return;
        }
        if (creature->hp < creature->max_hp)
            creature->hp = creature->max_hp + (fault(HEAL_NOT_CAPPED) ? creature->hp : 0);
        creature->fainted = creature->fainted && fault(HEAL_KEEPS_FAINTED);
    }
    send_team(player);
}

void on_start_battle(struct player *player, const cJSON *request)
{
    (void)request;
    if (fault(SLOT_LEAK))
        game_leak_slot();
    player->in_battle = true;
    player->opponent_hp = OPPONENT_HP;
    cJSON *started = message("BattleStarted");
    cJSON_AddItemToObject(
        started, "opponent",
        creature_json(&(struct creature){++last_creature, OPPONENT_HP, OPPONENT_HP, false}));
    send_to(player->link, started);
}

static struct creature *fighter(struct player *player)
{
    for (int i = 0; i < player->team_size; i++)
        if (!player->team[i].fainted)
            return &player->team[i];
    return NULL;
}

/* This and the next three functions return the battle's result, or NULL while it continues. */
static const char *opponent_strikes(struct player *player)
{
    struct creature *creature = fighter(player);
    creature->hp -= roll(2, 7);
    if (creature->hp < 0 && !fault(DAMAGE_NOT_CLAMPED))
        creature->hp = 0;
    creature->fainted = creature->hp == 0;
    return fighter(player) ? NULL : "lost";
}

static const char *attack(struct player *player, int move_index)
{
    player->opponent_hp -= roll(3, 5) + move_index;
    if (player->opponent_hp > 0)
        return opponent_strikes(player);
    player->level += player->level < TOP_LEVEL;
    return "won";
}

static const char *capture(struct player *player)
{
    if (roll(0, 1))
        return opponent_strikes(player);
    team_add_creature(player);
    player->has_unsaved_capture = true;
    if (fault(CAPTURE_FREEZE))
        player->link->blocked_until_ms = now_ms() + NEVER_MS;
    return "captured";
}

static const char *flee(struct player *player)
{
    if (fault(FLEE_CRASH) && fighter(player)->hp < fighter(player)->max_hp)
        link_close(player->link, 1006, "");
    player->team_locked = fault(HEAL_AFTER_FLEE_IGNORED);
    return "fled";
}

static void end_battle(struct player *player, const char *result)
{
    player->in_battle = false;
    int copies = fault(BATTLE_END_RESENT) && strcmp(result, "won") == 0 ? RESENDS : 1;
    while (copies--) {
        cJSON *ended = message("BattleEnded");
        cJSON_AddStringToObject(ended, "result", result);
        cJSON_AddNumberToObject(ended, "level", player->level);
        send_to(player->link, ended);
    }
}

void on_battle_action(struct player *player, const cJSON *request)
{
    const char *action = text_field(request, "action") ? text_field(request, "action") : "";
    const cJSON *index = cJSON_GetObjectItemCaseSensitive(request, "move_index");
    bool attacks = strcmp(action, "attack") == 0, captures = strcmp(action, "capture") == 0;
    bool index_valid = !index || (cJSON_IsNumber(index) && index->valuedouble == index->valueint &&
                                  index->valueint >= 0 && index->valueint <= 3);
    if (fault(MOVE_INDEX_UNCHECKED) && attacks && !index_valid && cJSON_IsNumber(index)) {
        fprintf(stderr, "panic: index %d is out of range\n\tat attack (battles.c)\n",
                index->valueint);
        _Exit(EXIT_FAILURE);
    }
    if (attacks ? !index_valid : !captures && strcmp(action, "flee") != 0) {
        send_error(player->link, "BadRequest", "unknown battle action");
        return;
    }
    const char *result = !fighter(player) ? "lost"
                         : attacks        ? attack(player, index ? index->valueint : 0)
                         : captures       ? capture(player)
                                          : flee(player);
    send_team(player);
    if (result)
        end_battle(player, result);
}
