/* Sorts the exchanges into kinds, and finds each kind's interval and reply. */
#include "base/buffer.h"
#include "base/hash.h"
#include "model/evidence.h"

#include <math.h>

enum { DEEPEST = 6, MOST_KINDS = 2000, SHORTEST_PREFIX = 3, EARLY_MESSAGES = 6, MOST_TRIED = 60 };

static const double REPLY_SECONDS = 1, SAME_MOMENT_SECONDS = 0.02;

/* Hashes a text's form ("room:...", a GraphQL query, JSON keys), so each form is its own kind. */
static uint64_t form_of_text(const char *text)
{
    size_t prefix = strspn(text, "abcdefghijklmnopqrstuvwxyz_");
    if (prefix >= SHORTEST_PREFIX && text[prefix] == ':' && !strchr(text, ' '))
        return hash_bytes(0, text, prefix);
    uint64_t keys = 0;
    for (const char *end = text; *text == '{' && (end = strstr(end + 1, "\":"));) {
        const char *start = memrchr(text, '"', (size_t)(end - text));
        keys += start ? hash_bytes(0, start, (size_t)(end - start)) : 0;
    }
    return prefix && strchr(text, '{') ? hash_text(0, text) : keys;
}

static uint64_t shape_of(const struct recording *recording, const st_value *value, int depth)
{
    uint32_t type = value_type(value);
    uint64_t hash = type + (type == ST_TEXT ? form_of_text(value->text) : 0);
    if (type < ST_ARRAY || depth > DEEPEST || (type == ST_ARRAY && depth > 1))
        return hash;
    uint64_t count = value->size;
    /* Words at the end of a line are one text. */
    while (depth && recording->separator && strcmp(recording->separator, " ") == 0 && count > 2 &&
           !strpbrk(value_text(value_at(value, count - 1)) ? value_at(value, count - 1)->text : "0",
                    "0123456789"))
        count--;
    for (uint64_t i = 0; i < count; i++) {
        const char *key = value_key_at(value, i);
        uint64_t inner = shape_of(recording, value_at(value, i), depth + 1 + (key != NULL));
        hash = key ? hash + hash_text(inner, text_is_word(key) ? key : "")
                   : hash_bytes(hash, &inner, sizeof inner);
    }
    return hash;
}

/* "POST /rooms/_/join", with each part that is data left out. */
static const st_value *name_of_request(struct model *model, const st_value *request)
{
    struct buffer name = {0};
    const char *method = value_text(value_get(request, "method"));
    const st_value *path = value_get(request, "path");
    buffer_printf(&name, "%s ", method ? method : "connect");
    for (uint64_t i = 0; i < value_size(path); i++) {
        const st_value *part = value_at(path, i);
        bool is_data = value_is_distinctive(part) || text_is_digits(part->text) ||
                       (i && map_find(&model->texts, hash_text(0, part->text)));
        buffer_printf(&name, "/%s", is_data ? "_" : part->text);
    }
    return value_of_string(&model->arena, arena_take(&model->arena, &name));
}

static struct kind *kind_for(struct model *model, struct map *known, struct kind wanted,
                             uint64_t shape)
{
    uint64_t hash =
        hash_bytes(value_hash(wanted.type) + shape,
                   (int[]){wanted.sent, (int)wanted.via, wanted.is_answer}, 3 * sizeof(int));
    const int64_t *index = map_find(known, hash);
    if (index)
        return model->kinds[*index];
    if (model->kind_count >= MOST_KINDS && (shape || value_size(wanted.type)))
        return kind_for(
            model, known,
            (struct kind){value_of_string(&model->arena, ""), wanted.sent, .via = wanted.via}, 0);
    map_put(known, hash, model->kind_count);
    wanted.name = value_as_id(&model->arena, wanted.type);
    return ADD(model, model->kinds, model->kind_count) =
               (struct kind *)arena_copy(&model->arena, &wanted, sizeof wanted);
}

