/* Recording signals. */
#include "store.h"

#include <stdlib.h>

static const st_introspect empty = {
    .agents.item_size = sizeof(struct agent),
    .types.item_size = sizeof(struct name),
    .links.item_size = sizeof(struct link),
    .records.item_size = sizeof(struct record),
};

st_introspect *st_introspect_new(void)
{
    st_introspect *introspect = malloc(sizeof *introspect);
    if (introspect)
        *introspect = empty;
    return introspect;
}

static void forget_results(st_introspect *introspect)
{
    for (int analysis = 0; introspect->any_cached && analysis <= ST_ANALYSIS_COST; analysis++) {
        struct cached *cached = &introspect->cached[analysis];
        for (size_t i = 0; i < sizeof cached->blocks / sizeof *cached->blocks; i++)
            free(cached->blocks[i]);
        *cached = (struct cached){0};
    }
    introspect->any_cached = false;
}

void *sti_result_block(st_introspect *introspect, int analysis, int which, size_t count,
                       size_t size)
{
    void **block = &introspect->cached[analysis].blocks[which];
    introspect->any_cached = true;
    free(*block);
    return *block = calloc(count + 1, size);
}

static void clear_names(struct table *table)
{
    for (uint32_t i = 0; i < table->count; i++)
        free(((struct name *)table_at(table, i))->text);
    sti_clear(table);
}

void st_introspect_reset(st_introspect *introspect)
{
    forget_results(introspect);
    clear_names(&introspect->agents);
    clear_names(&introspect->types);
    sti_clear(&introspect->links);
    sti_clear(&introspect->records);
    *introspect = empty;
}

void st_introspect_free(st_introspect *introspect)
{
    if (introspect)
        st_introspect_reset(introspect);
    free(introspect);
}

/* An unused name appears in no result, so interning needs no undo if a later step fails. */
static uint32_t intern(st_introspect *introspect, struct table *table, const char *text)
{
    if (!text)
        return NOWHERE;
    uint64_t key = sti_hash(text);
    uint32_t index = sti_find(table, key);
    if (index != NOWHERE)
        return index;
    size_t size = strlen(text) + 1;
    char *copy = sti_reserve(table, 1) ? malloc(size) : NULL;
    if (!copy)
        return NOWHERE;
    introspect->name_bytes += size;
    index = sti_add(table, key);
    ((struct name *)table_at(table, index))->text = memcpy(copy, text, size);
    return index;
}

static struct agent *appearing(st_introspect *introspect, uint32_t index)
{
    struct agent *agent = table_at(&introspect->agents, index);
    if (!agent->node_rank)
        agent->node_rank = ++introspect->node_count;
    return agent;
}

static void add_usage(st_usage *to, const st_usage *usage)
{
    to->tokens += usage->tokens ? usage->tokens : usage->input_tokens + usage->output_tokens;
    to->input_tokens += usage->input_tokens;
    to->output_tokens += usage->output_tokens;
    to->cost += usage->cost;
}

static void add_link(st_introspect *introspect, const struct record *record, uint32_t to,
                     bool inferred)
{
    uint64_t key = sti_mix(sti_mix(record->agent, to), record->type);
    uint32_t index = sti_find(&introspect->links, key);
    struct link *link =
        table_at(&introspect->links, index == NOWHERE ? sti_add(&introspect->links, key) : index);
    *link = (struct link){key,          record->agent,   to,
                          record->type, link->count + 1, link->inferred + inferred};
    appearing(introspect, to)->received++;
    introspect->received++;
}

static bool is(const char *text, const char *expected)
{
    return text && strcmp(text, expected) == 0;
}

static void commit(st_introspect *introspect, const st_signal *signal, uint32_t source,
                   uint32_t type)
{
    bool vote = is(signal->type, "vote");
    uint64_t id = signal->id ? sti_hash(signal->id) : 0;
    introspect->duplicate_ids += sti_find(&introspect->records, id) != NOWHERE;
    struct record *record = table_at(&introspect->records, sti_add(&introspect->records, id));
    *record = (struct record){
        .id = id,
        .reply_to = signal->reply_to ? sti_hash(signal->reply_to) : 0,
        .content =
            signal->content && *signal->content ? (uint32_t)sti_hash(signal->content) | 1 : 0,
        .agent = source,
        .type = type,
        .dissents = vote ? is(signal->stance, "disagree")
                         : is(signal->type, "challenge") || is(signal->type, "doubt"),
        .reply_inferred = signal->flags & ST_SIGNAL_REPLY_INFERRED,
    };
    introspect->dissents += record->dissents;
    introspect->votes += vote && !record->dissents && !is(signal->stance, "abstain");

    struct agent *agent = appearing(introspect, source);
    if (!agent->source_rank)
        agent->source_rank = ++introspect->source_count;
    agent->sent++;
    agent->dissented |= record->dissents;
    add_usage(&agent->usage, &signal->usage);
    add_usage(&introspect->usage, &signal->usage);

    bool inferred = signal->flags & ST_SIGNAL_TARGETS_INFERRED;
    introspect->inferred_signals += inferred;
    for (uint64_t i = 0; i < signal->target_count; i++)
        add_link(introspect, record, sti_find(&introspect->agents, sti_hash(signal->targets[i])),
                 inferred);
}

bool st_introspect_record(st_introspect *introspect, const st_signal *signal)
{
    st_signal whole = {0};
    memcpy(&whole, signal, signal->struct_size < sizeof whole ? signal->struct_size : sizeof whole);
    uint32_t source = intern(introspect, &introspect->agents, whole.source);
    uint32_t type = intern(introspect, &introspect->types, whole.type);
    if (source == NOWHERE || type == NOWHERE || !sti_reserve(&introspect->records, 1) ||
        !sti_reserve(&introspect->links, whole.target_count))
        return false;
    for (uint64_t i = 0; i < whole.target_count; i++)
        if (intern(introspect, &introspect->agents, whole.targets[i]) == NOWHERE)
            return false;
    forget_results(introspect);
    commit(introspect, &whole, source, type);
    return true;
}

uint64_t st_introspect_record_batch(st_introspect *introspect, const st_signal *const *signals,
                                    uint64_t count)
{
    uint64_t done = 0;
    while (done < count && st_introspect_record(introspect, signals[done]))
        done++;
    return done;
}

bool st_introspect_add_usage(st_introspect *introspect, const char *agent, const st_usage *usage)
{
    uint32_t index = intern(introspect, &introspect->agents, agent);
    if (agent && index == NOWHERE)
        return false;
    forget_results(introspect);
    if (agent)
        add_usage(&((struct agent *)table_at(&introspect->agents, index))->usage, usage);
    add_usage(&introspect->usage, usage);
    return true;
}

uint64_t st_introspect_event_count(const st_introspect *introspect)
{
    return introspect->records.count;
}

bool st_introspect_has_id(const st_introspect *introspect, const char *id)
{
    return id && sti_find(&introspect->records, sti_hash(id)) != NOWHERE;
}

static uint64_t bytes_of(const struct table *table)
{
    return table->count * table->item_size + 2 * sizeof(uint32_t) * table->capacity;
}

uint64_t st_introspect_bytes(const st_introspect *introspect)
{
    return introspect->name_bytes + bytes_of(&introspect->agents) + bytes_of(&introspect->types) +
           bytes_of(&introspect->links) + bytes_of(&introspect->records);
}
