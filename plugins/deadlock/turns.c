#include "turns.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_CHAIN = 256, OTHERS_NAMED = 3, MOST_MEMBERS = 12 };

/* FNV-1a. Never 0. */
uint64_t hash_of(uint64_t seed, const char *text)
{
    uint64_t hash = (seed ^ 0xCBF29CE484222325) * 0x100000001B3;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3;
    return (hash ^ hash >> 32) | 1ULL << 63;
}

void copy_cut(char *to, size_t room, const char *text)
{
    size_t size = 0;
    for (; size + 1 < room && text[size]; size++)
        to[size] = (char)(text[size] == '\n' ? ' ' : text[size]);
    while (size && (text[size] & 0xC0) == 0x80)
        size--;
    to[size] = '\0';
}

struct turn *turn_add(struct turns *turns, const char *agent, const char *quote, st_place place)
{
    struct turn *turn = &turns->kept[++turns->count % TURNS_KEPT];
    memset(turn, 0, offsetof(struct turn, place));
    turn->number = turn->first = turns->count;
    turn->agent = hash_of(0, agent);
    turn->progress = turns->progress;
    turn->tokens = turns->tokens;
    turn->times = 1;
    turn->place = place;
    copy_cut(turn->name, sizeof turn->name, agent);
    copy_cut(turn->quote, sizeof turn->quote, quote);
    return turn;
}

struct turn *turn_at(struct turns *turns, uint64_t number)
{
    struct turn *turn = &turns->kept[number % TURNS_KEPT];
    return number && turn->number == number ? turn : NULL;
}

struct loop *loop_new(struct turns *turns, enum loop_kind kind, const struct turn *first)
{
    if (turns->loop_count == MOST_LOOPS)
        return NULL;
    struct loop *loop = &turns->loops[turns->loop_count++];
    *loop = (struct loop){kind, .first = first->number, .tokens_at_first = first->tokens};
    memcpy(loop->name, first->name, sizeof loop->name);
    return loop;
}

void loop_add(struct loop *loop, struct turn *turn)
{
    if (!turn)
        return;
    if (loop->count < TURNS_QUOTED)
        loop->quoted[loop->count] = *turn;
    if (loop->count < TURNS_MARKED)
        loop->marked[loop->count++] = turn->number;
    loop->is_inferred |= turn->is_inferred;
    loop->last = turn->number;
    loop->tokens_at_last = turn->tokens;
    /* A cycle's laps are only gathered for its report. */
    turn->loop = loop->kind == LOOP_OF_DISSENT ? turn->loop : loop;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void loop_add_chain(struct turns *turns, struct loop *loop, uint64_t first, struct turn *last)
{
    struct turn *chain[LONGEST_CHAIN];
    const char *names[LONGEST_CHAIN];
    size_t count = 0, size = 0, named = 0;
    for (struct turn *turn = last; turn && turn->number >= first && count < LONGEST_CHAIN;
         turn = turn_at(turns, turn->parent)) {
        names[count] = turn->name;
        chain[count++] = turn;
    }
    for (size_t i = count; i--;)
        if (chain[i]->text || loop->kind == LOOP_OF_DISSENT)
            loop_add(loop, chain[i]);
    /* Sorted names give a loop the same fingerprint, whoever starts it. */
    qsort((void *)names, count, sizeof *names, by_text);
    if (count && loop->kind != LOOP_OF_ONE_SIDE)
        snprintf(loop->name, sizeof loop->name, "%s", names[0]);
    for (size_t i = 0; i < count && named < OTHERS_NAMED && size < sizeof loop->other; i++)
        if (strcmp(names[i], loop->name) != 0 && (!i || strcmp(names[i], names[i - 1]) != 0))
            size += (size_t)snprintf(loop->other + size, sizeof loop->other - size, "%s%s",
                                     named++ ? ", " : "", names[i]);
}

static const st_value *quoted(st_ctx *ctx, const struct turn *turn)
{
    const st_place *place = &turn->place;
    const char *item =
        place->item ? st_format(ctx, ", item %llu", (unsigned long long)place->item) : "";
    return ST_FIELDS(ctx, {"agent", st_text(ctx, turn->name)}, {"text", st_text(ctx, turn->quote)},
                     {"place", place->file
                                   ? st_text(ctx, st_format(ctx, "%s:%llu%s", place->file,
                                                            (unsigned long long)place->line, item))
                                   : NULL});
}

const st_value *loop_evidence(st_ctx *ctx, const struct loop *loop, const st_member *more,
                              size_t count)
{
    const st_value *quotes[TURNS_QUOTED], *numbers[TURNS_MARKED];
    st_member members[MOST_MEMBERS];
    uint32_t shown = loop->count < TURNS_QUOTED ? loop->count : TURNS_QUOTED;
    for (uint32_t i = 0; i < shown; i++)
        quotes[i] = quoted(ctx, &loop->quoted[i]);
    for (uint32_t i = 0; i < loop->count; i++)
        numbers[i] = st_int(ctx, (int64_t)loop->marked[i]);
    memcpy(members, more, count * sizeof *more);
    members[count++] =
        (st_member){"tokens", st_number(ctx, loop->tokens_at_last - loop->tokens_at_first)};
    members[count++] = (st_member){"turns", st_array(ctx, quotes, shown)};
    members[count++] = (st_member){"turnNumbers", st_array(ctx, numbers, loop->count)};
    return st_object(ctx, members, count);
}

const char *loop_cost(st_ctx *ctx, const struct loop *loop)
{
    double tokens = loop->tokens_at_last - loop->tokens_at_first;
    return tokens > 0
               ? st_format(ctx, " From the first time to the last, %.0f tokens were spent.", tokens)
               : "";
}
