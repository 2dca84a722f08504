/*
 * The swarmtest plugin ABI: the one header that a detector, an adapter or a codec includes.
 *
 *     cc -shared -fPIC -Isdk my.c -o my.so
 *
 * A plugin is a deterministic function of its options and its events. It reads no clock. It keeps
 * its state in "slots", zeroed memory that the host provides in the context, so it needs no globals
 * and no locks.
 *
 * Threads: an "agent hook" runs on the thread that owns the agent, which never changes. "Serial
 * hooks" run one at a time, and only they can use the swarm's slot.
 *
 * Lifetimes: every pointer that a hook is given, or gets from a call, is valid until the hook
 * returns. The host copies what it is given. A descriptor lives as long as its plugin.
 *
 * Compatibility: a struct with `struct_size` grows only at its end. Other structs never change.
 * docs/plugins.md has the details.
 */
#ifndef SWARMTEST_DETECTOR_H
#define SWARMTEST_DETECTOR_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* A pointer to a new struct with its size set. In C++ it lasts only to the end of the statement. */
#ifdef __cplusplus
#include <initializer_list>
template <typename T> static inline const T *st_address_of(const T &made)
{
    return &made;
}
#define ST_SIZED(type, ...) st_address_of(type{.struct_size = sizeof(type), __VA_ARGS__})
extern "C" {
#else
#define ST_SIZED(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})
#endif

#define ST_ABI_MAJOR 1
#define ST_ABI_MINOR 1

/* Every time is in microseconds. */
#define ST_MS(count) ((int64_t)(count)*1000)
#define ST_SECONDS(count) ((int64_t)(count)*1000000)

/* Iterates over a packed list: consecutive NUL-terminated strings, ending with an empty one. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define ST_EACH(item, list) for (const char *item = (list); *item; item += strlen(item) + 1)

/* Whether a packed list contains `item`. A NULL list counts as empty. */
static inline bool st_list_has(const char *list, const char *item)
{
    ST_EACH (listed, list ? list : "")
        if (strcmp(listed, item) == 0)
            return true;
    return false;
}

typedef struct st_ctx st_ctx;
typedef struct st_experiment st_experiment; /* see experiment.h */

/* ---- Values: immutable, JSON-shaped, and shared between agents ---- */

typedef struct st_value st_value;

/* A NULL value is ST_MISSING, and every read accepts it, so reads can be chained. */
enum { ST_MISSING, ST_NULL, ST_BOOL, ST_NUMBER, ST_TEXT, ST_ARRAY, ST_OBJECT };

typedef struct st_member {
    const char *key;
    const st_value *value; /* NULL leaves the member out */
} st_member;

/* Since ABI 1.1. A function of an adapter that is meant for the server's messages. */
typedef struct st_handler {
    const char *name;
    const char *type;   /* of its messages. "" stands for all, and NULL for none */
    const char *advice; /* what was probably meant, if it never runs; or NULL */
} st_handler;

/* ---- What the host knows ---- */

enum {
    ST_GAME_LISTS_PLAYERS = 1,      /* the adapter publishes rooms and visible players */
    ST_GAME_PARTIAL_VISIBILITY = 2, /* a player need not see everyone in its room */
    ST_GAME_MAY_BE_QUIET = 4,  /* a WebSocket pong is enough to show that the server is alive */
    ST_GAME_SIGNAL_FEED = 8,   /* not a game: one agent by default, which must get a signal */
    ST_GAME_RESUMES = 16,      /* the login resumes the last session when `resuming` is set */
    ST_GAME_IDS_PER_ROOM = 32, /* a player id, such as a seat, is unique only in its room */
    ST_GAME_GUESSES = 64, /* since 1.1: the adapter does not know the rules, and is often refused */
    /* Since 1.1, the host sets these two by the run's URL. */
    ST_GAME_LOSSY = 128,    /* messages may be lost, repeated or reordered on their way */
    ST_GAME_NO_PINGS = 256, /* neither the adapter nor the transport has a ping */
};

typedef struct st_run {
    uint32_t struct_size;
    uint32_t agent_count; /* agent ids run from 0 to agent_count - 1 */
    uint64_t game_flags;  /* ST_GAME_* */
    const char *game;
    const char *expected_errors; /* the adapter's expected error codes, as a packed list */
    uint64_t group_size;         /* groups are consecutive agents; the first in each is its host */
    const char *url_path;        /* the path and query of the run's URL */
    int64_t reconnect_window_us; /* copied from the adapter's descriptor */
    uint64_t watches_server;     /* nonzero under --server */
    /* Since 1.1: nonzero in a hunt's episode. Names that must not clash with those of an earlier
     * episode on the same server can derive from it. */
    uint64_t episode;
} st_run;

enum { ST_CONNECTING, ST_LOGGING_IN, ST_PLAYING, ST_OUT };

/* One agent's view of the game. */
typedef struct st_view {
    uint32_t struct_size;
    uint32_t agent;
    uint32_t phase;
    uint32_t unreliable; /* nonzero: do not check this view; it is stale, or its list overflowed */
    uint32_t room_visit; /* changes whenever the agent enters a room, even the same one */
    uint32_t player_count; /* entries in `players` */
    const char *player_id; /* "" until known */
    const char *room;      /* "" while in none */
    const char *players;   /* the other players that the agent sees, as a packed list */
    uint32_t resuming;     /* nonzero: this connection should resume the last one's session */
    uint32_t match;        /* how many times the agent has started afresh before this one */
    uint64_t misbehaved; /* nonzero: chaos affected this connection, so the server may reject it */
    /* Since 1.1. Nonzero: a hunt's step names the action, so `offered` should ignore mere guesses.
     */
    uint64_t insists;
} st_view;

/* ---- Events ---- */

enum {
    ST_MESSAGE_BINARY = 1,
    ST_MESSAGE_HEARTBEAT = 2, /* a ping, a pong or a keep-alive */
    ST_MESSAGE_REPLY = 4,     /* answers an action of this agent */
    ST_MESSAGE_MALFORMED = 8,
    ST_MESSAGE_ANSWER = 16,  /* the reply to an ST_ACTION_GETS_REPLY action, or an error instead */
    ST_MESSAGE_REFUSAL = 32, /* since 1.1: the adapter took it for an error reply or a refusal */
    ST_MESSAGE_SAME_FRAME = 64,   /* since 1.1: it came in one frame with the message before it */
    ST_MESSAGE_FROM_CLIENT = 128, /* since 1.1: only in st_traffic */
};

typedef struct st_message {
    uint32_t struct_size;
    uint32_t flags;   /* ST_MESSAGE_* */
    const char *data; /* followed by a NUL; valid UTF-8 unless binary or malformed */
    uint64_t size;
    uint64_t hash;         /* hash of `data`, the same on every machine */
    const st_value *value; /* NULL when the message is neither JSON nor decoded by the adapter */
    const char *type;      /* as the adapter named it, or else the value's "type"; may be NULL */
    const char *answers;   /* with ST_MESSAGE_ANSWER, the action's name if that is known */
} st_message;

enum {
    ST_TRIP_WEBSOCKET_PING = 1,
    ST_TRIP_STALLED = 2, /* the round trip overlaps a host stall, so its time is unreliable */
};

typedef struct st_round_trip {
    uint32_t struct_size;
    uint32_t flags; /* ST_TRIP_* */
    int64_t elapsed_us;
} st_round_trip;

enum {
    ST_ERROR_REPLY,      /* the game answered with an error */
    ST_ERROR_REJECTED,   /* the login or the upgrade was refused */
    ST_ERROR_MALFORMED,  /* a message could not be read */
    ST_ERROR_CONNECTION, /* connecting failed, or the socket did */
};

typedef struct st_error {
    uint32_t struct_size;
    uint32_t kind;    /* ST_ERROR_* */
    const char *code; /* identifies the error, the same each time it occurs; may be "" */
    const char *text;
} st_error;

enum {
    ST_CLOSE_OURS = 1, /* swarmtest closed it or may have caused it, or the --server process died */
    ST_CLOSE_EXPECTED = 2, /* the adapter expects this close, or chaos provoked it */
};

typedef struct st_close {
    uint32_t struct_size;
    uint16_t code; /* 1005: a close frame with no code; 1006: no close frame */
    uint16_t flags;
    const char *reason;
} st_close;

/*
 * A cross-agent check. Read each agent's sample with st_view_of(). The samples were not taken at
 * one instant, so a disagreement must last over several checks before it is a fault.
 */
typedef struct st_check {
    uint32_t struct_size;
    uint32_t too_soon; /* nonzero: too close to the last check to confirm anything */
} st_check;

enum { ST_SERVER_OUTPUT, ST_SERVER_USAGE, ST_SERVER_EXIT };

/* An event from the process started by --server. Each field's comment names its kind. */
typedef struct st_server_news {
    uint32_t struct_size;
    uint32_t kind;
    const char *line;      /* output: one line of it */
    uint64_t memory_bytes; /* usage, once a second: memory of the whole process group */
    double cpu_seconds;
    uint64_t playing;          /* usage: the number of playing agents */
    int32_t status, signal;    /* exit: `signal` is 0 unless a signal ended the process */
    const st_value *in_flight; /* exit: the agents' last steps, newest first */
} st_server_news;

/*
 * In st_handshake and st_request, a URL is a full URL or a path on the run's server ("/login").
 * Headers are a packed list of "Name: value". The host adds the agent's cookies, and also the run's
 * headers if the URL is on the run's server.
 */
typedef struct st_handshake {
    uint64_t struct_size;
    const char *url; /* NULL: the run's */
    const char *headers;
    const char *subprotocols; /* NULL: the run's */
} st_handshake;
#define ST_HANDSHAKE(...) ST_SIZED(st_handshake, __VA_ARGS__)

typedef struct st_request {
    uint64_t struct_size;
    int64_t id;         /* comes back in the response */
    const char *method; /* NULL: GET, or POST with a body */
    const char *url;
    const char *headers;
    const char *body; /* sent as JSON unless a header says otherwise */
    uint64_t body_size;
    const char *wanted_headers; /* unused: a response has all its headers */
    uint64_t follow;            /* since 1.1. Nonzero: follow redirects within the same host */
} st_request;
#define ST_REQUEST(...) ST_SIZED(st_request, __VA_ARGS__)

typedef struct st_response {
    uint32_t struct_size;
    uint32_t status; /* 0: the call failed, and that has been reported */
    int64_t id;
    const st_value *headers; /* an object, with names in lower case */
    const char *data;        /* followed by a NUL */
    uint64_t size;
    const st_value *value; /* NULL unless the body is JSON */
} st_response;

/* Every field is 0 where it is not known. */
typedef struct st_usage {
    double tokens; /* left at 0, it is the sum of the next two */
    double input_tokens, output_tokens;
    double cost;
} st_usage;

enum {
    ST_SIGNAL_TARGETS_INFERRED = 1, /* the log did not give the targets, so its reader guessed */
    ST_SIGNAL_REPLY_INFERRED = 2,
    ST_SIGNAL_OWN_WORK = 4, /* since 1.1: a note to itself, or part of its use of a model or tool */
};

/* Where something is in a log. All is zero on a live feed. */
typedef struct st_place {
    const char *file; /* lasts as long as the run */
    uint64_t line;
    uint64_t item; /* from 1, in the record that starts on that line; or 0 */
} st_place;

/* A message from one agent to others. Make one with ST_SIGNAL(...). Only `type` and `source` are
 * required. */
typedef struct st_signal {
    uint32_t struct_size;
    uint32_t flags; /* ST_SIGNAL_*_INFERRED */
    const char *id;
    const char *type; /* the analyses recognise "vote", "challenge" and "doubt" */
    const char *source;
    const char *const *targets;
    uint64_t target_count;
    const char *reply_to;
    const char *stance; /* for a vote; the analyses recognise "disagree" and "abstain" */
    const char *content;
    int64_t timestamp_ms; /* since the epoch, by the sender's clock */
    st_usage usage;
    /* Since 1.1. */
    const char *model;    /* or NULL */
    double cached_tokens; /* those of the input tokens that were read from a cache */
    st_place place;
} st_signal;

enum { ST_CALL_TOOL, ST_CALL_MODEL };

/* An agent's call of a tool, or a call of a model whose usage no signal carries. Since 1.1. */
typedef struct st_call {
    uint32_t struct_size;
    uint32_t kind;
    const char *agent;
    const char *name;               /* of the tool or the model; may be "" */
    const char *arguments, *result; /* NULL if unknown. JSON has its keys sorted, and no spaces */
    st_usage usage;
    double cached_tokens;
    st_place place;
} st_call;

#define ST_SIGNAL(...) ST_SIZED(st_signal, __VA_ARGS__)

/* ---- Findings ---- */

enum { ST_WARNING = 1, ST_JANK, ST_BUG, ST_CRASH };

typedef struct st_rule {
    const char *name;
    const char *title;
    uint32_t severity;
    uint32_t context_messages; /* how many of the agent's last messages to attach, up to 10 */
} st_rule;

#define ST_ONCE INT64_MAX

/* Start one with ST_FINDING(.rule = "name", ...). Only `rule` is required. */
typedef struct st_finding {
    uint32_t struct_size;
    uint32_t severity; /* 0: the rule's. Required for a rule that is not declared */
    const char *rule;
    const char *kind;  /* splits a rule into groups: an error code, never an id or a time */
    const char *title; /* NULL: the rule's */
    const char *description;
    const st_value *metadata;  /* an object */
    const char *key;           /* tells findings apart for the cooldown */
    int64_t cooldown_us;       /* per agent, rule and key; 0 reports every time, ST_ONCE once */
    const st_view *about;      /* in a serial hook, the agent concerned */
    uint64_t context_messages; /* 0: the rule's */
    const char *subject; /* instead of `about`: the name of an agent known only from signals */
    /* Since 1.1. The `kind` that an older version gave it, so that stored fingerprints still match.
     */
    const char *former_kind;
} st_finding;

#define ST_FINDING(...) ST_SIZED(st_finding, __VA_ARGS__)

/* ---- Options: the host checks the INI file against these, and fills `ctx->options` ---- */

enum {
    ST_OPTION_INT = 1, /* int64_t */
    ST_OPTION_NUMBER,  /* double */
    ST_OPTION_BOOL,    /* bool */
    ST_OPTION_TIME,    /* int64_t microseconds, written with a unit */
    ST_OPTION_TEXT,    /* const char * */
    ST_OPTION_LIST,    /* const char *, a packed list; written with commas */
};

typedef struct st_option {
    const char *name;
    uint32_t type;
    uint32_t offset;           /* of the field in the plugin's options struct */
    const char *default_value; /* as it would be written; NULL leaves the field zero */
    double min, max;           /* for numbers and times; both 0 for any value from 0 up */
    const char *help;
} st_option;

/* ---- Actions: what an adapter lets a behaviour tree do ---- */

enum {
    ST_ACTION_GETS_REPLY = 1, /* the server always answers it, if only with an error */
    ST_ACTION_ON_REQUEST = 2, /* only a tree that names it performs it */
    ST_ACTION_TIMELY = 4, /* since 1.1: on offer only at times, so every generated tree tries it */
    ST_ACTION_SELDOM = 8, /* since 1.1: players do it rarely, as they do with leaving */
    ST_ACTION_IN_LOBBY = 16, /* since 1.1: it is for a player who is in no room */
};

typedef struct st_action st_action;
typedef struct st_param st_param;

struct st_param {
    const char *name;
    uint32_t type;      /* ST_TEXT, ST_NUMBER and so on; 0 for any */
    uint32_t required;  /* nonzero: a tree must give it; otherwise it is drawn from `choices` */
    const char *one_of; /* the only texts allowed, with commas between; NULL for any */
    /* Agent hook: an array of the values on offer now. NULL offers `one_of`. */
    const st_value *(*choices)(st_ctx *ctx, const st_param *param);
};

struct st_action {
    const char *name;
    const char *help;
    const st_param *params; /* closed by a zeroed entry; may be NULL */
    /* Agent hook: whether the agent may do this now. NULL means always. */
    bool (*offered)(st_ctx *ctx, const st_action *action);
    /* Agent hook: sends the action's messages. `params` is an object. Chaos may leave out
     * parameters, and may call this when the action is not on offer, even before the login. */
    void (*perform)(st_ctx *ctx, const st_action *action, const st_value *params);
    /* Serial hook, as a tree loads: returns what is wrong with the tree's `params`, or NULL. */
    const char *(*check)(st_ctx *ctx, const st_action *action, const st_value *params);
    float weight;   /* how often to choose the action when no tree decides; 0 means 1 */
    uint32_t flags; /* ST_ACTION_* */
};

/* ---- Codecs, since ABI 1.1: frames to packets and back, for adapters and for drafting ---- */

enum {
    ST_PACKET_MESSAGE,    /* a message of the game; with an `id`, it asks for an answer */
    ST_PACKET_ANSWER,     /* answers the message with this `id` */
    ST_PACKET_TEXT,       /* a line of text that is not one of the format's messages */
    ST_PACKET_OPEN,       /* the format's own greeting, before any session */
    ST_PACKET_JOIN,       /* a client asks for a session, or the server grants one */
    ST_PACKET_ERROR,      /* the format's own error; before a join is granted, its refusal */
    ST_PACKET_LEAVE,      /* the session ends */
    ST_PACKET_PING,       /* wants a pong with the same `data` */
    ST_PACKET_PONG,       /* or any other packet that only keeps the connection alive */
    ST_PACKET_STATE,      /* a room's state or a change to it, which the adapter decodes */
    ST_PACKET_UNFINISHED, /* incomplete: decode these frames again with the next one */
    ST_PACKET_MALFORMED,  /* `data` says why */
};

typedef struct st_packet {
    uint32_t struct_size;
    uint32_t kind;         /* ST_PACKET_* */
    const st_value *value; /* to encode binary data, put it in an object under ST_BYTES_KEY */
    const char *data;      /* the packet's bytes, if they are not the whole frame; or NULL */
    uint64_t size;
    const st_value *id;  /* of a server's OPEN or JOIN packet: the session's id */
    const char *channel; /* such as a namespace; or NULL */
    const char *type;    /* the key of `value` that holds the message, if the rest only wraps it */
} st_packet;
#define ST_PACKET(...) ST_SIZED(st_packet, __VA_ARGS__)
#define ST_BYTES_KEY "$bytes"

/* One direction of a connection. The caller of a codec fills it in, and takes the results. */
typedef struct st_wire {
    uint32_t struct_size;
    uint32_t from_client;
    const char *settings; /* a packed list of "name=value"; see st_setting() */
    /* The packet is copied, but what it points to must last until the caller's hook returns. */
    void (*take_packet)(struct st_wire *wire, const st_packet *packet);
    void (*take_frame)(struct st_wire *wire, const char *data, uint64_t size, bool binary);
} st_wire;

/* The value of one of a wire's settings, or `fallback`. */
static inline const char *st_setting(const st_wire *wire, const char *name, const char *fallback)
{
    ST_EACH (setting, wire->settings ? wire->settings : "")
        if (strncmp(setting, name, strlen(name)) == 0 && setting[strlen(name)] == '=')
            return setting + strlen(name) + 1;
    return fallback;
}

/* A recorded connection, for a codec to recognize. */
typedef struct st_traffic {
    uint64_t struct_size;
    const char *url;
    const st_message *const *frames; /* some of both directions */
    uint64_t frame_count;
    const char *settings;  /* output: the settings that the codec detected, as in st_wire */
    const char *plain_url; /* output: `url` without the parts that the format adds */
} st_traffic;

/* A file that describes a game's messages to its codec. */
typedef struct st_schema {
    uint64_t struct_size;
    const char *path;
    /* If this is NULL, the codec reads `path`, and sets it to bytes that can stand in for the file,
     * in a recording or on a worker. They must last until close_schema. */
    const char *data;
    uint64_t size;
    const char *settings; /* as in st_wire; NULL if the schema is opened only for `recognize` */
    char *error;          /* buffer for the codec's error message */
    uint64_t error_size;
} st_schema;

/*
 * A codec keeps no state, and runs on any thread. It may use its context only to read and make
 * values and text. Only `decode` and `encode` are required.
 */
typedef struct st_codec {
    uint64_t struct_size;
    /* Gives the wire each packet in a frame. There are several frames only after UNFINISHED. */
    void (*decode)(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count);
    /* Gives the wire the frames of a client's packet, or else a MALFORMED packet that says why not.
     */
    void (*encode)(st_ctx *ctx, st_wire *wire, const st_packet *packet);
    /* Scores the traffic: 0 if it is not this format, 10 if any text would fit, 100 if certain. */
    uint32_t (*recognize)(st_ctx *ctx, st_traffic *traffic);
    /* If this HTTP call is part of the format, such as polling: gives the wire the frames or
     * packets in the request's or response's body, and returns true. */
    bool (*decode_http)(st_ctx *ctx, st_wire *wire, const char *url, const char *body,
                        uint64_t size);
    uint64_t names_first; /* nonzero: a message is an array of its type and then its arguments */
    uint64_t is_binary;   /* nonzero: over TCP and UDP, no frame is to be taken for text */
    /* For a format that needs a schema. The result is `ctx->data` in the other calls; NULL fails.
     */
    void *(*open_schema)(st_schema *schema);
    void (*close_schema)(void *opened);
    /* Returns the nearest thing to a client's spoiled message that the format can carry. */
    const st_value *(*fit)(st_ctx *ctx, const st_value *message);
} st_codec;

/* ---- The descriptor. Fields after `name` are optional; set only the hooks you need ---- */

enum { ST_DETECTOR = 1, ST_ADAPTER, ST_CODEC };

/* A script file. The adapter named after its extension, such as "lua", turns it into a plugin. */
typedef struct st_script {
    uint64_t struct_size;
    uint64_t kind; /* the expected ST_DETECTOR or ST_ADAPTER; 0 for either */
    const char *name, *path;
    const char *text; /* UTF-8 */
    char *error;      /* buffer for the loader's error message */
    uint64_t error_size;
} st_script;

typedef struct st_plugin {
    uint16_t abi_major, abi_minor;
    uint32_t struct_size;
    uint64_t kind;
    const char *name; /* the file's name without ".so" */
    const char *version;
    const char *help;
    const st_option *options; /* closed by a zeroed entry */
    const st_rule *rules;     /* closed by a zeroed entry; an adapter's are its invariants */
    uint64_t options_size;
    uint64_t agent_size;  /* size of the zeroed slot for each agent */
    uint64_t swarm_size;  /* size of the zeroed slot for the swarm */
    uint64_t thread_size; /* size of the zeroed slot for each thread; serial hooks share one */
    const void *data;     /* the plugin's own, handed back as `ctx->data` */
    void (*free_thread)(void *slot);
    /* Called once, before any hook, for an agent slot whose size depends on the options. */
    uint64_t (*agent_size_for)(const void *options);

    /* Serial hooks. */
    void (*on_start)(st_ctx *ctx);
    void (*on_check)(st_ctx *ctx, const st_check *check);
    void (*on_signal)(st_ctx *ctx, const st_signal *signal);
    /* Called at each check once there are signals, and at the end with `last`. See introspect.h. */
    void (*on_analysis)(st_ctx *ctx, bool last);
    void (*on_server)(st_ctx *ctx, const st_server_news *news);
    void (*on_end)(st_ctx *ctx); /* free what the swarm's slot points to here */

    /* Agent hooks. The adapter gets each event before the detectors do. */
    void (*on_connect)(st_ctx *ctx); /* the connection is open: an adapter starts its login */
    void (*on_received)(st_ctx *ctx, const st_message *message);
    void (*on_sent)(st_ctx *ctx, const st_message *message);
    void (*on_action)(st_ctx *ctx, const st_action *action, const st_value *params);
    void (*on_tick)(st_ctx *ctx); /* only while the agent plays */
    void (*on_round_trip)(st_ctx *ctx, const st_round_trip *trip);
    void (*on_error)(st_ctx *ctx, const st_error *error);
    void (*on_close)(st_ctx *ctx, const st_close *close);
    void (*on_sample)(st_ctx *ctx); /* before each cross-agent check, while the agent plays */
    void (*on_sequence)(st_ctx *ctx, const char *stream, int64_t number, bool starts);
    void (*on_free)(st_ctx *ctx); /* free what the agent's slot points to here */

    /* For adapters only. The functions are agent hooks. */
    uint64_t game_flags;         /* ST_GAME_* */
    const char *expected_errors; /* error codes of ordinary play, with commas between */
    const char *expected_closes; /* close codes of ordinary play, beyond 1000 and 1001 */
    const char *state_fields;    /* the keys of state(), for checking trees; NULL allows any */
    const st_action *actions;    /* closed by a zeroed entry */
    /* Calls st_deliver() for each message in a frame. Without it, a frame is one message. */
    void (*decode)(st_ctx *ctx, const st_message *frame);
    /* Sends the game's ping; st_pong() hands `id` back. Without it, WebSocket pings are used. */
    void (*ping)(st_ctx *ctx, int64_t id);
    void (*leave)(st_ctx *ctx); /* sends the game's leave message; the host then closes with 1000 */
    const st_value *(*state)(st_ctx *ctx);
    void (*check_invariants)(st_ctx *ctx); /* calls st_report() for each rule that is broken */
    /* Encodes a value given to st_send_value(), and calls st_send(). Without it, JSON is sent. */
    void (*encode)(st_ctx *ctx, const st_value *value, uint32_t flags);
    /* Before each connection. With this hook, the host does not connect until st_connect(). */
    void (*on_prepare)(st_ctx *ctx);
    void (*on_response)(st_ctx *ctx, const st_response *response);
    void (*on_timer)(st_ctx *ctx, int64_t id);
    /* A member of the group, possibly this agent, shared a value. This may be called before
     * on_prepare. An empty key means that the group starts over, and earlier values are void. */
    void (*on_group)(st_ctx *ctx, const char *key, const st_value *value);
    const char *(*waiting_for)(st_ctx *ctx); /* names the step at which a login timed out */
    uint64_t group_size;                     /* 0 means 1; --group-size overrides it */

    /*
     * What the agent knows under one name, or NULL. The shipped detectors ask for:
     * "capacity"  the most players that its room may hold, itself included
     * "holdings"  an array of the ids of the unique things that it holds
     * "shared"    {name, version, value}: a state of which others hold the same version
     */
    const st_value *(*fact)(st_ctx *ctx, const char *name);
    int64_t reconnect_window_us; /* how long the game keeps a disconnected player's place */
    const char *probe_path;      /* a path that accepts a WebSocket, if the run's URL does not */

    /* For an adapter that loads scripts. NULL on failure. */
    const struct st_plugin *(*load)(const st_script *script);
    void (*unload)(const struct st_plugin *loaded);

    /* Since ABI 1.1. */
    const st_codec *codec;  /* for an ST_CODEC plugin, which needs none of the hooks above */
    const char *codec_name; /* for an adapter: the codec behind st_decode() and st_encode() */
    /* for an adapter: the type field, such as "head.op", which chaos must not mutate */
    const char *sent_type_path;
    /* A detector's serial hook: learns from, or judges, one episode of a hunt. See experiment.h. */
    void (*on_experiment)(st_ctx *ctx, const st_experiment *experiment);
    /* An adapter's: JSON that overrules what a hunt learns, as {"private": {"SUBJECT": false}}. */
    const char *beliefs;
    /* An adapter's, ending with a zeroed one. The report lists those that never ran. */
    const st_handler *handlers;
    /* An adapter's, for a codec that needs a schema. The path starts at the adapter's folder. */
    const char *schema_path, *schema_settings;
    /* A detector's serial hook, in order with on_signal. Only logs have calls. */
    void (*on_call)(st_ctx *ctx, const st_call *call);
} st_plugin;

/* The first fields of every descriptor. */
#define ST_PLUGIN_HEAD(plugin_kind)                                                                \
    .abi_major = ST_ABI_MAJOR, .abi_minor = ST_ABI_MINOR, .struct_size = sizeof(st_plugin),        \
    .kind = (plugin_kind)

/* The one symbol that a plugin exports. */
__attribute__((visibility("default"))) const st_plugin *swarmtest_plugin(void);

/* ---- The host's table. Call it through the wrappers below ---- */

typedef void (*st_violation_fn)(st_ctx *ctx, const st_finding *violation);

typedef struct st_host {
    uint64_t struct_size;

    uint32_t (*type_of)(const st_value *value);
    bool (*as_bool)(const st_value *value);
    bool (*as_int)(const st_value *value, int64_t *out);
    bool (*as_number)(const st_value *value, double *out);
    const char *(*as_text)(const st_value *value);
    uint64_t (*size_of)(const st_value *value);
    const st_value *(*get)(const st_value *object, const char *key);
    const st_value *(*at)(const st_value *container, uint64_t index);
    const char *(*key_at)(const st_value *object, uint64_t index);

    void *(*scratch)(st_ctx *ctx, uint64_t size);
    void *(*scratch_mark)(st_ctx *ctx);
    void (*scratch_rewind)(st_ctx *ctx, void *mark);
    const st_value *(*make_null)(st_ctx *ctx);
    const st_value *(*make_bool)(st_ctx *ctx, bool truth);
    const st_value *(*make_int)(st_ctx *ctx, int64_t number);
    const st_value *(*make_number)(st_ctx *ctx, double number);
    const st_value *(*make_text)(st_ctx *ctx, const char *text, uint64_t size);
    const st_value *(*make_array)(st_ctx *ctx, const st_value *const *items, uint64_t count);
    const st_value *(*make_object)(st_ctx *ctx, const st_member *members, uint64_t count);
    const st_value *(*from_json)(st_ctx *ctx, const char *json, uint64_t size);
    const char *(*to_json)(st_ctx *ctx, const st_value *value);

    void (*give_up)(st_ctx *ctx, const char *why);
    void (*report)(st_ctx *ctx, const st_finding *finding);
    bool (*is_cooling_down)(st_ctx *ctx, const st_finding *finding);
    void (*checked)(st_ctx *ctx, uint64_t count);
    void (*not_checked)(st_ctx *ctx, const char *why);
    const st_value *(*state)(st_ctx *ctx);
    bool (*violations)(st_ctx *ctx, st_violation_fn each);
    void (*add_to_sample)(st_ctx *ctx, const void *data, uint64_t size);
    const void *(*sample_of)(st_ctx *ctx, uint32_t agent, uint64_t *size);
    const st_view *(*view_of)(st_ctx *ctx, uint32_t agent);
    const void *(*analysis)(st_ctx *ctx, uint32_t which);

    uint64_t (*random)(st_ctx *ctx, uint64_t below);
    void (*send)(st_ctx *ctx, const void *data, uint64_t size, uint32_t flags);
    void (*send_value)(st_ctx *ctx, const st_value *value, uint32_t flags);
    void (*deliver)(st_ctx *ctx, const void *data, uint64_t size, const st_value *value);
    void (*mark)(st_ctx *ctx, uint32_t flags);
    void (*pong)(st_ctx *ctx, int64_t id);
    void (*error)(st_ctx *ctx, uint32_t kind, const char *code, const char *text);
    void (*secret)(st_ctx *ctx, const char *text);
    void (*playing)(st_ctx *ctx);
    void (*set_player_id)(st_ctx *ctx, const char *id);
    void (*enter_room)(st_ctx *ctx, const char *room);
    void (*clear_players)(st_ctx *ctx);
    void (*add_player)(st_ctx *ctx, const char *id);
    void (*remove_player)(st_ctx *ctx, const char *id);
    uint32_t (*emit_signal)(st_ctx *ctx, const st_value *record, const char **why);

    const st_value *(*credentials)(st_ctx *ctx);
    void (*connect)(st_ctx *ctx, const st_handshake *handshake);
    void (*http)(st_ctx *ctx, const st_request *request);
    void (*timer)(st_ctx *ctx, int64_t delay_us, int64_t id);
    void (*tell_group)(st_ctx *ctx, const char *key, const st_value *value);
    void (*rejoin)(st_ctx *ctx, int64_t delay_us, bool resume);
    void (*expect_close)(st_ctx *ctx);
    void (*leave)(st_ctx *ctx, bool dismissed);
    void (*log)(st_ctx *ctx, const char *text);

    const st_value *(*fact)(st_ctx *ctx, const char *name);
    uint32_t (*confirm)(st_ctx *ctx, const char *suspicion, int64_t *lasted_us);
    void (*sequence)(st_ctx *ctx, const char *stream, int64_t number, bool starts);
    void (*name_message)(st_ctx *ctx, const char *type);
    void (*answers)(st_ctx *ctx, const char *action);

    /* Since ABI 1.1. */
    void (*decode)(st_ctx *ctx, st_wire *wire, const st_message *const *frames, uint64_t count);
    void (*encode)(st_ctx *ctx, st_wire *wire, const st_packet *packet);
    void (*learn)(st_ctx *ctx, const char *belief, const char *subject, bool holds);
    uint64_t (*believes)(st_ctx *ctx, const char *belief, const char *subject);
} st_host;

struct st_ctx {
    uint32_t struct_size;
    uint32_t catching_up; /* nonzero: timings are unreliable, because of a host stall or chaos */
    const st_host *host;
    const st_run *run;
    const void *options;
    void *agent;         /* this plugin's slot for the agent; NULL in a serial hook */
    void *swarm;         /* this plugin's slot for the swarm; NULL in an agent hook */
    const st_view *view; /* the agent's current view; NULL in a serial hook */
    int64_t now_us;      /* the event's time, since the run began */
    int64_t awake_us;    /* `now_us` minus the host's stalls; use it to measure waits */
    void *thread;        /* this plugin's slot for the thread */
    const void *data;    /* the descriptor's `data` */
};

/* ---- Reading values ---- */

static inline uint32_t st_type_of(const st_ctx *ctx, const st_value *value)
{
    return ctx->host->type_of(value);
}

/* Returns false for any value but true. */
static inline bool st_as_bool(const st_ctx *ctx, const st_value *value)
{
    return ctx->host->as_bool(value);
}

/* Reads an exact 64-bit integer. For any other value, returns false and leaves `out` alone. */
static inline bool st_try_int(const st_ctx *ctx, const st_value *value, int64_t *out)
{
    return ctx->host->as_int(value, out);
}

static inline int64_t st_as_int(const st_ctx *ctx, const st_value *value, int64_t fallback)
{
    ctx->host->as_int(value, &fallback);
    return fallback;
}

static inline double st_as_number(const st_ctx *ctx, const st_value *value, double fallback)
{
    ctx->host->as_number(value, &fallback);
    return fallback;
}

/* Returns NULL unless the value is text. */
static inline const char *st_as_text(const st_ctx *ctx, const st_value *value)
{
    return ctx->host->as_text(value);
}

/* Counts the bytes of a text, the items of an array or the members of an object; otherwise 0. */
static inline uint64_t st_size_of(const st_ctx *ctx, const st_value *value)
{
    return ctx->host->size_of(value);
}

static inline const st_value *st_get(const st_ctx *ctx, const st_value *object, const char *key)
{
    return ctx->host->get(object, key);
}

static inline const char *st_get_text(const st_ctx *ctx, const st_value *object, const char *key)
{
    return st_as_text(ctx, st_get(ctx, object, key));
}

/* An array's item or an object's member, in constant time. */
static inline const st_value *st_at(const st_ctx *ctx, const st_value *container, uint64_t index)
{
    return ctx->host->at(container, index);
}

static inline const char *st_key_at(const st_ctx *ctx, const st_value *object, uint64_t index)
{
    return ctx->host->key_at(object, index);
}

/* ---- Making values and text. All of it is freed when the hook returns ---- */

static inline void *st_scratch(st_ctx *ctx, uint64_t size)
{
    return ctx->host->scratch(ctx, size);
}

/* For long loops: st_scratch_rewind() frees everything allocated since this mark. */
static inline void *st_scratch_mark(st_ctx *ctx)
{
    return ctx->host->scratch_mark(ctx);
}

static inline void st_scratch_rewind(st_ctx *ctx, void *mark)
{
    ctx->host->scratch_rewind(ctx, mark);
}

__attribute__((format(printf, 2, 3))) static inline const char *st_format(st_ctx *ctx,
                                                                          const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (size < 0)
        return "";
    char *text = (char *)st_scratch(ctx, (uint64_t)size + 1);
    va_start(args, format);
    vsnprintf(text, (size_t)size + 1, format, args);
    va_end(args);
    return text;
}

static inline const st_value *st_null(st_ctx *ctx)
{
    return ctx->host->make_null(ctx);
}

static inline const st_value *st_bool(st_ctx *ctx, bool truth)
{
    return ctx->host->make_bool(ctx, truth);
}

static inline const st_value *st_int(st_ctx *ctx, int64_t number)
{
    return ctx->host->make_int(ctx, number);
}

static inline const st_value *st_number(st_ctx *ctx, double number)
{
    return ctx->host->make_number(ctx, number);
}

static inline const st_value *st_text_sized(st_ctx *ctx, const char *text, uint64_t size)
{
    return ctx->host->make_text(ctx, text, size);
}

/* Returns NULL if `text` is NULL. */
static inline const st_value *st_text(st_ctx *ctx, const char *text)
{
    return text ? st_text_sized(ctx, text, strlen(text)) : NULL;
}

static inline const st_value *st_array(st_ctx *ctx, const st_value *const *items, uint64_t count)
{
    return ctx->host->make_array(ctx, items, count);
}

/* An array of the texts in a packed list. */
static inline const st_value *st_array_of_list(st_ctx *ctx, const char *list)
{
    uint64_t count = 0;
    ST_EACH (item, list)
        count++;
    const st_value **items = (const st_value **)st_scratch(ctx, count * sizeof(const st_value *));
    count = 0;
    ST_EACH (item, list)
        items[count++] = st_text(ctx, item);
    return st_array(ctx, items, count);
}

static inline const st_value *st_array_of_names(st_ctx *ctx, const char *const *names,
                                                uint64_t count)
{
    const st_value **items = (const st_value **)st_scratch(ctx, count * sizeof(const st_value *));
    for (uint64_t i = 0; i < count; i++)
        items[i] = st_text(ctx, names[i]);
    return st_array(ctx, items, count);
}

static inline const st_value *st_object(st_ctx *ctx, const st_member *members, uint64_t count)
{
    return ctx->host->make_object(ctx, members, count);
}

/* ST_FIELDS(ctx, {"hp", st_int(ctx, 4)}, {"name", st_text(ctx, name)}) makes an object. */
#ifdef __cplusplus
static inline const st_value *st_object_of_list(st_ctx *ctx,
                                                std::initializer_list<st_member> members)
{
    return st_object(ctx, members.begin(), members.size());
}
#define ST_FIELDS(ctx, ...) st_object_of_list(ctx, {__VA_ARGS__})
#else
#define ST_FIELDS(ctx, ...)                                                                        \
    st_object(ctx, (const st_member[]){__VA_ARGS__},                                               \
              sizeof((const st_member[]){__VA_ARGS__}) / sizeof(st_member))
#endif

/* Parses JSON. Returns NULL unless all of `json` is one value within the run's limits. */
static inline const st_value *st_from_json(st_ctx *ctx, const char *json, uint64_t size)
{
    return ctx->host->from_json(ctx, json, size);
}

static inline const char *st_to_json(st_ctx *ctx, const st_value *value)
{
    return ctx->host->to_json(ctx, value);
}

/* An id that may be text or a number, as text. NULL for anything else. */
static inline const char *st_as_id(st_ctx *ctx, const st_value *value)
{
    return st_type_of(ctx, value) == ST_NUMBER ? st_to_json(ctx, value) : st_as_text(ctx, value);
}

/* ---- For every plugin ---- */

/* Ends the run with an error because the plugin cannot continue. This is not a finding. */
static inline void st_give_up(st_ctx *ctx, const char *why)
{
    ctx->host->give_up(ctx, why);
}

/* Writes one line to standard error, with secrets masked and no terminal control codes. */
static inline void st_log(st_ctx *ctx, const char *text)
{
    ctx->host->log(ctx, text);
}

static inline void st_report(st_ctx *ctx, const st_finding *finding)
{
    ctx->host->report(ctx, finding);
}

/* ---- For detectors ---- */

/* Whether st_report() would drop this finding, so that the caller can skip describing it. */
static inline bool st_is_cooling_down(st_ctx *ctx, const st_finding *finding)
{
    return ctx->host->is_cooling_down(ctx, finding);
}

/* Counts checks that could have found a fault. The report shows the total, even when it is 0. */
static inline void st_checked(st_ctx *ctx, uint64_t count)
{
    ctx->host->checked(ctx, count);
}

/* Serial hooks: tells the report why this detector cannot judge this run. */
static inline void st_not_checked(st_ctx *ctx, const char *why)
{
    ctx->host->not_checked(ctx, why);
}

/* Agent hooks: the adapter's own state, or NULL if it shows none. */
static inline const st_value *st_state(st_ctx *ctx)
{
    return ctx->host->state(ctx);
}

/* Agent hooks: one of the adapter's facts, or NULL. */
static inline const st_value *st_fact(st_ctx *ctx, const char *name)
{
    return ctx->host->fact(ctx, name);
}

/*
 * on_check: records a suspected fault under the key `suspicion`, and returns at how many checks in
 * a row it has been recorded. Sets `*lasted_us`, if given, to how long that is. A check that is
 * `too_soon` neither adds to the count nor resets it.
 */
static inline uint32_t st_confirm(st_ctx *ctx, const char *suspicion, int64_t *lasted_us)
{
    return ctx->host->confirm(ctx, suspicion, lasted_us);
}

/* Agent hooks: calls `each` for every invariant now broken. False if the adapter has none. */
static inline bool st_violations(st_ctx *ctx, st_violation_fn each)
{
    return ctx->host->violations(ctx, each);
}

/* on_sample: appends pointer-free bytes to the agent's sample, for this plugin's on_check. */
static inline void st_add_to_sample(st_ctx *ctx, const void *data, uint64_t size)
{
    ctx->host->add_to_sample(ctx, data, size);
}

/* on_check: what st_add_to_sample() stored for an agent, aligned to 8 bytes; or NULL. */
static inline const void *st_sample_of(st_ctx *ctx, uint32_t agent, uint64_t *size)
{
    return ctx->host->sample_of(ctx, agent, size);
}

/* on_check: an agent's sample, or NULL if there is none. */
static inline const st_view *st_view_of(st_ctx *ctx, uint32_t agent)
{
    return ctx->host->view_of(ctx, agent);
}

/* ---- For adapters, in agent hooks ---- */

/* Returns a number from 0 to `below` - 1, from the agent's seeded generator. */
static inline uint64_t st_random(st_ctx *ctx, uint64_t below)
{
    return ctx->host->random(ctx, below);
}

/* Sends one frame. `flags` may hold ST_MESSAGE_BINARY and ST_MESSAGE_HEARTBEAT. */
static inline void st_send(st_ctx *ctx, const void *data, uint64_t size, uint32_t flags)
{
    ctx->host->send(ctx, data, size, flags);
}

/* Sends a value through `encode`, or as JSON text. */
static inline void st_send_value(st_ctx *ctx, const st_value *value, uint32_t flags)
{
    ctx->host->send_value(ctx, value, flags);
}

/* These two call the codec that the adapter's `codec_name` names. */
static inline void st_decode(st_ctx *ctx, st_wire *wire, const st_message *const *frames,
                             uint64_t count)
{
    ctx->host->decode(ctx, wire, frames, count);
}

static inline void st_encode(st_ctx *ctx, st_wire *wire, const st_packet *packet)
{
    ctx->host->encode(ctx, wire, packet);
}

/* decode: hands one message of the frame to on_received, and then to the detectors. */
static inline void st_deliver(st_ctx *ctx, const void *data, uint64_t size, const st_value *value)
{
    ctx->host->deliver(ctx, data, size, value);
}

/* on_received: marks the current message with ST_MESSAGE_HEARTBEAT or ST_MESSAGE_REPLY. */
static inline void st_mark(st_ctx *ctx, uint32_t flags)
{
    ctx->host->mark(ctx, flags);
}

/* on_received: sets the current message's type, for coverage, if it is not under "type". */
static inline void st_name_message(st_ctx *ctx, const char *type)
{
    ctx->host->name_message(ctx, type);
}

/* on_received: marks the current message as the reply to the named ST_ACTION_GETS_REPLY action.
 * NULL means the oldest unanswered action. */
static inline void st_answers(st_ctx *ctx, const char *action)
{
    ctx->host->answers(ctx, action);
}

/* A numbered stream begins, or begins again: its next number should be `last` + 1. */
static inline void st_sequence_start(st_ctx *ctx, const char *stream, int64_t last)
{
    ctx->host->sequence(ctx, stream, last, true);
}

static inline void st_sequence(st_ctx *ctx, const char *stream, int64_t number)
{
    ctx->host->sequence(ctx, stream, number, false);
}

/* For a game whose pong does not say which ping it answers. */
#define ST_OLDEST_PING INT64_MIN

/* Ends a round trip, and marks the current message as a heartbeat. */
static inline void st_pong(st_ctx *ctx, int64_t id)
{
    ctx->host->pong(ctx, id);
}

static inline void st_error_reply(st_ctx *ctx, const char *code, const char *text)
{
    ctx->host->error(ctx, ST_ERROR_REPLY, code, text);
}

/* The login was refused. The host closes the connection. */
static inline void st_rejected(st_ctx *ctx, const char *reason)
{
    ctx->host->error(ctx, ST_ERROR_REJECTED, "login", reason);
}

static inline void st_malformed(st_ctx *ctx, const char *why)
{
    ctx->host->error(ctx, ST_ERROR_MALFORMED, "undecodable", why);
}

/* Keeps a value, such as a session token, out of every file and report. */
static inline void st_secret(st_ctx *ctx, const char *text)
{
    ctx->host->secret(ctx, text);
}

/* The login is done: ticks and pings begin. */
static inline void st_playing(st_ctx *ctx)
{
    ctx->host->playing(ctx);
}

static inline void st_set_player_id(st_ctx *ctx, const char *id)
{
    ctx->host->set_player_id(ctx, id);
}

/* Starts a new room visit, with an empty list of players. "" means no room. */
static inline void st_enter_room(st_ctx *ctx, const char *room)
{
    ctx->host->enter_room(ctx, room);
}

static inline void st_clear_players(st_ctx *ctx)
{
    ctx->host->clear_players(ctx);
}

/* Adding a player twice lists it twice, and removing it takes one entry away. */
static inline void st_add_player(st_ctx *ctx, const char *id)
{
    ctx->host->add_player(ctx, id);
}

static inline void st_remove_player(st_ctx *ctx, const char *id)
{
    ctx->host->remove_player(ctx, id);
}

/* Returns the agent's row of --credentials as an object of texts, or NULL. Serial hooks get the
 * first row. */
static inline const st_value *st_credentials(st_ctx *ctx)
{
    return ctx->host->credentials(ctx);
}

/* Opens the connection, once the work begun in on_prepare is done. `handshake` may be NULL. */
static inline void st_connect(st_ctx *ctx, const st_handshake *handshake)
{
    ctx->host->connect(ctx, handshake);
}

/* The answer comes to on_response. Calls and timers are cancelled when the connection ends. */
static inline void st_http(st_ctx *ctx, const st_request *request)
{
    ctx->host->http(ctx, request);
}

static inline void st_timer(st_ctx *ctx, int64_t delay_us, int64_t id)
{
    ctx->host->timer(ctx, delay_us, id);
}

static inline void st_tell_group(st_ctx *ctx, const char *key, const st_value *value)
{
    ctx->host->tell_group(ctx, key, value);
}

/* Closes without calling `leave`, if still open, and reconnects with `resuming` set. The agent's
 * slot is kept. */
static inline void st_reconnect(st_ctx *ctx, int64_t delay_us)
{
    ctx->host->rejoin(ctx, delay_us, true);
}

/* Calls `leave`, if still open, and reconnects to start afresh. The agent's slot is kept. */
static inline void st_new_match(st_ctx *ctx, int64_t delay_us)
{
    ctx->host->rejoin(ctx, delay_us, false);
}

/* Calls the adapter's `leave`, and closes the connection. */
static inline void st_leave(st_ctx *ctx)
{
    ctx->host->leave(ctx, false);
}

/* The server has ended the session in good order, but left the socket open. The host closes it. */
static inline void st_dismissed(st_ctx *ctx)
{
    ctx->host->leave(ctx, true);
}

/* Marks the next close of this connection as expected, whatever its code. */
static inline void st_expect_close(st_ctx *ctx)
{
    ctx->host->expect_close(ctx);
}

enum {
    ST_SIGNAL_TAKEN,
    ST_SIGNAL_FOREIGN, /* the record has neither an id nor a source, so it is not a signal */
    ST_SIGNAL_BROKEN,
};

/* Reads `record` as a signal, using the INI file's [signals]. Sets `why` unless the result is
 * ST_SIGNAL_TAKEN. */
static inline uint32_t st_emit_signal(st_ctx *ctx, const st_value *record, const char **why)
{
    return ctx->host->emit_signal(ctx, record, why);
}

/* ---- For codecs ---- */

static inline void st_give_packet(st_wire *wire, const st_packet *packet)
{
    wire->take_packet(wire, packet);
}

static inline void st_give_malformed(st_wire *wire, const char *why)
{
    st_packet packet = {sizeof packet, ST_PACKET_MALFORMED, NULL, why, strlen(why), NULL, NULL,
                        NULL};
    st_give_packet(wire, &packet);
}

static inline void st_give_frame(st_wire *wire, const char *data, uint64_t size, bool binary)
{
    wire->take_frame(wire, data, size, binary);
}

#ifdef __cplusplus
}
#endif
#endif
