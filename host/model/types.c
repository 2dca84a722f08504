/* Finds where messages keep their type, and the id that ties an answer to its request. */
#include "base/hash.h"
#include "base/secrets.h"
#include "model/evidence.h"

#include <math.h>
#include <stdlib.h>

enum { DEEPEST = 3, MOST_PATHS = 96, MOST_SAMPLES = 2000, MOST_OF_A_SHAPE = 40, LONGEST_TYPE = 64 };
enum { FIRST_POSITIONS = 5, FEWEST_IN_A_COUNT = 8 };

#define TYPE_WORDS "type\0op\0event\0action\0cmd\0command\0method\0kind\0"
#define REQUEST_WORDS "id\0rid\0ref\0seq\0req\0request\0correlation\0cid\0mid\0"

struct path {
    const char *text;
    int depth;
    bool is_first;
};

struct sample {
    const st_value *message;
    uint64_t shape;
};

struct samples {
    struct sample *all;
    uint32_t count;
    struct path paths[MOST_PATHS];
    uint32_t path_count;
};

/* How well the values at a path tell messages apart. */
struct fit {
    const char *path;
    double coverage, explained, wordiness, score;
    uint32_t distinct;
    bool holds_tokens;
    double rising; /* the share of its numbers that are above the one before */
};

/* The name of an object's one member that is an object or an array; or NULL. */
static const char *only_container_in(const st_value *object)
{
    if (object->type != ST_OBJECT ||
        HOW_MANY(one, object->members, object->size, one->value.type >= ST_ARRAY) != 1)
        return NULL;
    return FIND(one, object->members, object->size, one->value.type >= ST_ARRAY)->key;
}

const st_value *value_follow(struct arena *arena, const st_value *value, const char *path)
{
    char step[LONGEST_TYPE + 1];
    while (value && *path) {
        size_t size = strcspn(path, ".");
        snprintf(step, sizeof step, "%.*s", (int)size, path);
        path += size + (path[size] != '\0');
        if (value->type == ST_ARRAY)
            value = value_at(value, strtoull(step, NULL, 10) - 1);
        else if (strcmp(step, "@") == 0 && value->type == ST_OBJECT)
            value = value->size == 1 ? value_of_string(arena, value_key_at(value, 0)) : NULL;
        else if (strcmp(step, "{}") == 0)
            value = value_of_string(arena, only_container_in(value));
        else
            value = value_get(value, step);
    }
    return value;
}

static bool is_label(const st_value *value)
{
    return value_text(value) ? value->size && value->size <= LONGEST_TYPE
                             : value_int(value, &(int64_t){0});
}

const st_value *type_of_message(struct model *model, const struct exchange *message)
{
    const struct type_place *place = message->sent ? &model->sent_type : &model->received_type;
    EACH (path, place->paths, message->name ? 0 : place->count) {
        const st_value *type = value_follow(&model->arena, value_at(message->args, 0), path);
        if (is_label(type))
            return type;
    }
    return message->name;
}

/* The keys of objects, and what is at the first positions of arrays. */
static uint64_t outline_of(const st_value *value, int depth)
{
    if (value_type(value) < ST_ARRAY || depth > DEEPEST)
        return 0;
    uint64_t hash = 1;
    for (uint64_t i = 0; i < value->size; i++) {
        const st_value *item = value_at(value, i);
        const char *key = value_key_at(value, i);
        uint64_t inner = outline_of(item, depth + 1);
        int type = value_text(item) && text_is_digits(item->text) ? 0 : item->type;
        if (key)
            hash += text_is_word(key) ? hash_text(inner, key) : 0;
        else if (i <= FIRST_POSITIONS && !(depth && i && (depth > 1 || type >= ST_ARRAY)))
            hash = hash_bytes(hash + inner, &type, sizeof type);
    }
    return hash;
}

static void add_path(struct samples *samples, struct path path)
{
    if (samples->path_count < MOST_PATHS &&
        !ANY(known, samples->paths, samples->path_count, strcmp(known->text, path.text) == 0))
        samples->paths[samples->path_count++] = path;
}

static void add_paths(struct arena *arena, struct samples *samples, const st_value *value,
                      struct path at)
{
    if (at.depth && is_label(value))
        add_path(samples, at);
    if (value_type(value) < ST_ARRAY || at.depth == DEEPEST ||
        (value->type == ST_ARRAY && at.depth))
        return;
    if (!at.depth && value->size > 1 && only_container_in(value))
        add_path(samples, (struct path){"{}", 1, false});
    if (value->type == ST_OBJECT && value->size == 1)
        add_path(samples, (struct path){path_below(arena, at.text, "@"), at.depth + 1, false});
    for (uint32_t i = 0; i < value->size && (value->type == ST_OBJECT || i < FIRST_POSITIONS);
         i++) {
        const char *key = value_key_at(value, i);
        if (!key || (*key && strlen(key) < LONGEST_TYPE && !strchr(key, '.')))
            add_paths(arena, samples, value_at(value, i),
                      (struct path){
                          path_below(arena, at.text, key ? key : arena_printf(arena, "%u", i + 1)),
                          at.depth + 1, at.is_first && !i});
    }
}

