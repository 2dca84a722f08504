#include "engine/annotate.h"

#include "base/hash.h"
#include "base/text.h"
#include "engine/packed_text.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MOST_FIELDS_OF_A_REFUSAL = 6,
    MOST_FIELDS = 2000, /* of one message */
    MOST_FIELDS_IN_ALL = 200000,
    SHORTEST_NAME = 4,
    SHORTEST_ID_KEY = 4,
    MOST_UNPACKINGS = 4,
    LONGEST_PLAIN_KEY = 19
};

struct names {
    struct name {
        const char *text;
        int32_t agent;
    } * all;
    size_t count;
};

struct splitter {
    struct history *history;
    struct arena *arena;
    struct names ids, login_texts;
    struct map id_votes; /* for each key, by how much its numbers speak for its holding ids */
    size_t total;
    bool counts_votes;
    bool is_text_format; /* messages are lists of texts, so numbers come as text */
    unsigned unpackings; /* around the value that is being split */
    st_event *event;
    st_field **fields;
};

/* A name that two agents have names neither. */
static void add_name(struct arena *arena, struct names *names, const char *text, uint32_t agent)
{
    for (struct name *name = names->all; name < names->all + names->count; name++) {
        if (strcmp(name->text, text) != 0)
            continue;
        name->agent = name->agent == (int32_t)agent ? name->agent : ST_NOBODY;
        return;
    }
    ARENA_APPEND(arena, names->all, names->count) = (struct name){text, (int32_t)agent};
}

static bool contains_word(const char *text, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = text; size >= SHORTEST_NAME && (at = strstr(at, word)); at++)
        if ((at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[size]))
            return true;
    return strcmp(text, word) == 0;
}

static int32_t player_in(const struct names *names, const st_value *value)
{
    char digits[24];
    int64_t number = 0;
    const char *text = value_text(value);
    if (value_int(value, &number) && snprintf(digits, sizeof digits, "%lld", (long long)number))
        text = digits;
    for (size_t i = 0; text && i < names->count; i++)
        if (names->all[i].agent != ST_NOBODY && contains_word(text, names->all[i].text))
            return names->all[i].agent;
    return ST_NOBODY;
}

/* Such as the number of a seat that two players have had. */
static bool is_a_shared_id(const struct names *ids, const st_value *number)
{
    int64_t whole = 0;
    for (size_t i = 0; value_int(number, &whole) && i < ids->count; i++)
        if (strtoll(ids->all[i].text, NULL, 10) == whole &&
            isdigit((unsigned char)*ids->all[i].text))
            return true;
    return false;
}

/* Where ids are small numbers, a score or a coordinate often equals one. Most of those do not, so
 * a first pass counts for each key or place how many do. */
static int32_t player_at(struct splitter *splitter, const st_field *parent, uint64_t index,
                         bool is_tuple)
{
    const st_value *item = value_at(parent->value, index);
    const char *key = value_key_at(parent->value, index);
    int32_t player = player_in(&splitter->ids, item);
    if (item->type != ST_NUMBER)
        return player;
    uint64_t place = hash_text(key ? hash_text(0, key) : is_tuple ? index + 2 : 1, parent->subject);
    int64_t votes = map_get(&splitter->id_votes, place);
    if (splitter->counts_votes && splitter->event->kind == ST_EVENT_RECEIVED)
        map_put(&splitter->id_votes, place,
                votes + (player != ST_NOBODY                    ? 1
                         : is_a_shared_id(&splitter->ids, item) ? 0
                                                                : -2));
    return votes < 0 ? ST_NOBODY : player;
}

static const char *joined(struct arena *arena, const char *start, const char *next)
{
    size_t size = strlen(start);
    char *text = arena_alloc(arena, size + strlen(next) + 2), *at = stpcpy(text, start);
    if (size && at[-1] != ' ')
        *at++ = '.';
    stpcpy(at, next);
    return text;
}

static void add_field(struct splitter *splitter, st_field field)
{
    if (field.value->type != ST_NUMBER || splitter->is_text_format)
        field.player = player_in(&splitter->ids, field.value);
    field.author = player_in(&splitter->login_texts, field.value);
    splitter->total++;
    ARENA_APPEND(splitter->arena, splitter->fields, splitter->event->field_count) =
        memcpy(arena_alloc(splitter->arena, sizeof field), &field, sizeof field);
}

static void split(struct splitter *splitter, st_field at, bool is_tuple);

