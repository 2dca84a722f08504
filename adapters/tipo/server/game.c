/* Dispatches a connection's messages to their handlers. */
#include "game.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BURST = 100, ALLOWED_PER_SECOND = 200, LEAKABLE_SLOTS = 4, SCAN_MS_PER_ENTRY = 3 };

enum { LOG_ENTRY_BYTES = 32 * 1024, MOST_LOG_ENTRIES = 32 * 1024 };
enum mode { EXPLORING, IN_BATTLE, ALWAYS };

static int leaked_slots;

void game_leak_slot(void)
{
    leaked_slots += leaked_slots < LEAKABLE_SLOTS;
}

bool game_has_free_slot(void)
{
    return leaked_slots < LEAKABLE_SLOTS;
}

void game_on_open(struct link *link)
{
    link->allowance = BURST;
    link->allowance_at_ms = now_ms();
}

void game_on_close(struct link *link)
{
    accounts_log_out(link, true);
}

static bool within_rate(struct link *link)
{
    int64_t now = now_ms();
    if (!fault(RATE_LIMIT_NO_REFILL))
        link->allowance += (double)(now - link->allowance_at_ms) * ALLOWED_PER_SECOND / 1000;
    link->allowance = link->allowance < BURST ? link->allowance : BURST;
    link->allowance_at_ms = now;
    if (link->allowance < 1)
        return false;
    link->allowance--;
    return true;
}

static void on_ping(struct link *link, const cJSON *request)
{
    double timestamp = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(request, "timestamp"));
    if (!isfinite(timestamp)) {
        send_error(link, "BadRequest", "a timestamp is needed");
        return;
    }
    /* cJSON rounds some whole numbers as it prints them. */
    char digits[32];
    snprintf(digits, sizeof digits, "%.17g", timestamp);
    cJSON *pong = message("Pong");
    cJSON_AddRawToObject(pong, "timestamp", digits);
    send_to(link, pong);
}

static void play(struct player *player, const char *type, const cJSON *request)
{
    static const struct {
        const char *type;
        enum mode mode;
        handler *handle;
    } handlers[] = {
        {"Move", EXPLORING, on_move},
        {"ChangeRoom", EXPLORING, on_change_room},
        {"Travel", EXPLORING, on_travel},
        {"PickUp", EXPLORING, on_pick_up},
        {"Drop", EXPLORING, on_drop},
        {"Heal", EXPLORING, on_heal},
        {"Chat", ALWAYS, on_chat},
        {"StartBattle", EXPLORING, on_start_battle},
        {"BattleAction", IN_BATTLE, on_battle_action},
    };
    if (fault(HISTORY_SLOWDOWN))
        player->link->delay_ms = ++player->history_length * SCAN_MS_PER_ENTRY;
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++) {
        if (strcmp(type, handlers[i].type) != 0)
            continue;
        if (handlers[i].mode == EXPLORING && player->in_battle)
            send_error(player->link, "AlreadyInBattle", "finish the battle first");
        else if (handlers[i].mode == IN_BATTLE && !player->in_battle)
            send_error(player->link, "NotInBattle", "there is no battle");
        else
            handlers[i].handle(player, request);
        return;
    }
    send_error(player->link, "BadRequest", "unknown message type");
}

static void log_message(const char *text)
{
    static char *newest;
    static int entries;
    if (entries == MOST_LOG_ENTRIES)
        return;
    char *entry = memset(allocated(malloc(LOG_ENTRY_BYTES)), ' ', LOG_ENTRY_BYTES);
    snprintf(entry + sizeof newest, LOG_ENTRY_BYTES - sizeof newest, "%s", text);
    newest = memcpy(entry, &newest, sizeof newest);
    entries++;
}

void game_on_message(struct link *link, const char *text)
{
    if (fault(MESSAGE_LOG_LEAK) && text)
        log_message(text);
    cJSON *request = text ? cJSON_ParseWithOpts(text, NULL, true) : NULL;
    const char *type = cJSON_IsObject(request) ? text_field(request, "type") : NULL;
    if (!type) {
        send_error(link, "BadRequest", "expected a JSON object with a type");
    } else if (strcmp(type, "Ping") == 0) {
        on_ping(link, request);
    } else if (strcmp(type, "Disconnect") == 0) {
        accounts_log_out(link, false);
        link_close(link, 1000, "");
    } else if (!within_rate(link)) {
        send_error(link, "RateLimited", "too many messages");
    } else if (strcmp(type, "Connect") == 0) {
        accounts_connect(link, request);
    } else if (!link->player) {
        send_error(link, "BadRequest", "connect first");
    } else {
        play(link->player, type, request);
    }
    cJSON_Delete(request);
}
