#include "schema.h"

#include "schema_file.h"

#include <stdlib.h>

const struct kind kinds[KINDS] = {
    [KIND_DOUBLE] = {"double", WIRE_64, 0, true},
    [KIND_FLOAT] = {"float", WIRE_32, 0, true},
    [KIND_INT64] = {"int64", WIRE_VARINT, 64, true},
    [KIND_UINT64] = {"uint64", WIRE_VARINT, 64, false},
    [KIND_INT32] = {"int32", WIRE_VARINT, 32, true},
    [KIND_FIXED64] = {"fixed64", WIRE_64, 64, false},
    [KIND_FIXED32] = {"fixed32", WIRE_32, 32, false},
    [KIND_BOOL] = {"bool", WIRE_VARINT, 0, false},
    [KIND_STRING] = {"string", WIRE_BYTES, 0, false},
    [KIND_MESSAGE] = {"message", WIRE_BYTES, 0, false},
    [KIND_BYTES] = {"bytes", WIRE_BYTES, 0, false},
    [KIND_UINT32] = {"uint32", WIRE_VARINT, 32, false},
    [KIND_ENUM] = {"enum", WIRE_VARINT, 32, true},
    [KIND_SFIXED32] = {"sfixed32", WIRE_32, 32, true},
    [KIND_SFIXED64] = {"sfixed64", WIRE_64, 64, true},
    [KIND_SINT32] = {"sint32", WIRE_VARINT, 32, true},
    [KIND_SINT64] = {"sint64", WIRE_VARINT, 64, true},
};

/* The field numbers of descriptor.proto. */
enum { SET_FILE = 1, NAME = 1 };
enum { FILE_PACKAGE = 2, FILE_MESSAGE = 4, FILE_ENUM = 5, FILE_SYNTAX = 12 };
enum { TYPE_FIELD = 2, TYPE_MESSAGE = 3, TYPE_ENUM = 4, TYPE_OPTIONS = 7, OPTION_MAP_ENTRY = 7 };
enum { FIELD_NUMBER = 3, FIELD_LABEL, FIELD_KIND, FIELD_TYPE_NAME, FIELD_OPTIONS = 8, FIELD_ONEOF };
enum { VALUE_NUMBER = 2, LABEL_REPEATED = 3, OPTION_PACKED = 2 };

enum { MOST_TYPES = 20000, MOST_FIELDS = 5000, LONGEST_NAME = 1000, NAMES_SHOWN = 12 };

struct block {
    struct block *next;
    max_align_t bytes[];
};

struct reading {
    struct schema *schema;
    st_schema *source;
    bool is_proto3, has_failed;
};

__attribute__((format(printf, 2, 3))) static void refuse(struct reading *reading,
                                                         const char *format, ...)
{
    char why[600];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    if (!reading->has_failed)
        snprintf(reading->source->error, reading->source->error_size, "%s: %s",
                 reading->source->path, why);
    reading->has_failed = true;
}

static void *allocate(struct reading *reading, size_t size)
{
    struct block *block = calloc(1, sizeof *block + size);
    if (!block)
        abort();
    block->next = reading->schema->blocks;
    reading->schema->blocks = block;
    return block->bytes;
}

/* Moves to the next record with this number. */
static bool next(struct reading *reading, struct span *rest, uint64_t number, struct record *record)
{
    while (rest->size && !reading->has_failed) {
        if (!read_record(rest, record))
            refuse(reading, "it is no descriptor set, and its name does not end in .proto");
        else if (record->number == number)
            return true;
    }
    *record = (struct record){.bytes.data = ""};
    return false;
}

/* Its number is 0 if there is none. */
static struct record first(struct reading *reading, struct span message, uint64_t number)
{
    struct record record;
    next(reading, &message, number, &record);
    return record;
}

