/* Replaces parts of a value, to swap binary attachments with their placeholders. */
#include "socketio.h"

const st_value *swap_within(st_ctx *ctx, const st_value *value,
                            const st_value *(*swap)(st_ctx *ctx, const st_value *part, void *user),
                            void *user)
{
    uint32_t type = st_type_of(ctx, value);
    const st_value *other = type == ST_OBJECT ? swap(ctx, value, user) : NULL;
    if (type < ST_ARRAY || other)
        return other ? other : value;
    uint64_t size = st_size_of(ctx, value);
    st_member *members = st_scratch(ctx, size * sizeof *members);
    const st_value **items = st_scratch(ctx, size * sizeof(const st_value *));
    for (uint64_t i = 0; i < size; i++) {
        items[i] = swap_within(ctx, st_at(ctx, value, i), swap, user);
        members[i] = (st_member){st_key_at(ctx, value, i), items[i]};
    }
    return type == ST_ARRAY ? st_array(ctx, items, size) : st_object(ctx, members, size);
}
