#include "policy/library.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "policy/repro.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { NAME_BYTES = 40, FILE_LIMIT = 64 << 20 };

bool library_open(struct library *library, bool creates, struct error *error)
{
    library->lock = -1;
    if (creates && !folder_create(library->folder, error))
        return false;
    library->lock = open(library->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (library->lock >= 0)
        flock(library->lock, LOCK_EX);
    ST_EACH (name, folder_list(&library->arena, library->folder, ".json")) {
        const char *path = path_join(&library->arena, library->folder, name);
        const st_value *json = json_read_file(&library->arena, path, FILE_LIMIT, error);
        if (!json)
            return false;
        APPEND(library->entries, library->count) = (struct library_entry){path, json, false};
    }
    return true;
}

void library_close(struct library *library)
{
    if (library->lock >= 0)
        close(library->lock);
    free(library->entries);
    arena_free(&library->arena);
}

const st_value *library_found(struct arena *arena, const st_value *json)
{
    st_member only = {value_text(value_get(json, "fingerprint")),
                      value_at_path(json, "finding.rule")};
    return is_a_repro(json)                                    ? value_of_members(arena, &only, 1)
           : value_type(value_get(json, "found")) == ST_OBJECT ? value_get(json, "found")
                                                               : NULL;
}

static void write_behaviour(struct json_writer *writer, const st_value *tree)
{
    for (uint64_t i = 0; i < tree->size; i++)
        if (!st_list_has("format\0origin\0found\0", value_key_at(tree, i)))
            json_value(writer, value_key_at(tree, i), value_at(tree, i));
}

static uint64_t behaviour_hash(const st_value *tree)
{
    struct buffer text = {0};
    if (tree->type == ST_OBJECT)
        write_behaviour(&(struct json_writer){.out = &text}, tree);
    uint64_t hash = hash_bytes(0, buffer_text(&text), text.size);
    buffer_free(&text);
    return hash;
}

static struct library_entry *entry_for(struct library *library, const char *name,
                                       const st_value *tree)
{
    uint64_t hash = behaviour_hash(tree);
    for (struct library_entry *entry = library->entries; entry < library->entries + library->count;
         entry++)
        if (value_get(entry->json, "origin") && behaviour_hash(entry->json) == hash)
            return entry;
    char *stem = arena_copy(&library->arena, name, strnlen(name, NAME_BYTES));
    for (char *at = stem; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? tolower((unsigned char)*at) : '_');
    struct library_entry *entry = &APPEND(library->entries, library->count);
    entry->path = path_join(&library->arena, library->folder,
                            arena_printf(&library->arena, "%s-%08x.json", stem, (unsigned)hash));
    return entry;
}

const char *library_save(struct library *library, const char *name, const st_value *tree,
                         const char *origin, const char *fingerprint, const char *rule,
                         struct error *error)
{
    struct library_entry *entry = entry_for(library, name, tree);
    const st_value *found = library_found(&library->arena, entry->json);
    struct buffer text = {0};
    struct json_writer writer = {.out = &text, .indented_depth = 2};
    json_begin_object(&writer, NULL);
    json_int(&writer, "format", TREE_FORMAT);
    json_text(&writer, "origin", origin);
    json_begin_object(&writer, "found");
    for (uint64_t i = 0; i < value_size(found); i++)
        json_value(&writer, value_key_at(found, i), value_at(found, i));
    if (fingerprint && !value_get(found, fingerprint))
        json_text(&writer, fingerprint, rule);
    json_end_object(&writer);
    write_behaviour(&writer, tree);
    json_end_object(&writer);
    buffer_add_char(&text, '\n');
    entry->json = json_parse(&library->arena, text.data, text.size, NULL);
    bool ok = file_replace(entry->path, text.data, text.size, error);
    buffer_free(&text);
    return ok ? entry->path : NULL;
}