static const char *name_in(struct reading *reading, const char *scope, struct span message,
                           uint64_t number)
{
    struct span own = first(reading, message, number).bytes;
    size_t size = strlen(scope) + own.size + 2;
    if (size > LONGEST_NAME) {
        refuse(reading, "a name is longer than the limit of %d bytes", LONGEST_NAME);
        return "";
    }
    char *name = allocate(reading, size);
    snprintf(name, size, "%s%s%.*s", scope, *scope ? "." : "", (int)own.size, own.data);
    return name;
}

static void read_field(struct reading *reading, const struct type *owner, struct span bytes,
                       struct field *field)
{
    struct record oneof = first(reading, bytes, FIELD_ONEOF),
                  packed =
                      first(reading, first(reading, bytes, FIELD_OPTIONS).bytes, OPTION_PACKED);
    uint64_t kind = first(reading, bytes, FIELD_KIND).bits;
    *field = (struct field){
        name_in(reading, "", bytes, NAME),
        (int32_t)first(reading, bytes, owner->is_enum ? VALUE_NUMBER : FIELD_NUMBER).bits,
        kind < KINDS && !owner->is_enum ? (uint32_t)kind : 0,
        oneof.number ? (int64_t)(oneof.bits % MOST_FIELDS) : -1,
        first(reading, bytes, FIELD_LABEL).bits == LABEL_REPEATED,
        .type_name = name_in(reading, "", bytes, FIELD_TYPE_NAME)};
    field->is_packed = field->is_repeated && kinds[field->kind].wire_type != WIRE_BYTES &&
                       (packed.number ? packed.bits != 0 : reading->is_proto3);
    field->has_default =
        owner->is_map_entry || (reading->is_proto3 && !oneof.number && kind != KIND_MESSAGE);
    if (!owner->is_enum && (!kinds[field->kind].name || field->number < 1))
        refuse(reading, "%s.%s is a group or of an unknown type, which cannot be read", owner->name,
               field->name);
}

static void read_type(struct reading *reading, const char *scope, struct span bytes, bool is_enum,
                      int depth)
{
    struct schema *schema = reading->schema;
    struct record record;
    struct type type = {name_in(reading, scope, bytes, NAME), is_enum, .fields = NULL};
    type.is_map_entry =
        !is_enum &&
        first(reading, first(reading, bytes, TYPE_OPTIONS).bytes, OPTION_MAP_ENTRY).bits;
    for (struct span rest = bytes; next(reading, &rest, TYPE_FIELD, &record);)
        type.field_count++;
    if (schema->type_count == MOST_TYPES || type.field_count > MOST_FIELDS ||
        depth > DEEPEST_MESSAGE) {
        refuse(reading,
               "at %s, it passes the limit of %d types, %d fields in one, or a depth of %d",
               type.name, MOST_TYPES, MOST_FIELDS, DEEPEST_MESSAGE);
        return;
    }
    struct field *field = type.fields = allocate(reading, type.field_count * sizeof *field);
    for (struct span rest = bytes; next(reading, &rest, TYPE_FIELD, &record);)
        read_field(reading, &type, record.bytes, field++);
    schema->types[schema->type_count++] = type;
    for (struct span rest = bytes; !is_enum && next(reading, &rest, TYPE_MESSAGE, &record);)
        read_type(reading, type.name, record.bytes, false, depth + 1);
    for (struct span rest = bytes; !is_enum && next(reading, &rest, TYPE_ENUM, &record);)
        read_type(reading, type.name, record.bytes, true, depth + 1);
}

static void read_file(struct reading *reading, struct span file)
{
    struct record record;
    const char *package = name_in(reading, "", file, FILE_PACKAGE);
    reading->is_proto3 = strcmp(name_in(reading, "", file, FILE_SYNTAX), "proto3") == 0;
    for (struct span rest = file; next(reading, &rest, FILE_MESSAGE, &record);)
        read_type(reading, package, record.bytes, false, 0);
    for (struct span rest = file; next(reading, &rest, FILE_ENUM, &record);)
        read_type(reading, package, record.bytes, true, 0);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct type *)a)->name, ((const struct type *)b)->name);
}