/* Samples messages, with a limit per shape so that ticks do not crowd out the rest. */
static void take_samples(struct model *model, struct samples *samples, bool sent, bool with_answers)
{
    struct map shapes = {0};
    EACH (player, model->recording->players, model->recording->player_count) {
        EACH (one, player->all, player->count) {
            if (one->sent != sent || one->via != VIA_MESSAGE || one->name || one->packet_id ||
                (one->id && !sent && !with_answers) || samples->count == MOST_SAMPLES)
                continue;
            const st_value *message = value_at(one->args, 0);
            uint64_t shape = outline_of(message, 0);
            if (map_count(&shapes, hash_bytes(shape, &player, sizeof(void *))) > MOST_OF_A_SHAPE)
                continue;
            ADD(model, samples->all, samples->count) = (struct sample){message, shape};
            add_paths(&model->arena, samples, message, (struct path){"", 0, true});
        }
    }
    map_free(&shapes);
}

static double entropy(struct map *counts, double total)
{
    double bits = 0;
    uint32_t place = 0;
    for (uint64_t hash = 0; (hash = map_next(counts, &place));) {
        double share = (double)map_get(counts, hash) / total;
        bits -= share * log2(share);
    }
    map_free(counts);
    return bits;
}

/* A type is in every message, has few values, and says what shape the message has. */
static struct fit fit_of(struct arena *arena, const struct samples *samples,
                         const struct path *path)
{
    struct map values = {0}, shapes = {0}, pairs = {0};
    struct fit fit = {.path = path->text};
    double total = samples->count, last = INFINITY;
    EACH (sample, samples->all, samples->count) {
        const st_value *value = value_follow(arena, sample->message, path->text);
        uint64_t hash = is_label(value) ? value_hash(value) : 1;
        if (value_text(value) &&
            (text_may_hold_secret(value->text) ||
             (value_is_distinctive(value) && secrets_name_suggests_one(path->text))))
            fit.holds_tokens = true;
        double number = 0;
        if (value_number(value, &number)) {
            fit.rising += (number > last) / total;
            last = number;
        }
        fit.coverage += is_label(value) / total;
        fit.wordiness += (value_text(value) && text_is_word(value->text)) / total;
        fit.distinct += map_count(&values, hash) == 1 && hash != 1;
        map_count(&shapes, sample->shape + 1);
        map_count(&pairs, hash_bytes(hash, &sample->shape, sizeof sample->shape));
    }
    double of_shapes = entropy(&shapes, total);
    double shared = entropy(&values, total) + of_shapes - entropy(&pairs, total);
    fit.explained = of_shapes > 0 ? shared / of_shapes : 0;
    fit.score = 4 * fit.coverage + 2.5 * fit.explained + fit.wordiness - 2 * fit.distinct / total -
                0.3 * path->depth + 0.6 * path->is_first + name_has_word(path->text, TYPE_WORDS) -
                (fit.distinct == 1) - 0.5 * (strpbrk(path->text, "@{") != NULL);
    return fit;
}

static struct fit best_fit(struct model *model, const struct samples *samples,
                           const struct type_place *taken)
{
    struct fit best = {0};
    EACH (path, samples->paths, samples->path_count) {
        if (ANY(other, taken->paths, taken->count, strcmp(other, path->text) == 0))
            continue;
        struct fit fit = fit_of(&model->arena, samples, path);
        if (fit.coverage > 0.4 && !fit.holds_tokens &&
            !(fit.distinct > FEWEST_IN_A_COUNT && fit.rising > 0.85 * fit.coverage) &&
            (!best.path || fit.score > best.score))
            best = fit;
    }
    return best;
}

/* The samples with this type at `path`, or with NULL those that have none. */
static struct samples *subset_of(struct model *model, const struct samples *samples,
                                 const char *path, const st_value *type, bool wanted)
{
    struct samples *subset =
        memcpy(arena_alloc(&model->arena, sizeof *subset), samples, sizeof *subset);
    subset->all = NULL;
    subset->count = 0;
    EACH (sample, samples->all, samples->count) {
        const st_value *own = value_follow(&model->arena, sample->message, path);
        if ((type ? value_equal(own, type) : !is_label(own)) == wanted)
            ADD(model, subset->all, subset->count) = *sample;
    }
    return subset;
}

