#include "engine/beliefs.h"

#include "base/hash.h"
#include "value/json_read.h"

enum { MOST_BELIEFS = 50000, DECLARED_SUPPORT = 1000000 };

static struct belief *find(const struct beliefs *beliefs, const char *name, const char *subject)
{
    const int64_t *place = map_find(&beliefs->index, hash_text(hash_text(0, name), subject));
    if (place)
        beliefs->all[*place].is_used = true;
    return place ? &beliefs->all[*place] : NULL;
}

static struct belief *find_or_add(struct beliefs *beliefs, const char *learner, const char *name,
                                  const char *subject)
{
    struct arena *arena = &beliefs->arena;
    struct belief *known = find(beliefs, name, subject);
    if (known || beliefs->count == MOST_BELIEFS)
        return known;
    map_put(&beliefs->index, hash_text(hash_text(0, name), subject), (int64_t)beliefs->count);
    ARENA_APPEND(arena, beliefs->all, beliefs->count) =
        (struct belief){.name = arena_strdup(arena, name),
                        .subject = arena_strdup(arena, subject),
                        .learner = learner};
    return &beliefs->all[beliefs->count - 1];
}

void beliefs_learn(struct beliefs *beliefs, const char *learner, const char *name,
                   const char *subject, bool holds)
{
    struct belief *belief =
        find(beliefs, name, "*") ? NULL : find_or_add(beliefs, learner, name, subject);
    if (!belief || belief->is_declared)
        return;
    belief->support += holds;
    belief->is_refuted |= !holds;
}

uint64_t beliefs_support(const struct beliefs *beliefs, const char *name, const char *subject)
{
    const struct belief *belief = find(beliefs, name, subject);
    belief = belief ? belief : find(beliefs, name, "*");
    return belief && !belief->is_refuted ? belief->support : 0;
}

bool beliefs_declare(struct beliefs *beliefs, const st_value *declared, struct error *error)
{
    if (declared && value_type(declared) != ST_OBJECT && value_size(declared))
        return fail(error, "beliefs must be an object");
    for (uint64_t i = 0; value_key_at(declared, i); i++) {
        const char *name = value_key_at(declared, i);
        const st_value *subjects = value_at(declared, i);
        if (value_type(subjects) < ST_ARRAY)
            return fail(error,
                        "the belief \"%.60s\" needs a list of subjects, or true or false for each",
                        name);
        for (uint64_t k = 0; k < subjects->size; k++) {
            const st_value *item = value_at(subjects, k);
            const char *subject =
                subjects->type == ST_ARRAY ? value_text(item) : value_key_at(subjects, k);
            if (!subject || (subjects->type == ST_OBJECT && item->type != ST_BOOL))
                return fail(
                    error,
                    "the belief \"%.60s\" needs a list of subjects, or true or false for each",
                    name);
            struct belief *belief = find_or_add(beliefs, "", name, subject);
            if (belief)
                *belief = (struct belief){belief->name,
                                          belief->subject,
                                          "",
                                          DECLARED_SUPPORT,
                                          item->type == ST_BOOL && !item->truth,
                                          true,
                                          false};
        }
    }
    return true;
}

static bool is_listed(const struct belief *belief, const char *learner)
{
    return !belief->is_refuted && belief->support &&
           (!learner || !*belief->learner || strcmp(belief->learner, learner) == 0);
}

const st_value *beliefs_value(const struct beliefs *beliefs, struct arena *arena,
                              const char *learner)
{
    st_member *names = NULL;
    size_t name_count = 0;
    struct map seen = {0};
    for (const struct belief *first = beliefs->all; first < beliefs->all + beliefs->count;
         first++) {
        if (!is_listed(first, learner) || map_count(&seen, hash_text(0, first->name)) > 1)
            continue;
        const st_value **subjects = NULL;
        size_t count = 0;
        for (const struct belief *belief = first; belief < beliefs->all + beliefs->count; belief++)
            if (is_listed(belief, learner) && strcmp(belief->name, first->name) == 0)
                ARENA_APPEND(arena, subjects, count) = value_of_string(arena, belief->subject);
        ARENA_APPEND(arena, names, name_count) =
            (st_member){first->name, value_of_items(arena, subjects, count)};
    }
    map_free(&seen);
    return value_of_members(arena, names, name_count);
}

void beliefs_free(struct beliefs *beliefs)
{
    map_free(&beliefs->index);
    arena_free(&beliefs->arena);
}

bool beliefs_declare_json(struct beliefs *beliefs, const char *json, struct error *error)
{
    const st_value *declared = json ? json_parse(&beliefs->arena, json, strlen(json), error) : NULL;
    return !json || (declared && beliefs_declare(beliefs, declared, error));
}
