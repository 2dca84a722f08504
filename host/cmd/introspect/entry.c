#include "cmd/introspect/entry.h"

#include "base/hash.h"
#include "base/memory.h"

#include <ctype.h>

struct entry entry_copy(struct arena *arena, const struct entry *entry)
{
    struct entry copy = *entry;
    const char **texts[] = {&copy.is.id,     &copy.is.type,    &copy.is.source, &copy.is.reply_to,
                            &copy.is.stance, &copy.is.content, &copy.is.model,  &copy.receiver,
                            &copy.tool,      &copy.call_id};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ? arena_strdup(arena, *texts[i]) : NULL;
    const char **targets = copy.is.target_count
                               ? arena_alloc(arena, copy.is.target_count * sizeof(const char *))
                               : NULL;
    for (uint64_t i = 0; i < copy.is.target_count; i++)
        targets[i] = arena_strdup(arena, entry->is.targets[i]);
    copy.is.targets = targets;
    return copy;
}

uint64_t folded_name_hash(const char *name)
{
    uint64_t hash = 0;
    for (; *name; name++) {
        int letter = *name == '-' || *name == ' ' ? '_' : tolower((unsigned char)*name);
        hash = hash_bytes(hash, &letter, sizeof letter);
    }
    return hash;
}