/* The parts of a packed text have paths that lead to nothing in the message itself. */
static void split_scalar(struct splitter *splitter, st_field at, bool is_tuple)
{
    const st_value *number =
                       splitter->is_text_format ? text_as_number(splitter->arena, at.value) : NULL,
                   *inside =
                       splitter->event->kind == ST_EVENT_RECEIVED &&
                               splitter->unpackings < MOST_UNPACKINGS
                           ? text_unpacked(splitter->arena, at.value, splitter->is_text_format)
                           : NULL;
    at.value = inside ? inside : number ? number : at.value;
    if (!inside) {
        add_field(splitter, at);
        return;
    }
    splitter->unpackings++;
    split(splitter, at, is_tuple);
    splitter->unpackings--;
}

/* An array at the top, or directly in a list, is a tuple, whose places have meanings of their own.
 */
static void split(struct splitter *splitter, st_field at, bool is_tuple)
{
    struct arena *arena = splitter->arena;
    const st_value *value = at.value;
    if (value->type < ST_ARRAY) {
        split_scalar(splitter, at, is_tuple);
        return;
    }
    int32_t owner = ST_NOBODY;
    for (uint64_t i = 0; owner == ST_NOBODY && !splitter->counts_votes &&
                         (is_tuple || value->type == ST_OBJECT) && i < value->size;
         i++)
        owner = splitter->is_text_format && strpbrk(or_empty(value_text(value_at(value, i))), ",;|")
                    ? ST_NOBODY
                    : player_at(splitter, &at, i, is_tuple);
    for (uint64_t i = 0; i < value->size && splitter->event->field_count < MOST_FIELDS &&
                         splitter->total < MOST_FIELDS_IN_ALL;
         i++) {
        const char *key = value_key_at(value, i),
                   *exact = key ? key : arena_printf(arena, "%u", (unsigned)i);
        st_value as_text = {ST_TEXT, .size = (uint32_t)strlen(exact), .text = exact};
        int32_t keyed = key ? player_in(&splitter->ids, &as_text) : ST_NOBODY;
        bool is_id =
            key &&
            (keyed != ST_NOBODY || isdigit((unsigned char)*key) ||
             as_text.size > LONGEST_PLAIN_KEY ||
             (as_text.size >= SHORTEST_ID_KEY && strcspn(key, "0123456789") + 1 < as_text.size));
        bool is_item = key ? is_id : !is_tuple;
        st_field inner = {joined(arena, at.subject, is_item ? "*" : exact),
                          joined(arena, at.list_subject, key && !is_id ? key : "*"),
                          joined(arena, at.path, exact),
                          value_at(value, i),
                          value_at(value, i)->type == ST_NUMBER
                              ? player_at(splitter, &at, i, is_tuple)
                              : ST_NOBODY,
                          keyed != ST_NOBODY   ? keyed
                          : owner != ST_NOBODY ? owner
                                               : at.owner,
                          ST_NOBODY};
        if (is_id)
            add_field(splitter,
                      (st_field){joined(arena, at.subject, "@"),
                                 joined(arena, at.list_subject, "@"), inner.path,
                                 value_of_string(arena, key), ST_NOBODY, keyed, ST_NOBODY});
        split(splitter, inner, is_item);
    }
}

static void add_login_texts(struct splitter *splitter, const st_value *value, const st_event *event)
{
    if (value_type(value) == ST_TEXT && value->size >= SHORTEST_NAME &&
        strcmp(value->text, event->type) != 0)
        add_name(splitter->arena, &splitter->login_texts, value->text, event->agent);
    for (uint64_t i = 0; value_type(value) >= ST_ARRAY && i < value->size; i++)
        add_login_texts(splitter, value_at(value, i), event);
}

/* An agent's names are its player ids. One that has none goes by what it alone sent in its login.
 */
static void find_names(struct splitter *splitter)
{
    const struct history *history = splitter->history;

    for (size_t i = 0; i < history->step_count; i++) {
        for (uint32_t agent = 0; agent < history->agent_count; agent++) {
            const char *id = history->steps[i]->views[agent]->player_id;

            if (*id)
                add_name(splitter->arena, &splitter->ids, id, agent);
        }
    }
    for (size_t i = 0; i < history->event_count; i++)
        if (history->events[i]->kind == ST_EVENT_SENT &&
            history->events[i]->flags & ST_EVENT_IN_LOGIN)
            add_login_texts(splitter, history->events[i]->value, history->events[i]);
    splitter->ids = splitter->ids.count ? splitter->ids : splitter->login_texts;
}

static bool has_more_than_texts(const st_value *value)
{
    for (uint64_t i = 0; value_type(value) >= ST_ARRAY && i < value->size; i++)
        if (value_key_at(value, i) || has_more_than_texts(value_at(value, i)))
            return true;
    return value_type(value) == ST_NUMBER;
}

static bool text_is_a_small_number(const char *text)
{
    return strlen(text) <= SHORTEST_NAME && !text[strspn(text, "0123456789")];
}

