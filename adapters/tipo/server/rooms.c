/* Stations and rooms, and what players do in them. */
#include "game.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STATION_COUNT = 3,
    PLACE_COUNT = 3,
    ITEMS_PER_ROOM = 4,
    CHAT_LIMIT = 1000,
    SAVE_MS = 1800,
    PICK_UP_SAVE_MS = 20,
    ARRIVAL_FRAMES = 150,
};

static const struct {
    const char *name;
    int min_level;
} stations[STATION_COUNT] = {{"central", 1}, {"harbor", 1}, {"summit", 3}};
static const char *const places[PLACE_COUNT] = {"plaza", "market", "park"};

static struct room *first_copies[STATION_COUNT][PLACE_COUNT];
static unsigned last_item;

cJSON *stations_json(void)
{
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < STATION_COUNT; i++) {
        cJSON *station = cJSON_CreateObject();
        cJSON_AddStringToObject(station, "name", stations[i].name);
        cJSON_AddNumberToObject(station, "min_level", stations[i].min_level);
        cJSON_AddItemToArray(list, station);
    }
    return list;
}

static struct room *open_copy(int station, int place, int copy)
{
    struct room *room = allocated(malloc(sizeof *room));
    *room = (struct room){.number = last_item / ITEMS_PER_ROOM,
                          .station = station,
                          .place = place,
                          .items = cJSON_CreateArray()};
    if (copy == 1)
        snprintf(room->name, sizeof room->name, "%s", places[place]);
    else
        snprintf(room->name, sizeof room->name, "%s-%d", places[place], copy);
    for (int i = 0; i < ITEMS_PER_ROOM; i++) {
        char item[16];
        snprintf(item, sizeof item, "i%u", ++last_item);
        cJSON_AddItemToArray(room->items, cJSON_CreateString(item));
    }
    return room;
}

static struct room *copy_with_space(int station, int place, int capacity)
{
    struct room **room = &first_copies[station][place];
    int copy = 1;
    for (; *room && (*room)->count >= capacity; copy++)
        room = &(*room)->next_copy;
    if (!*room)
        *room = open_copy(station, place, copy);
    return *room;
}

static void send_room_state(const struct player *player, struct room *room)
{
    cJSON *state = message("RoomState");
    cJSON_AddStringToObject(state, "station", stations[room->station].name);
    cJSON_AddStringToObject(state, "room", room->name);
    cJSON_AddNumberToObject(state, "capacity", ROOM_CAPACITY);
    cJSON_AddNumberToObject(state, "seq", room->seq);
    cJSON *others = cJSON_AddArrayToObject(state, "players");
    for (int i = 0; i < room->count; i++)
        cJSON_AddItemToArray(others, cJSON_CreateString(room->players[i]->id));
    if (fault(STALE_ROOM_ITEMS) && !room->cached_items)
        room->cached_items = cJSON_Duplicate(room->items, true);
    cJSON_AddItemReferenceToObject(state, "items",
                                   room->cached_items ? room->cached_items : room->items);
    cJSON *exits = cJSON_AddArrayToObject(state, "exits");
    for (int place = 0; place < PLACE_COUNT; place++)
        if (place != room->place)
            cJSON_AddItemToArray(exits, cJSON_CreateString(places[place]));
    send_to(player->link, state);
}

void room_leave(struct player *player, bool announce)
{
    struct room *room = player->room;
    if (!room)
        return;
    for (int i = 0; i < room->count; i++)
        if (room->players[i] == player)
            room->players[i] = room->players[--room->count];
    player->room = NULL;
    if (announce)
        broadcast(room, player, message("PlayerLeft"));
}

void room_enter(struct player *player, int station, int place, enum arrival arrival)
{
    room_leave(player, true);
    struct room *room = copy_with_space(
        station, place,
        fault(TRAVEL_IGNORES_CAPACITY) && arrival == BY_TRAVEL ? ROOM_STORAGE : ROOM_CAPACITY);
    if (!fault(SKIP_JOIN_NOTICE) || arrival != BY_EXIT)
        broadcast(room, player, message("PlayerJoined"));
    if (fault(TRAVEL_JOINS_TWICE) && arrival == BY_TRAVEL && player->inventory->child)
        broadcast(room, player, message("PlayerJoined"));
    send_room_state(player, room);
    room->players[room->count++] = player;
    player->room = room;
    player->station = station;
    player->place = place;
    player->x = player->y = 0;
}

static void step(struct player *player, int east, int south, const char *direction)
{
    enum { EDGE = 1000000 };
    player->x = (player->x + east) % EDGE;
    player->y = (player->y + south) % EDGE;
    cJSON *moved = message("PlayerMoved");
    cJSON_AddNumberToObject(moved, "x", player->x);
    cJSON_AddNumberToObject(moved, "y", player->y);
    cJSON_AddStringToObject(moved, "direction", direction);
    broadcast(player->room, player, moved);
}

