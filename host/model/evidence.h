/* The stages of learning, in order, and the queries on recordings that they share. */
#pragma once

#include "base/memory.h"
#include "model/model.h"
#include "model/words.h"

#include <sys/param.h>

/* EACH points `item` at each item of an array. Items that are pointers are given as they are. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define IS_POINTER(value) (__builtin_classify_type(value) == __builtin_classify_type((void *)0))
#define ITEM_AT(at) __builtin_choose_expr(IS_POINTER(*at), *at, at)
#define EACH(item, items, count)                                                                   \
    for (__typeof__(*(items)) *item##_at = (items),                                                \
                              *item##_end = item##_at ? item##_at + (count) : NULL;                \
         item##_at != item##_end; item##_at = item##_end)                                          \
        for (__typeof__(&*ITEM_AT(item##_at)) item;                                                \
             item##_at != item##_end && (item = ITEM_AT(item##_at), true); item##_at++)
#define EACH_SIGHTING(seen, model, hash)                                                           \
    for (const struct sighting *seen = sighting_first(model, hash); seen; seen = seen->next)
/* The first item for which `test` holds, or NULL. */
#define FIND(item, items, count, test)                                                             \
    __extension__({                                                                                \
        __typeof__(&*ITEM_AT((items))) item##_found = NULL;                                        \
        EACH (item, items, count)                                                                  \
            if (test) {                                                                            \
                item##_found = item;                                                               \
                break;                                                                             \
            }                                                                                      \
        item##_found;                                                                              \
    })
#define ANY(item, items, count, test) (FIND(item, items, count, test) != NULL)
#define HAS(pointers, count, pointer) ANY(held, pointers, count, held == (pointer))
/* For how many turns of a loop, items of an array or sightings of a value `test` holds. */
#define COUNT_IN(loop, test)                                                                       \
    __extension__({                                                                                \
        uint32_t counted = 0;                                                                      \
        loop counted += (bool)(test);                                                              \
        counted;                                                                                   \
    })
#define HOW_MANY(item, items, count, test) COUNT_IN(EACH (item, items, count), test)
#define SIGHTINGS(seen, model, hash, test) COUNT_IN(EACH_SIGHTING (seen, model, hash), test)
/* NOLINTEND(bugprone-macro-parentheses) */
/* What a comparison for qsort() returns. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define ADD(model, items, count) ARENA_APPEND(&(model)->arena, items, count)

void learn_types(struct model *model);
void learn_kinds(struct model *model);
void learn_slots(struct model *model);
void learn_counters(struct model *model);
void learn_origins(struct model *model);
void learn_rooms(struct model *model);
void learn_players(struct model *model);
void learn_login(struct model *model);
void learn_actions(struct model *model);

/* Steps that one stage calls in another file. */
bool learn_from_server(struct model *model, struct slot *sent);
bool learn_from_host(struct model *model, struct slot *sent);
void learn_conditions(struct model *model);
/* Whether an HTTP call sends or returns a value that the game uses. */
bool call_carries_game_value(const struct kind *kind);
/* Whether a kind is sent while logging in, entering a room or resuming. */
bool kind_is_a_step(const struct model *model, const struct kind *kind);

/* The first and last message in which one player had one value in one slot. */
struct sighting {
    const struct slot *slot;
    const struct recorded_player *player;
    const struct exchange *first, *last;
    const struct sighting *next; /* of the same value */
};

struct sighting *sighting_first(const struct model *model, uint64_t hash);
/* The player's first sighting of a value, sent or received; or NULL. */
const struct sighting *sighting_earliest(const struct model *model, uint64_t hash,
                                         const struct recorded_player *player);

uint32_t players_in_room(const struct model *model, uint64_t room, double seconds);
bool on_same_connection(const struct exchange *a, const struct exchange *b);
bool kind_calls_other_host(const struct kind *kind);
uint64_t value_hash(const st_value *value);
/* Follows a path of keys and 1-based positions. "@" is an object's only key, and "{}" is its only
 * key that holds a container. */
const st_value *value_follow(struct arena *arena, const st_value *value, const char *path);
const st_value *type_of_message(struct model *model, const struct exchange *message);
const char *path_step(struct arena *arena, const char *key);
const char *path_below(struct arena *arena, const char *path, const char *step);

/* The slot's last occurrence for this player before `at`, or NULL. */
const struct occurrence *slot_before(const struct slot *slot, const struct exchange *at);
/* Whether the last message before `at` that had this slot held the value there. */
bool slot_holds(const struct slot *slot, const struct exchange *at, uint64_t hash);
/* Whether a slot is received, and holds one scalar in each message. */
bool slot_is_single(const struct slot *slot);
/* Whether a slot has a key of its own, with one of these words in it. */
bool slot_is_named(const struct slot *slot, const char *words);
bool slot_is_constant(const struct slot *slot);
uint32_t slot_player_count(const struct slot *slot);
/* Whether most of a slot's values are too rare to match by chance. */
bool slot_is_distinctive(const struct slot *slot);
double median(double *numbers, size_t count);

bool slot_follows_bearer(const struct slot *slot);
bool slot_is_password(const struct slot *slot);
bool kind_has_password(const struct kind *kind);
bool slot_looks_random(const struct slot *slot);
bool slot_may_be_secret(const struct slot *slot);
/* Marks a slot as a secret, whose value the user must supply. */
void slot_make_secret(struct model *model, struct slot *slot, bool password);

/* Adds a variable, with its name made unique and valid in Lua. */
struct variable *variable_new(struct model *model, const char *name, enum source source);
void variable_add_rule(struct model *model, struct variable *variable, enum verb verb,
                       const struct slot *slot);
bool variable_has_slot(const struct variable *variable, const struct slot *slot);
bool variable_covers(const struct variable *variable, const struct variable *part);
/* Returns the last value that the variable's single-valued rules gave before `at`, or NULL. */
const struct occurrence *variable_before(const struct variable *variable,
                                         const struct exchange *at);

/* The ids that each player had, and the variable that holds them. */
struct identity {
    struct variable *variable;
    struct occurrence *ids;
    uint32_t count;
};

/* Returns the nearest visit of the player with this id to the room that it was seen in, or NULL. */
struct visit *visit_of_id(const struct model *model, const struct identity *identity,
                          const struct occurrence *one);
/* Finds the rules that keep a list of players by these ids, and tries them on the recordings. */
struct roster learn_roster(struct model *model, const struct identity *identity);
