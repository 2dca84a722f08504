/* What a hunt has learned about a game: named beliefs, each about many subjects. Not thread-safe.
 */
#pragma once

#include "base/map.h"
#include "value/value.h"

/* The host's own beliefs. Their subjects are message types, and for the last one actions. */
#define BELIEF_PERIODIC "periodic"
#define BELIEF_REFUSAL "refusal"
#define BELIEF_LEAVES "leaves"

struct belief {
    const char *name, *subject;
    const char *learner; /* the detector that learned it; "" for the host or a declaration */
    uint64_t support;
    bool is_refuted, is_declared;
    bool is_used; /* something has learned it or asked for it */
};

/* A zeroed one is empty. */
struct beliefs {
    struct arena arena;
    struct map index;
    struct belief *all;
    size_t count;
};

void beliefs_learn(struct beliefs *beliefs, const char *learner, const char *name,
                   const char *subject, bool holds);
/* Returns the number of supporting observations, or 0. A declared belief has a great many. */
uint64_t beliefs_support(const struct beliefs *beliefs, const char *name, const char *subject);
/* Takes {NAME: {SUBJECT: true or false}} or {NAME: [SUBJECT]}. A SUBJECT of "*" stands for all. */
bool beliefs_declare(struct beliefs *beliefs, const st_value *declared, struct error *error);
/* The same from an adapter's `beliefs`, which may be NULL. */
bool beliefs_declare_json(struct beliefs *beliefs, const char *json, struct error *error);
/* Returns those that hold, as {NAME: [SUBJECT]}. With a `learner`, other detectors' are left out.
 */
const st_value *beliefs_value(const struct beliefs *beliefs, struct arena *arena,
                              const char *learner);
void beliefs_free(struct beliefs *beliefs);
