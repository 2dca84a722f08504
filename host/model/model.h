/* What is known of a game: its kinds of message, the origin of each sent value, the login, the
 * players of a room, and when each action is allowed. Everything lives in one arena. */
#pragma once

#include "base/map.h"
#include "model/recording.h"

#define UNTYPED "(no type)" /* the type of a message that has none, here and in Lua */

/* Received messages of one type, or sent messages of one type and shape. */
struct kind {
    const st_value *type; /* text or a number; for an answer, the text "TYPE answer" */
    bool sent;
    enum via via;
    bool is_answer;     /* received: it answers a request, or an HTTP call */
    bool is_early;      /* sent: players send it only a few times, and at the start */
    bool is_needed;     /* sent: its reply holds a value, or a cookie, that is used */
    bool is_entry;      /* sent: it takes a player into a room */
    bool is_leave;      /* sent: it takes a player out of its room */
    double interval;    /* in seconds, if it comes at a steady rate; or 0 */
    struct kind *reply; /* sent: what shows that it was accepted; or NULL */
    struct exchange **places;
    uint32_t count, player_count;
    const char *name;             /* the type, as text */
    struct slot **slots, **roots; /* there is a root for each argument */
    uint32_t slot_count, root_count;
};

struct occurrence {
    const struct exchange *at;
    const st_value *value;
    uint64_t hash; /* the same for a number and for its digits as text */
};

enum origin {
    ORIGIN_RECORDED, /* a constant, a range or a set of choices */
    ORIGIN_VARIABLE, /* the variable's value, or one of its items if it is a list */
    ORIGIN_PEER,     /* another player of the room */
    ORIGIN_COUNTER,
    ORIGIN_CLOCK,
    ORIGIN_RANDOM, /* an id that the client makes anew each time */
    ORIGIN_SECRET, /* left out, for the user to give */
};

/* One path in one kind of message, with each value that was there. */
struct slot {
    struct kind *kind;
    struct slot *parent, **children;
    uint32_t child_count;
    const char *step, *path; /* as Lua's pluck() takes them */
    const char *key;         /* the nearest name above, or else the kind's type */
    bool has_own_key, is_listed;
    bool is_in_record; /* of a flat list. Its path has a step such as "2+3", which pluck() lacks */
    char opening;      /* how the texts split: '{' JSON, 'b' base64, a separator, or 0 */
    struct occurrence *all;
    uint32_t count;
    const st_value *example; /* the first of them */
                             /* These are set only for a sent slot. */
    bool is_at_type;         /* its path is one at which sent messages keep their type */
    enum origin origin;
    struct variable *variable;
    struct variable *kept_in; /* where later messages find the value that was made up here */
    double first, per_second; /* of a counter or a clock */
    const char *form;         /* a counter's prefix, a random id's form, or a secret's name */
    bool is_shared;           /* several players sent the same made-up value here */
};

enum verb { VERB_SET, VERB_ADD, VERB_REMOVE, VERB_CLEAR, VERB_SENT };

struct rule {
    enum verb verb;
    const struct kind *kind;
    const struct slot *slot; /* NULL for VERB_CLEAR */
};

enum source {
    SOURCE_SERVER,
    SOURCE_HOST,  /* the server tells the player who opens the room, who tells its group */
    SOURCE_AGENT, /* each agent generates its own */
    SOURCE_GROUP, /* each group generates its own */
    SOURCE_SENT,  /* it is kept from a message that the agent sent */
};

/* A value that an agent tracks. */
struct variable {
    const char *name;
    enum source source;
    bool is_list;
    struct rule *rules;
    uint32_t rule_count;
    const st_value *example;
    const char *form;    /* of a made-up value that looks random, whose example is not shown */
    const char *account; /* the column of --credentials that may hold it; or NULL */
    bool is_fixed;       /* without credentials, every agent sends the example itself */
};

/* One player's stay in one room. */
struct visit {
    const struct recorded_player *player;
    struct exchange *entry, *first, *last; /* the step that led in, and the stay's ends */
    uint64_t room;
    const struct exchange *last_move; /* the last message that only a player in a room sends */
    double start, end;
    bool opened_room, left_explicitly;
    bool is_listed; /* under the ids being tried, someone was told of it, so it was no watcher's */
    bool is_first, has_next; /* among the visits of its player, which are adjacent */
};

struct route_step {
    const struct exchange *example;
    const struct kind *awaited; /* what the server sends next, if the agent should wait for it */
};

struct route {
    struct route_step *all;
    uint32_t count;
};

enum role { ROLE_MOVE, ROLE_LEAVE, ROLE_ENTER, ROLE_AUTO_REPLY, ROLE_HEARTBEAT };
enum where { ANYWHERE, IN_ROOM, IN_LOBBY };

/* A variable equals another, or else a value. */
struct condition {
    struct variable *variable, *equals;
    const st_value *value;
    double margin; /* by what fraction the evidence for it exceeds the threshold */
};

struct action {
    const char *name;
    const struct kind *kind;
    enum role role;
    enum where where;
    const struct kind *after; /* it is done once after each of these; an automatic reply, at once */
    const struct kind *since; /* it is not done in a room before the first of these */
    struct condition turn, phase;
    bool once, by_host, is_part_of_login;
    uint32_t fewest_others;
};

struct type_place {
    const char **paths; /* the first that a message has holds its type */
    uint32_t count;
};

/* The reconnect window, in seconds, where no recorded player was seen to drop and be removed. */
enum { UNKNOWN_RECONNECT_WINDOW = 3600 };

struct roster {
    struct variable *players; /* or NULL */
    bool is_sure;             /* it kept every recorded player's list right */
    bool has_watchers, ids_per_room;
    const char *evidence;
    double reconnect_window; /* in seconds: for how long a player who drops may stay listed */
};

/* Alternative guesses: each picks the less likely of two that fit the recordings. */
enum reading {
    READ_NAMES_AS_ACCOUNTS = 1,
    READ_ROOMS_AS_FIXED = 2,
    READ_GROUPS_AS_PAIRS = 4,
    READ_NO_CONDITIONS = 8,
};

struct model {
    struct arena arena;
    struct recording *recording;
    unsigned readings;

    struct type_place received_type, sent_type;
    const char *request_id, *answer_id; /* paths, or NULL */
    struct kind **kinds;                /* in the order of their first use */
    uint32_t kind_count;
    struct slot **slots;
    uint32_t slot_count;
    struct variable **variables;
    uint32_t variable_count;

    struct variable *player_id, *room; /* either may be NULL */
    struct variable *entry_code; /* names the room, where the player itself says which it enters */
    struct roster roster;
    struct visit *visits;
    uint32_t visit_count;
    bool has_rooms, can_reenter;
    uint32_t group_size, most_groups; /* the second is 0 unless the server has only so many rooms */

    /* Everyone takes `login`. Then a host takes `open` if there is one, and the rest `join`. */
    struct route login, open, join, resume;
    struct action *actions;
    uint32_t action_count, sent_in_actions;
    double pace; /* the usual seconds between a player's actions */

    struct map
        texts; /* those in values. A key or URL part that is also one is data, not protocol */
    struct map sightings; /* see evidence.h */
};

/* Start with {.recording = ..., .readings = ...}. The recording must outlive the model. */
void model_learn(struct model *model);
void model_free(struct model *model);

/* Whether a value at or under a sent slot is anything but as recorded. */
bool slot_is_learned(const struct slot *slot);
/* The value that a slot held in one message, or NULL. */
const st_value *slot_value_at(const struct slot *slot, const struct exchange *at);
