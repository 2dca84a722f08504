#include "cmd/introspect/conversation.h"

#include "base/hash.h"

#include <inttypes.h>

enum { MOST_HELD = 1024 };

static void pass_on(struct conversation *conversation, const struct entry *entry)
{
    if (entry->kind == ENTRY_SIGNAL)
        record_signal(conversation->calls.record, entry->is);
    else if (entry->kind == ENTRY_USAGE)
        record_usage(conversation->calls.record, entry->is, !(entry->flags & ENTRY_GOES_ON));
    else
        tool_calls_add(&conversation->calls, entry);
}

/* A note, or what an agent says beside a tool call, is part of its own work. */
static bool is_own_work(const struct conversation *conversation)
{
    const struct entry *message = conversation->held;
    for (size_t i = 1; i < conversation->held_count; i++)
        if (message[i].kind == ENTRY_TOOL_CALL &&
            strcmp(message[i].is.source, message->is.source) == 0)
            return true;
    return message->flags & ENTRY_IS_NOTE;
}

static const char *receiver_of(const struct entry *message, bool is_own_work,
                               const char *next_speaker)
{
    if (message->flags & ENTRY_IS_NOTE || (is_own_work && message->flags & ENTRY_ONLY_WHEN_DONE))
        return NULL;
    if (!message->receiver)
        return next_speaker && strcmp(next_speaker, message->is.source) != 0 ? next_speaker : NULL;
    /* A tool's name spells its agent in lower case, with underscores. */
    return next_speaker && folded_name_hash(message->receiver) == folded_name_hash(next_speaker)
               ? next_speaker
               : message->receiver;
}

static void release(struct conversation *conversation, const char *next_speaker)
{
    const struct entry *message = conversation->held;
    if (!conversation->held_count)
        return;
    struct arena *arena = &conversation->arena;
    bool is_own = is_own_work(conversation);
    const char *target = receiver_of(message, is_own, next_speaker);
    int64_t answered = conversation->signals++;
    if (message->flags & ENTRY_IS_DIRECT) {
        answered = map_get(&conversation->last_between,
                           hash_text(hash_text(0, target), message->is.source));
        map_put(&conversation->last_between, hash_text(hash_text(0, message->is.source), target),
                conversation->signals);
    }
    st_signal signal = message->is;
    signal.flags = ST_SIGNAL_REPLY_INFERRED |
                   (message->receiver ? 0U : ST_SIGNAL_TARGETS_INFERRED) |
                   (is_own ? ST_SIGNAL_OWN_WORK : 0U);
    signal.id = arena_printf(arena, "m%" PRId64, conversation->signals);
    signal.reply_to = answered ? arena_printf(arena, "m%" PRId64, answered) : NULL;
    signal.targets = &target;
    signal.target_count = target != NULL;
    signal.type = signal.type                      ? signal.type
                  : message->kind == ENTRY_HANDOFF ? "handoff"
                  : message->flags & ENTRY_IS_NOTE ? "note"
                                                   : "message";
    if (!(message->flags & ENTRY_GOES_ON))
        tool_calls_give_up(&conversation->calls, signal.source);
    record_signal(conversation->calls.record, signal);
    for (size_t i = 1; i < conversation->held_count; i++)
        pass_on(conversation, &message[i]);
    conversation->held = NULL;
    conversation->held_count = 0;
    arena_reset(arena);
}

/* A handoff may be logged as a tool call and then as a message, and an answer in several parts. */
static bool joins_held(struct conversation *conversation, const struct entry *entry)
{
    struct entry *held = conversation->held;
    if (!held || strcmp(held->is.source, entry->is.source) != 0 ||
        !(entry->kind == ENTRY_HANDOFF
              ? held->flags & ENTRY_MAY_RECUR
              : entry->flags & ENTRY_GOES_ON && entry->flags & ENTRY_ONLY_WHEN_DONE &&
                    !held->is.content))
        return false;
    struct entry first = *held;
    *held = entry_copy(&conversation->arena, entry);
    held->flags = first.flags & ~(uint32_t)ENTRY_MAY_RECUR;
    first.kind = ENTRY_USAGE;
    ARENA_APPEND(&conversation->arena, conversation->held, conversation->held_count) = first;
    return true;
}

void conversation_add(struct conversation *conversation, const struct entry *entry)
{
    bool speaks = entry->kind == ENTRY_MESSAGE || entry->kind == ENTRY_HANDOFF;
    if (speaks && joins_held(conversation, entry))
        return;
    if (speaks || entry->kind == ENTRY_SIGNAL || conversation->held_count >= MOST_HELD)
        release(conversation, speaks ? entry->is.source : NULL);
    if (!speaks && !conversation->held_count) {
        pass_on(conversation, entry);
        return;
    }
    struct entry copy = entry_copy(&conversation->arena, entry);
    ARENA_APPEND(&conversation->arena, conversation->held, conversation->held_count) = copy;
}

void conversation_end(struct conversation *conversation)
{
    release(conversation, NULL);
    tool_calls_give_up(&conversation->calls, NULL);
    map_free(&conversation->last_between);
    arena_free(&conversation->arena);
}