static void split_each(struct splitter *splitter)
{
    splitter->total = 0;
    for (size_t i = 0; i < splitter->history->event_count; i++) {
        st_event *event = splitter->event = splitter->history->events[i];
        const char *start = arena_printf(splitter->arena, "%s ", event->type);
        splitter->fields = NULL;
        event->field_count = 0;
        if (event->value && event->kind <= ST_EVENT_RECEIVED)
            split(splitter,
                  (st_field){start, start, "", event->value, ST_NOBODY, ST_NOBODY, ST_NOBODY},
                  true);
        event->fields = (const st_field *const *)splitter->fields;
    }
}

static void split_messages(struct history *history)
{
    struct splitter splitter = {
        .history = history, .arena = &history->arena, .is_text_format = true};
    for (size_t i = 0; i < history->event_count && splitter.is_text_format; i++)
        splitter.is_text_format = history->events[i]->kind != ST_EVENT_RECEIVED ||
                                  strstr(history->events[i]->type, " /") ||
                                  !has_more_than_texts(history->events[i]->value);
    find_names(&splitter);
    for (size_t i = 0; i < splitter.ids.count; i++)
        splitter.counts_votes |= text_is_a_small_number(splitter.ids.all[i].text);
    if (splitter.counts_votes)
        split_each(&splitter);
    splitter.counts_votes = false;
    split_each(&splitter);
    map_free(&splitter.id_votes);
    history->has_fields = true;
}

static void flag_step(const struct history *history, const struct beliefs *beliefs, st_step *step)
{
    step->flags &= ~(uint32_t)ST_STEP_HAD_EFFECT;
    for (uint64_t i = step->first_event; i < step->end_event; i++) {
        const st_event *event = history->events[i];
        step->flags |= st_is_effect(event) ? ST_STEP_HAD_EFFECT : 0;
        if (event->agent == step->agent && event->kind == ST_EVENT_RECEIVED &&
            event->flags & ST_MESSAGE_REFUSAL)
            step->flags |= ST_STEP_REFUSED;
        if (event->agent == step->agent && event->kind == ST_EVENT_CLOSED &&
            step->kind == ST_STEP_JOINS && !(event->flags & ST_CLOSE_OURS))
            step->flags |= ST_STEP_REFUSED;
    }
    if (step->kind == ST_STEP_ACTS && beliefs_support(beliefs, BELIEF_LEAVES, step->action))
        step->kind = ST_STEP_LEAVES;
}

static bool is_a_refusal(struct history *history, const struct beliefs *beliefs,
                         const st_event *event)
{
    return event->flags & ST_MESSAGE_REFUSAL ||
           beliefs_support(beliefs, BELIEF_REFUSAL, event->type) ||
           (event->field_count <= MOST_FIELDS_OF_A_REFUSAL &&
            event->agent == history->steps[event->step]->agent &&
            beliefs_support(beliefs, BELIEF_REFUSAL, event_shape(&history->arena, event)));
}

st_history history_annotate(struct history *history, const struct beliefs *beliefs)
{
    if (!history->has_fields)
        split_messages(history);
    for (size_t i = 0; i < history->event_count; i++) {
        st_event *event = history->events[i];
        if (event->kind == ST_EVENT_RECEIVED)
            event->flags |=
                (beliefs_support(beliefs, BELIEF_PERIODIC, event->type) ? ST_EVENT_PERIODIC : 0U) |
                (is_a_refusal(history, beliefs, event) ? ST_MESSAGE_REFUSAL : 0U);
    }
    for (size_t i = 0; i < history->step_count; i++)
        flag_step(history, beliefs, history->steps[i]);
    return (st_history){sizeof(st_history),
                        history->agent_count,
                        (const st_step *const *)history->steps,
                        history->step_count,
                        (const st_event *const *)history->events,
                        history->event_count,
                        history->end_us};
}

const char *event_shape(struct arena *arena, const st_event *event)
{
    static const char *const names[] = {
        [ST_NULL] = "null", [ST_NUMBER] = "number", [ST_TEXT] = "text"};
    const char *answer = strstr(event->type, " answer");
    struct buffer shape = {0};
    buffer_printf(&shape, "%s with", answer ? answer + 1 : event->type);
    for (uint64_t i = 0; i < event->field_count && i < MOST_FIELDS_OF_A_REFUSAL; i++) {
        const st_value *value = event->fields[i]->value;
        buffer_printf(&shape, " %s=%s", event->fields[i]->path,
                      value->type != ST_BOOL ? or_empty(names[value->type])
                      : value->truth         ? "true"
                                             : "false");
    }
    return arena_take(arena, &shape);
}
