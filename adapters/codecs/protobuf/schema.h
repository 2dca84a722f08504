/* The message types of a descriptor set, which is what protoc makes of .proto files. */
#pragma once

#include "wire.h"

/* Numbered as in descriptor.proto. */
enum field_kind {
    KIND_DOUBLE = 1,
    KIND_FLOAT,
    KIND_INT64,
    KIND_UINT64,
    KIND_INT32,
    KIND_FIXED64,
    KIND_FIXED32,
    KIND_BOOL,
    KIND_STRING,
    KIND_GROUP,
    KIND_MESSAGE,
    KIND_BYTES,
    KIND_UINT32,
    KIND_ENUM,
    KIND_SFIXED32,
    KIND_SFIXED64,
    KIND_SINT32,
    KIND_SINT64,
    KINDS
};

enum { DEEPEST_MESSAGE = 64 };

struct kind {
    const char *name;
    uint8_t wire_type;
    uint8_t bits; /* of an integer or an enum; otherwise 0 */
    bool is_signed;
};
extern const struct kind kinds[KINDS];

/* A field of a message, or one value of an enum. */
struct field {
    const char *name;
    int32_t number;
    uint32_t kind;
    int64_t oneof; /* its index, or -1 */
    bool is_repeated, is_packed;
    bool has_default; /* when it is absent, it counts as zero or empty */
    const char *type_name;
    const struct type *type; /* of a message or an enum */
};

struct type {
    const char *name; /* in full, as "game.Move" */
    bool is_enum, is_map_entry;
    struct field *fields;
    size_t field_count;
};

struct schema {
    struct type *types;
    size_t type_count;
    const struct type *sends, *receives; /* NULL if it was opened only to recognize traffic */
    struct block *blocks;
};

/* Returns NULL, and writes the error, if it cannot. */
struct schema *schema_open(st_schema *source);
void schema_free(struct schema *schema);
const struct field *field_named(const struct type *type, const char *name);
const struct field *field_numbered(const struct type *type, int64_t number);

static inline bool is_map(const struct field *field)
{
    return field->kind == KIND_MESSAGE && field->type->is_map_entry;
}
