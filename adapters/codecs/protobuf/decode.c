#include "messages.h"

enum { MOST_VALUES = 500000 };

struct reader {
    st_ctx *ctx;
    struct decoding result;
    uint64_t values;
};

/* The records of one field, in order. */
struct occurrence {
    struct record record;
    struct occurrence *next;
};

struct occurrences {
    struct occurrence *first, *last;
    uint64_t count;
};

static const st_value *read_message(struct reader *reader, const struct type *type,
                                    struct span bytes, int depth);

static bool refuse(struct reader *reader, const char *why)
{
    reader->result.why = reader->result.why ? reader->result.why : why;
    return false;
}

static bool count_values(struct reader *reader, uint64_t count)
{
    return (reader->values += count) <= MOST_VALUES ||
           refuse(reader, "it has more than the limit of 500,000 values");
}

static bool add(struct reader *reader, struct occurrences *list, struct record record)
{
    struct occurrence *added = st_scratch(reader->ctx, sizeof *added);
    *added = (struct occurrence){record, NULL};
    *(list->count++ ? &list->last->next : &list->first) = added;
    list->last = added;
    return count_values(reader, 1);
}

static bool add_record(struct reader *reader, const struct type *type, const struct field *field,
                       struct occurrences *lists, struct record record)
{
    struct occurrences *list = &lists[field - type->fields];
    struct record item = {.wire_type = kinds[field->kind].wire_type};
    for (size_t i = 0; field->oneof >= 0 && !list->count && i < type->field_count; i++)
        lists[i].count = type->fields[i].oneof == field->oneof ? 0 : lists[i].count;
    if (record.wire_type == item.wire_type)
        return add(reader, list, record);
    bool fits = field->is_repeated && record.wire_type == WIRE_BYTES;
    while (fits && record.bytes.size)
        fits = read_payload(&record.bytes, &item) && add(reader, list, item);
    return fits || refuse(reader, st_format(reader->ctx, "%s.%s is not encoded as the schema's %s",
                                            type->name, field->name, kinds[field->kind].name));
}

static const st_value *read_one(struct reader *reader, const struct field *field,
                                struct record record, int depth)
{
    st_ctx *ctx = reader->ctx;
    union {
        uint64_t wide;
        uint32_t narrow;
        double as_double;
        float as_float;
    } number = {record.bits};
    switch (field->kind) {
    case KIND_MESSAGE:
        return read_message(reader, field->type, record.bytes, depth + 1);
    case KIND_STRING:
    case KIND_BYTES:
        return st_text_sized(ctx, record.bytes.data, record.bytes.size);
    case KIND_BOOL:
        return st_bool(ctx, record.bits != 0);
    case KIND_DOUBLE:
        return st_number(ctx, number.as_double);
    case KIND_FLOAT:
        number.narrow = (uint32_t)record.bits;
        return st_number(ctx, number.as_float);
    case KIND_SINT32:
    case KIND_SINT64:
        return integer_value(ctx, field, (record.bits >> 1) ^ -(record.bits & 1));
    default:
        return integer_value(ctx, field, record.bits);
    }
}

static const st_value *read_repeated(struct reader *reader, const struct field *field,
                                     const struct occurrences *list, int depth)
{
    st_ctx *ctx = reader->ctx;
    const st_value **items = st_scratch(ctx, list->count * sizeof(const st_value *));
    const struct occurrence *at = list->first;
    for (uint64_t i = 0; i < list->count; i++, at = at->next)
        if (!(items[i] = read_one(reader, field, at->record, depth)))
            return NULL;
    if (!is_map(field))
        return st_array(ctx, items, list->count);
    st_member *members = st_scratch(ctx, list->count * sizeof *members);
    for (uint64_t i = 0; i < list->count; i++)
        members[i] =
            (st_member){text_of(ctx, st_at(ctx, items[i], 0)).data, st_at(ctx, items[i], 1)};
    return st_object(ctx, members, list->count);
}

/* A message that comes in several records is those records joined. */
static struct record merged(st_ctx *ctx, const struct occurrences *list)
{
    struct record whole = {.bytes.size = 0};
    for (const struct occurrence *at = list->first; at; at = at->next)
        whole.bytes.size += at->record.bytes.size;
    char *end = st_scratch(ctx, whole.bytes.size);
    whole.bytes.data = end;
    for (const struct occurrence *at = list->first; at; at = at->next)
        end = mempcpy(end, at->record.bytes.data, at->record.bytes.size);
    return whole;
}

static const st_value *read_field(struct reader *reader, const struct field *field,
                                  const struct occurrences *list, int depth)
{
    enum { BYTES_PER_VALUE = 64 };
    if (field->is_repeated)
        return read_repeated(reader, field, list, depth);
    if (!list->count)
        return field->has_default
                   ? read_one(reader, field, (struct record){.bytes.data = ""}, depth)
                   : NULL;
    if (field->kind != KIND_MESSAGE || list->count == 1)
        return read_one(reader, field, list->last->record, depth);
    struct record whole = merged(reader->ctx, list);
    return count_values(reader, whole.bytes.size / BYTES_PER_VALUE)
               ? read_one(reader, field, whole, depth)
               : NULL;
}

/* It is the member of a oneof that is set, or else the only sub-message. */
static const char *wrapped_member(const struct type *type, const struct occurrences *lists)
{
    const char *found = NULL;
    size_t messages = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        bool has_rivals = false;
        for (size_t k = 0; lists[i].count && field->oneof >= 0 && k < type->field_count; k++)
            has_rivals |= k != i && type->fields[k].oneof == field->oneof;
        if (has_rivals)
            return field->name;
        if (lists[i].count && field->kind == KIND_MESSAGE && !field->is_repeated && !messages++)
            found = field->name;
    }
    return messages == 1 ? found : NULL;
}

static const st_value *read_message(struct reader *reader, const struct type *type,
                                    struct span bytes, int depth)
{
    st_ctx *ctx = reader->ctx;
    if (depth > DEEPEST_MESSAGE)
        refuse(reader, "it is nested deeper than the limit of 64");
    if (reader->result.why || !count_values(reader, 1 + type->field_count))
        return NULL;
    size_t size = type->field_count * sizeof(struct occurrences);
    struct occurrences *lists = memset(st_scratch(ctx, size), 0, size);
    for (struct record record; bytes.size;) {
        bool is_whole = read_record(&bytes, &record);
        const struct field *field = field_numbered(type, (int64_t)record.number);
        *(field ? &reader->result.known : &reader->result.unknown) += 1;
        if (!is_whole)
            refuse(reader, st_format(ctx, "%s is cut short or damaged%s%s", type->name,
                                     field ? " at " : "", field ? field->name : ""));
        if (!is_whole || (field && !add_record(reader, type, field, lists, record)))
            return NULL;
    }
    st_member *members = st_scratch(ctx, type->field_count * sizeof *members);
    for (size_t i = 0; i < type->field_count; i++)
        members[i] = (st_member){type->fields[i].name,
                                 read_field(reader, &type->fields[i], &lists[i], depth)};
    if (!depth)
        reader->result.member = wrapped_member(type, lists);
    return reader->result.why ? NULL : st_object(ctx, members, type->field_count);
}

struct decoding message_decode(st_ctx *ctx, const struct type *type, struct span bytes)
{
    struct reader reader = {.ctx = ctx};
    const st_value *value = read_message(&reader, type, bytes, 0);
    reader.result.value = value;
    return reader.result;
}