static void link_fields(struct reading *reading, const struct type *type)
{
    const struct schema *schema = reading->schema;
    for (struct field *field = type->fields; field < type->fields + type->field_count; field++) {
        if (field->kind != KIND_MESSAGE && field->kind != KIND_ENUM)
            continue;
        struct type wanted = {.name = field->type_name + (*field->type_name == '.')};
        field->type = bsearch(&wanted, schema->types, schema->type_count, sizeof wanted, by_name);
        if (!field->type || field->type->is_enum != (field->kind == KIND_ENUM))
            refuse(reading,
                   "%s.%s has the type %s, which is missing; run protoc with --include_imports",
                   type->name, field->name, wanted.name);
        else if (is_map(field) && (!field->is_repeated || field->type->field_count != 2 ||
                                   field->type->fields[0].kind == KIND_MESSAGE ||
                                   field->type->fields[0].is_repeated))
            refuse(reading, "%s.%s is no valid map", type->name, field->name);
    }
}

/* A name may leave out its package, unless another message then has it too. */
static const struct type *message_for(struct reading *reading, const char *setting)
{
    const struct schema *schema = reading->schema;
    const char *name = st_setting(&(st_wire){.settings = reading->source->settings}, setting, "");
    const struct type *found = NULL, *other = NULL;
    char known[400] = "";
    size_t shown = 0;
    for (const struct type *type = schema->types; type < schema->types + schema->type_count;
         type++) {
        size_t extra = strlen(type->name) - strlen(name), used = strlen(known);
        if (type->is_enum || type->is_map_entry)
            continue;
        if (strcmp(type->name, name) == 0)
            return type;
        if (strlen(type->name) > strlen(name) && type->name[extra - 1] == '.' &&
            strcmp(type->name + extra, name) == 0) {
            other = found;
            found = type;
        }
        if (shown++ <= NAMES_SHOWN)
            snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "",
                     shown > NAMES_SHOWN ? "..." : type->name);
    }
    if (other)
        refuse(reading, "%s = \"%s\" may be %s or %s", setting, name, other->name, found->name);
    else if (!found && *name)
        refuse(reading, "%s = \"%.80s\" is none of its messages: %s", setting, name, known);
    else if (!found)
        refuse(reading, "%s must name one of its messages: %s", setting, known);
    return found;
}

struct schema *schema_open(st_schema *source)
{
    struct schema *schema = calloc(1, sizeof *schema);
    if (!schema)
        abort();
    struct reading reading = {schema, .source = source};
    struct record file;
    if (!source->data) {
        char *bytes = allocate(&reading, SCHEMA_LIMIT + 1);
        reading.has_failed = !schema_file_read(source, bytes);
    }
    schema->types = allocate(&reading, MOST_TYPES * sizeof *schema->types);
    for (struct span rest = {source->data, source->size}; next(&reading, &rest, SET_FILE, &file);)
        read_file(&reading, file.bytes);
    if (!schema->type_count)
        refuse(&reading, "it has no message");
    qsort(schema->types, schema->type_count, sizeof *schema->types, by_name);
    for (size_t i = 0; i < schema->type_count && !reading.has_failed; i++)
        link_fields(&reading, &schema->types[i]);
    if (source->settings && !reading.has_failed) {
        schema->sends = message_for(&reading, "sends");
        schema->receives = message_for(&reading, "receives");
    }
    if (!reading.has_failed)
        return schema;
    schema_free(schema);
    return NULL;
}

void schema_free(struct schema *schema)
{
    for (struct block *block = schema->blocks, *later = NULL; block; block = later) {
        later = block->next;
        free(block);
    }
    free(schema);
}

const struct field *field_named(const struct type *type, const char *name)
{
    for (size_t i = 0; name && i < type->field_count; i++)
        if (strcmp(type->fields[i].name, name) == 0)
            return &type->fields[i];
    return NULL;
}

const struct field *field_numbered(const struct type *type, int64_t number)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].number == number)
            return &type->fields[i];
    return NULL;
}
