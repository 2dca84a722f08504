/* The demo game's state, and the parts of its logic. */
#pragma once

#include "faults.h"
#include "link.h"

#include <cJSON.h>

enum { ROOM_CAPACITY = 8, ROOM_STORAGE = 64, MAX_TEAM_SIZE = 3, TEAM_STORAGE = 16 };

struct creature {
    unsigned id;
    int hp, max_hp;
    bool fainted;
};

struct room {
    unsigned number;
    int station, place;
    char name[24];
    struct player *players[ROOM_STORAGE];
    int count;
    double seq;
    cJSON *items, *cached_items;
    char saving[16]; /* the item whose pick-up is being saved */
    int64_t saved_at_ms;
    struct room *next_copy;
};

struct player {
    unsigned number;
    char id[16], token[48], name[64];
    struct link *link; /* NULL while offline */
    struct room *room;
    int station, place;
    int x, y, level;
    struct creature team[TEAM_STORAGE];
    int team_size;
    cJSON *inventory;
    bool in_battle;
    bool team_locked, has_unsaved_capture;
    int opponent_hp;
    int64_t history_length;
};

/* A request's handler. */
typedef void handler(struct player *player, const cJSON *request);

/* messages.c. Sending frees the message. */
cJSON *message(const char *type);
void send_to(struct link *link, cJSON *message);
void send_error(struct link *link, const char *code, const char *text);
/* Adds a sequence number and `actor`'s id to the message, and sends it to everyone in the room,
 * including `actor` if present. */
void broadcast(struct room *room, const struct player *actor, cJSON *message);
const char *text_field(const cJSON *object, const char *key);

/* accounts.c */
void accounts_connect(struct link *link, const cJSON *request);
void accounts_log_out(struct link *link, bool dropped);

/* rooms.c */
cJSON *stations_json(void);
enum arrival { BY_LOGIN, BY_EXIT, BY_TRAVEL };
void room_enter(struct player *player, int station, int place, enum arrival arrival);
void room_leave(struct player *player, bool announce);
handler on_move, on_change_room, on_travel, on_pick_up, on_drop, on_chat;

/* battles.c */
void random_seed(long seed);
void team_add_creature(struct player *player);
cJSON *team_json(const struct player *player);
handler on_heal, on_start_battle, on_battle_action;

/* game.c */
void game_leak_slot(void);
