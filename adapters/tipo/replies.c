/* Matches replies to actions. Replies carry no id, and one type may answer several actions. */
#include "tipo.h"

#include <stdlib.h>

enum { MOST_PENDING = 4096 };

static void forget(struct pending *pending, uint32_t index)
{
    memmove(pending->actions + index, pending->actions + index + 1, --pending->count - index);
    pending->overtaken = index < pending->overtaken ? pending->overtaken - 1 : index;
}

void replies_expect(st_ctx *ctx, const st_action *action)
{
    struct pending *pending = &((struct player *)ctx->agent)->pending;
    if (pending->count == MOST_PENDING)
        forget(pending, 0);
    if (pending->count == pending->capacity) {
        uint8_t *grown = realloc(pending->actions, 2 * pending->capacity + 8);
        if (!grown) {
            st_give_up(ctx, "out of memory");
            return;
        }
        pending->actions = grown;
        pending->capacity = 2 * pending->capacity + 8;
    }
    pending->actions[pending->count++] = (uint8_t)(action - tipo_actions);
}

bool replies_settle(st_ctx *ctx, const char *names)
{
    struct pending *pending = &((struct player *)ctx->agent)->pending;
    for (uint32_t i = 0; i < pending->count; i++) {
        uint32_t index = (pending->overtaken + i) % pending->count;
        const char *name = tipo_actions[pending->actions[index]].name;
        if (!names || st_list_has(names, name)) {
            forget(pending, index);
            st_answers(ctx, name);
            return true;
        }
    }
    return false;
}
