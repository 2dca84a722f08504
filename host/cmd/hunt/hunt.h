/* What the parts of a hunt share. `lock` guards all that changes, and the judge. */
#pragma once

#include "app/live.h"
#include "policy/tree_pool.h"
#include "run/experiment.h"

enum {
    MOST_STATES = 400,
    MOST_SUSPECTS = 100,
    MOST_KINDS_OF_CHANGE = 20,
    WIDE_GROUP = 12, /* room for a crowd and a witness in one group */
};

/* Where a player first met a value. */
struct origin {
    const char *path; /* of the value in the message that the player sends */
    uint32_t event_kind;
    const char *type, *origin_path;
};

/* A short way to a point where one action worked: the last of `steps`. */
struct state {
    uint64_t key;
    struct repro_step *steps;
    size_t count;
    uint32_t players;
    uint32_t cost;             /* in steps. It grows each time that the way fails */
    bool is_idle;              /* nothing showed that the server heeded the action */
    const char *type;          /* of the message that the action sent */
    const st_value *message;   /* NULL if it sent none */
    struct origin *own_fields; /* that hold the sender's id, name or seat */
    size_t own_field_count;
};

struct action_facts {
    int64_t delay_us; /* until its last effect has come */
    uint32_t done, left;
    uint32_t tried, refused;
    uint32_t repeated, contested; /* how often it worked again at once, and how often it did not */
    bool sends;                   /* a message, and does not only close the connection */
    uint64_t own_bytes, others_bytes; /* the most that one use has brought the actor, and a peer */
};

/* Such an action, as chat is, probably starts no stage of the game. */
static inline bool is_hardly_refused(const struct action_facts *facts)
{
    return facts->refused * 12 < facts->tried;
}

/* What the baseline found out, beside the beliefs. */
struct knowledge {
    struct arena arena;
    uint32_t players;    /* in an ordinary episode */
    uint32_t group_size; /* agent number `group_size` opens a second room */
    uint32_t most_agents;
    uint32_t capacity; /* 0 if no join was refused */
    int64_t settle_us, period_us, first_gap_us;
    uint64_t honest_turn, honest_episodes;
    int64_t grace_us;           /* after which a dropped player is gone; 0 until that is measured */
    struct action_facts *facts; /* by the adapter's actions */
    const st_value *plain_actions; /* the names of those that do not leave */
    const st_value *safe_actions;  /* the same, without those that often crash the server */
    const st_action **exits;
    size_t exit_count;
    struct state states[MOST_STATES];
    size_t state_count;
    struct episode *first_plays; /* slow ones, from which the delays are measured */
    size_t first_play_count;
    struct episode logins; /* in which `players` only joined */
};

/* Enough for one to leave and two to play on. */
static inline uint32_t usual_players(const struct knowledge *known)
{
    return known->players < 3 ? known->players : 3;
}

/* A list of paced steps, with the memory of their values. */
struct plan {
    struct repro repro;
    int64_t next_gap_us;
    bool needs_fresh_server;
    int64_t crash_within_us; /* how long it took these steps, or more, to kill a server; or 0 */
    size_t change_kind;      /* of an experiment, from 1 */
    bool is_honest;
};

/* One episode and its control, with what was found in them. */
struct proof {
    struct plan plan, control_plan;
    struct episode episode, control;
    struct findings *findings;
    const struct finding *finding;
};

struct suspect {
    char fingerprint[9];
    enum { SUSPECT_OPEN, SUSPECT_IN_PROOF, SUSPECT_PROVED } status;
    unsigned recurrences; /* since it was proved */
    unsigned proofs;
    struct proof *evidence; /* NULL unless it came back at least once */
    const char *why_unproved, *repro_path;
    int64_t found_ms; /* on the wall clock */
    bool is_announced, was_cut_short, is_being_examined;
};

struct ended_episode {
    struct plan plan; /* its steps as they were played, and then each player's departure */
    int64_t last_step_us, end_us; /* on the steady clock */
};

/* One thread's episode runner and server. */
struct lab {
    struct hunt *hunt;
    struct episode_runner *runner;
    struct server *server;      /* NULL without --server */
    uint64_t episodes;          /* that the server has had */
    struct ended_episode ended; /* the latest that the server lived through */
    bool is_probing;            /* whether a live server is still there */
    bool is_spent;              /* the server must be started again */
    struct random random;
    struct observed totals;
    pthread_t thread;
};

struct change_tally {
    uint64_t episodes, distinct;
    int64_t spent_us;
    uint32_t lateness; /* of its latest change. It grows as the promising ones are used up */
    const char *never_because;
};

enum use { FOR_STARTS, FOR_HONEST_PLAY, FOR_EXPERIMENTS, FOR_PROOFS, USES };

struct hunt {
    struct workspace *workspace;
    struct endpoint endpoint;
    struct tree_pool pool;
    const st_plugin *game;
    struct lab *labs;
    size_t lab_count;
    _Atomic size_t open_labs; /* the first ones. The rest wait until the machine has time */
    int64_t shown_us;
    int64_t began_us, end_us; /* on the steady clock */
    int64_t learned_us;       /* when the experiments began */
    _Atomic uint64_t episodes, server_starts;
    _Atomic int64_t used_us[USES]; /* by all labs together */
    _Atomic size_t busy_labs;      /* with an experiment or its proof */
    _Atomic size_t proofs_under_way;
    atomic_bool is_stopped;
    struct plan_batch *batch; /* during a stage of the baseline */

    pthread_mutex_t lock;
    struct shared_work *shared; /* a list, oldest first */
    struct beliefs beliefs;
    struct judge judge;
    struct knowledge known;
    struct map tried;      /* how often each change has been made */
    struct map topics;     /* the same for each group of like changes */
    struct map setbacks;   /* how often a change has not been reached, or was cut short */
    struct map deaths;     /* how often the server has ended with each error */
    struct map cuts;       /* the shorter ways to a state that have been tried */
    struct map dismissals; /* how often a suspicion from one sort of change has come to nothing */
    struct map successes;  /* how often each message has come with a success */
    struct change_tally changes[MOST_KINDS_OF_CHANGE];
    struct suspect suspects[MOST_SUSPECTS];
    size_t suspect_count;
    struct error trouble; /* why the hunt could not go on */
    bool is_our_failure, has_begun_grace;
};