static bool field_is(const cJSON *request, const char *key, const char *expected)
{
    const char *text = text_field(request, key);
    return text && strcmp(text, expected) == 0;
}

void on_move(struct player *player, const cJSON *request)
{
    int east = field_is(request, "direction", "east") - field_is(request, "direction", "west");
    int south = field_is(request, "direction", "south") - field_is(request, "direction", "north");
    if (east || south)
        step(player, east, south, text_field(request, "direction"));
    else
        send_error(player->link, "BadRequest", "unknown direction");
}

static bool has_text(struct player *player, const cJSON *request, const char *key)
{
    if (!text_field(request, key))
        send_error(player->link, "BadRequest", "a field is missing");
    return text_field(request, key);
}

void on_change_room(struct player *player, const cJSON *request)
{
    if (!has_text(player, request, "room"))
        return;
    for (int place = 0; place < PLACE_COUNT; place++) {
        if (place != player->place && field_is(request, "room", places[place])) {
            room_enter(player, player->station, place, BY_EXIT);
            return;
        }
    }
    send_error(player->link, "RoomNotFound", "no such exit");
}

static void travel(struct player *player, int station)
{
    if (fault(TRAVEL_KICK) && station != player->station) {
        link_close(player->link, 4003, "teleport detected");
        return;
    }
    if (fault(SLOW_TRAVEL_SAVE))
        player->link->blocked_until_ms = now_ms() + SAVE_MS;
    if (fault(TRAVEL_PANICS) && player->has_unsaved_capture)
        fprintf(stderr, "panic: creature c%u has no save slot\n\tat save_team (rooms.c)\n",
                player->team[player->team_size - 1].id);
    player->has_unsaved_capture = false;
    room_enter(player, station, 0, BY_TRAVEL);
    for (int frame = 0; fault(ARRIVAL_STORM) && frame < ARRIVAL_FRAMES; frame++)
        step(player, 1, 0, "east");
}

void on_travel(struct player *player, const cJSON *request)
{
    if (!has_text(player, request, "station"))
        return;
    for (int station = 0; station < STATION_COUNT; station++) {
        if (field_is(request, "station", stations[station].name) &&
            player->level >= stations[station].min_level) {
            travel(player, station);
            return;
        }
    }
    send_error(player->link, "TravelDenied", "that station is out of reach");
}

static cJSON *item_in(const cJSON *list, const cJSON *request)
{
    cJSON *item = list->child;
    while (item && !field_is(request, "item_id", item->valuestring))
        item = item->next;
    return item;
}

/* Moves an item to the list `to`. `item` is NULL if the requested item was not found. */
static void hand_over(struct player *player, const cJSON *request, cJSON *item, cJSON *to,
                      const char *type)
{
    cJSON *reply = message(item ? type : "ItemGone");
    cJSON_AddStringToObject(reply, "item_id", text_field(request, "item_id"));
    if (!item) {
        send_to(player->link, reply);
        return;
    }
    cJSON_AddItemToArray(to, item);
    broadcast(player->room, player, reply);
}

void on_pick_up(struct player *player, const cJSON *request)
{
    struct room *room = player->room;
    if (!has_text(player, request, "item_id"))
        return;
    cJSON *item = cJSON_DetachItemViaPointer(room->items, item_in(room->items, request));
    if (item) {
        snprintf(room->saving, sizeof room->saving, "%s", item->valuestring);
        room->saved_at_ms = now_ms() + PICK_UP_SAVE_MS;
        cJSON_Delete(room->cached_items);
        room->cached_items = NULL;
    } else if (fault(PICK_UP_RACE) && now_ms() < room->saved_at_ms &&
               field_is(request, "item_id", room->saving) && !item_in(player->inventory, request)) {
        item = cJSON_CreateString(room->saving);
    }
    hand_over(player, request, item, player->inventory, "ItemTaken");
}

void on_drop(struct player *player, const cJSON *request)
{
    struct room *room = player->room;
    if (!has_text(player, request, "item_id"))
        return;
    cJSON *item =
        cJSON_DetachItemViaPointer(player->inventory, item_in(player->inventory, request));
    if (fault(DROP_REUSES_SEQ) && item &&
        (strtoul(item->valuestring + 1, NULL, 10) - 1) / ITEMS_PER_ROOM != room->number)
        room->seq--;
    hand_over(player, request, item, room->items, "ItemDropped");
}

void on_chat(struct player *player, const cJSON *request)
{
    const char *text = text_field(request, "text");
    if (!text || strlen(text) > CHAT_LIMIT) {
        send_error(player->link, "BadRequest", "chat is text of at most 1000 bytes");
        return;
    }
    cJSON *chat = message("ChatMessage");
    char pasted[CHAT_LIMIT + 3];
    snprintf(pasted, sizeof pasted, "\"%s\"", text);
    cJSON_AddItemToObject(
        chat, "text", fault(CHAT_UNESCAPED) ? cJSON_CreateRaw(pasted) : cJSON_CreateString(text));
    broadcast(player->room, player, chat);
}