static void sort_player(struct model *model, const struct recorded_player *player,
                        struct map *known)
{
    struct arena *arena = &model->arena;
    const st_value *untyped = value_of_string(arena, UNTYPED);
    struct map requests = {0};
    EACH (one, player->all, player->count) {
        uint64_t id = value_hash(one->id) + one->connection;
        const int64_t *asked = one->id && !one->sent ? map_find(&requests, id) : NULL;
        struct kind wanted = {.sent = one->sent, .via = one->via};
        struct kind *request = asked                                   ? player->all[*asked].kind
                               : one->via != VIA_MESSAGE && !one->sent ? one[-1].kind
                                                                       : NULL;
        if (one->via == VIA_CONNECT && !one->sent)
            wanted.type = value_of_string(arena, "connect");
        else if (request)
            wanted.type =
                asked ? value_of_string(arena, arena_printf(arena, "%s answer", request->name))
                      : request->type;
        else if (one->via != VIA_MESSAGE)
            wanted.type = name_of_request(model, value_at(one->args, 0));
        else
            wanted.type = type_of_message(model, one);
        wanted.type = value_as_id(arena, wanted.type) ? wanted.type : untyped;
        wanted.is_answer = request != NULL;
        one->kind = kind_for(model, known, wanted,
                             one->sent ? shape_of(model->recording, one->args, 0) : 0);
        one->kind->player_count +=
            !one->kind->count || one->kind->places[one->kind->count - 1]->player != player;
        ADD(model, one->kind->places, one->kind->count) = one;
        if (request && one->via != VIA_CONNECT)
            request->reply = one->kind;
        if (one->sent && one->id)
            map_put(&requests, id, one->index);
    }
    map_free(&requests);
}

static void find_interval(struct model *model, struct kind *kind)
{
    enum { FEWEST_GAPS = 4 };
    double *gaps = arena_alloc(&model->arena, kind->count * sizeof *gaps);
    size_t count = 0;
    /* A burst of strokes is steady too, but a heartbeat lasts for most of a player's time. */
    double lasted = 0;
    for (uint32_t i = 0; i < kind->count; i++) {
        const struct exchange *at = kind->places[i];
        if (i && at->player == kind->places[i - 1]->player)
            gaps[count++] = at->seconds - kind->places[i - 1]->seconds;
        else if (kind->sent)
            lasted += at->player->end[-1].seconds - at->seconds;
    }
    double usual = median(gaps, count);
    uint32_t steady = HOW_MANY(gap, gaps, count, fabs(*gap - usual) <= usual * 0.08 + 0.015);
    if (count >= FEWEST_GAPS && usual > 0.005 && usual * (double)count >= 0.6 * lasted &&
        (double)steady >= 0.8 * (double)count)
        kind->interval = usual;
}

static void find_whether_early(struct kind *kind)
{
    uint32_t early = 0, connections = 0;
    for (uint32_t i = 0; i < kind->count; i++) {
        const struct exchange *at = kind->places[i];
        connections += !i || !on_same_connection(at, kind->places[i - 1]);
        if (i && at->player == kind->places[i - 1]->player)
            continue;
        early +=
            HOW_MANY(one, at->player->all, at->index,
                     one->sent && one->via == VIA_MESSAGE && !one->kind->interval) < EARLY_MESSAGES;
    }
    kind->is_early = early * 2 > kind->player_count && kind->count * 2 <= connections * 5;
}

/* How many messages after the one at `at`, and before the next, one of this kind came. Or 0. */
static uint32_t rank_after(const struct exchange *at, const struct kind *kind)
{
    for (const struct exchange *one = at + 1; one < at->player->end && one - at <= MOST_TRIED;
         one++) {
        double delay = one->seconds - at->seconds;
        if (delay > REPLY_SECONDS ||
            (one->sent && !one->kind->interval && delay > SAME_MOMENT_SECONDS))
            break;
        if (one->kind == kind)
            return one->index - at->index;
    }
    return 0;
}

/* The reply is the kind that follows every time, and soonest. */
static void find_reply(const struct model *model, struct kind *kind)
{
    uint32_t tried = MIN(kind->count, MOST_TRIED), best = UINT32_MAX;
    EACH (other, model->kinds, model->kind_count) {
        if (other->sent || other->is_answer || other->interval > kind->interval * 1.1 ||
            (other->interval && other->interval < kind->interval * 0.9))
            continue;
        uint32_t misses = 0, ranks = 0;
        for (uint32_t i = 0; i < tried && misses * 10 <= tried; i++) {
            uint32_t rank = rank_after(kind->places[i], other);
            misses += !rank;
            ranks += rank ? rank : MOST_TRIED;
        }
        if (misses * 10 <= tried && ranks < best) {
            best = ranks;
            kind->reply = other;
        }
    }
}

void learn_kinds(struct model *model)
{
    struct map known = {0};
    EACH (player, model->recording->players, model->recording->player_count)
        sort_player(model, player, &known);
    map_free(&known);
    EACH (kind, model->kinds, model->kind_count)
        find_interval(model, kind);
    EACH (player, model->recording->players, model->recording->player_count) {
        struct exchange *cause = NULL;
        EACH (one, player->all, player->count) {
            one->cause = cause;
            cause = one->sent && !one->kind->interval ? one : cause;
        }
    }
    EACH (kind, model->kinds, model->kind_count) {
        if (kind->sent)
            find_whether_early(kind);
        if (kind->sent && !kind->reply)
            find_reply(model, kind);
    }
}
