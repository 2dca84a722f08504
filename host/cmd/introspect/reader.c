#include "cmd/introspect/reader.h"

#include "base/hash.h"

#include <ctype.h>

const char *first_text(const st_value *object, const char *keys)
{
    ST_EACH (key, keys) {
        const char *text = value_text(value_get(object, key));
        if (text && *text)
            return text;
    }
    return NULL;
}

const st_value *first_array(const st_value *object, const char *keys)
{
    ST_EACH (key, keys)
        if (value_type(value_get(object, key)) == ST_ARRAY)
            return value_get(object, key);
    return NULL;
}

bool check_agent_name(const char *name, struct error *error)
{
    return !name || strlen(name) <= SIGNAL_NAME_LIMIT ||
           fail(error, "an agent's name is longer than the limit of %d bytes", SIGNAL_NAME_LIMIT);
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