/* One type, such as "event", may wrap many others. Their own path then goes before it. */
static void add_inner_types(struct model *model, const struct samples *samples, const char *outer,
                            struct type_place *place)
{
    enum { FEWEST_INNER_TYPES = 3, MOST_OUTER_TYPES = 12 };
    struct map seen = {0};
    EACH (sample, samples->all, samples->count) {
        const st_value *type = value_follow(&model->arena, sample->message, outer);
        if (!is_label(type) || map_count(&seen, value_hash(type)) > 1 ||
            seen.count > MOST_OUTER_TYPES)
            continue;
        const struct samples *wrapped = subset_of(model, samples, outer, type, true);
        struct fit inner = best_fit(model, wrapped, place);
        if (wrapped->count * 3 >= samples->count && inner.coverage > 0.99 &&
            ((inner.wordiness > 0.99 && inner.explained > 0.6) ||
             name_has_word(inner.path, TYPE_WORDS)) &&
            inner.distinct >= FEWEST_INNER_TYPES &&
            fit_of(&model->arena, subset_of(model, samples, outer, type, false),
                   &(struct path){.text = inner.path})
                    .coverage < 0.05) {
            ADD(model, place->paths, place->count) = outer;
            place->paths[place->count - 2] = inner.path;
        }
    }
    map_free(&seen);
}

static void find_type(struct model *model, bool sent, struct type_place *place)
{
    struct samples samples = {0};
    take_samples(model, &samples, sent, false);
    const char *outer = best_fit(model, &samples, place).path;
    if (!outer)
        return;
    ADD(model, place->paths, place->count) = outer;
    add_inner_types(model, &samples, outer, place);
    const struct samples *untyped = subset_of(model, &samples, outer, NULL, true);
    struct fit rest = best_fit(model, untyped, place);
    if (rest.wordiness > 0.9 && rest.distinct > 1)
        ADD(model, place->paths, place->count) = rest.path;
    /* A message that is only a word is its own type. */
    if (fit_of(&model->arena, untyped, &(struct path){.text = ""}).wordiness > 0)
        ADD(model, place->paths, place->count) = "";
}

/* Returns the share of requests with exactly one answer, or 0 if ids are often reused. */
static double share_answered(struct model *model, const char *request_path, const char *answer_path,
                             bool marks)
{
    enum { MOST_PER_PLAYER = 300 };
    double requests = 0, answers = 0, repeats = 0;
    EACH (player, model->recording->players, model->recording->player_count) {
        struct map waiting = {0};
        EACH (one, player->all, marks ? player->count : MIN(player->count, MOST_PER_PLAYER)) {
            const st_value *id = value_follow(&model->arena, value_at(one->args, 0),
                                              one->sent ? request_path : answer_path);
            uint64_t hash = value_hash(is_label(id) ? id : NULL) + one->connection;
            if (one->via != VIA_MESSAGE || !is_label(id) ||
                (!one->sent && !map_find(&waiting, hash)))
                continue;
            int64_t count = map_count(&waiting, hash);
            *(one->sent && count == 1    ? &requests
              : !one->sent && count == 2 ? &answers
                                         : &repeats) += 1;
            if (marks && count <= 2)
                one->id = id;
        }
        map_free(&waiting);
    }
    return answers >= 2 && repeats <= answers / 20 ? answers / requests : 0;
}

static void find_request_id(struct model *model)
{
    struct samples sent = {0}, received = {0};
    double best = 0.6;
    take_samples(model, &sent, true, true);
    take_samples(model, &received, false, true);
    EACH (request, sent.paths, sent.path_count) {
        struct fit fit = fit_of(&model->arena, &sent, request);
        bool is_likely = fit.coverage > 0.9 ||
                         (name_has_word(request->text, REQUEST_WORDS) &&
                          (fit.coverage > 0.5 || st_list_has(REQUEST_WORDS, request->text)));
        if (fit.wordiness > 0.2 || !is_likely || fit.distinct < 2)
            continue;
        EACH (answer, received.paths, received.path_count) {
            double share = share_answered(model, request->text, answer->text, false) +
                           0.01 * (strcmp(request->text, answer->text) == 0);
            if (share <= best)
                continue;
            best = share;
            model->request_id = request->text;
            model->answer_id = answer->text;
        }
    }
    if (model->request_id)
        share_answered(model, model->request_id, model->answer_id, true);
}

void learn_types(struct model *model)
{
    EACH (player, model->recording->players, model->recording->player_count) {
        EACH (one, player->all, player->count) {
            one->visit = NULL;
            one->id = one->packet_id;
        }
    }
    find_request_id(model);
    find_type(model, true, &model->sent_type);
    find_type(model, false, &model->received_type);
}
