#include "cmd/introspect/other_files.h"

#include "base/memory.h"
#include "base/text.h"

enum { KEYS_NAMED = 6 };

static const char *kind_of_json(struct arena *arena, const st_value *value)
{
    if (value_at_path(value, "log.entries"))
        return "a HAR recording, which is for swarmtest init";
    if (value_get(value, "verdict") && value_get(value, "groups"))
        return "a swarmtest report, which is for swarmtest compare";
    if (value_type(value) != ST_OBJECT || !value->size)
        return "JSON that holds no records";
    struct buffer keys = {0};
    for (uint64_t i = 0; i < value->size && i < KEYS_NAMED; i++)
        buffer_printf(&keys, "%s\"%.30s\"", i ? ", " : "", value_key_at(value, i));
    return arena_printf(arena,
                        "JSON with the keys %s (if these are signals, map them under [signals])",
                        arena_take(arena, &keys));
}

const char *other_file_kind(struct arena *arena, const char *text, size_t size,
                            const st_value *value)
{
    static const char *const starts[][2] = {{"\x1F\x8B", "compressed with gzip"},
                                            {"\x28\xB5\x2F\xFD", "compressed with zstd"},
                                            {"PK\3\4", "a zip archive"},
                                            {"SQLite format", "an SQLite database"},
                                            {"%PDF", "a PDF"},
                                            {"<", "HTML or XML"},
                                            {"version https://git-lfs", "a Git LFS pointer"}};
    if (value)
        return kind_of_json(arena, value);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(text, starts[i][0]))
            return starts[i][1];
    size_t commas = 0, spaces = 0, controls = 0;
    for (size_t i = 0; i < size; i++) {
        commas += text[i] == ',' || text[i] == '\t' || text[i] == ';';
        spaces += text[i] == ' ';
        controls += (unsigned char)text[i] < '\t';
    }
    return *text == '{'      ? NULL
           : controls        ? "binary"
           : commas > spaces ? "a table, such as CSV"
                             : "plain text";
}
