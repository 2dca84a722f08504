/* Finds what is done or said again with no progress. Progress is a tool call that does or gets
 * something new. */
#include "turns.h"

enum { TIMES = 3, SHORT_TEXT = 16, LOOKED_BACK = 32, PROBES = 8, ARGUMENTS_QUOTED = 50 };

static void spend(struct turns *turns, const st_usage *usage)
{
    turns->tokens +=
        usage->tokens != 0 ? usage->tokens : usage->input_tokens + usage->output_tokens;
}

static struct known_call *place_of(struct turns *turns, uint64_t key)
{
    struct known_call *known = NULL;
    for (uint64_t i = 0; i < PROBES && (!known || (known->key && known->key != key)); i++)
        known = &turns->calls[(key + i) % SLOTS];
    return known;
}

void watch_call(st_ctx *ctx, const st_call *call)
{
    struct turns *turns = ctx->swarm;
    spend(turns, &call->usage);
    if (call->kind != ST_CALL_TOOL)
        return;
    const char *arguments = call->arguments ? call->arguments : "";
    struct turn *turn =
        turn_add(turns, call->agent,
                 st_format(ctx, "%.40s(%.*s%s) → %.100s", call->name, ARGUMENTS_QUOTED, arguments,
                           strlen(arguments) > ARGUMENTS_QUOTED ? "…" : "",
                           call->result ? call->result : ""),
                 call->place);
    /* A handoff is judged as a signal, and gets the same answer each time. */
    if (strncmp(call->name, "transfer_", strlen("transfer_")) == 0 && strstr(call->name, "_to_") &&
        strlen(arguments) <= strlen("{}"))
        return;
    turns->tool_calls++;
    uint64_t key = hash_of(hash_of(hash_of(turn->agent, call->name), arguments),
                           call->result ? call->result : "");
    struct known_call *known = place_of(turns, key);
    if (known->key != key || !call->arguments || !call->result) {
        *known = (struct known_call){key, {turn->number}, turn->tokens, NULL};
        turns->progress++;
    } else if (!known->turns[1]) {
        known->turns[1] = turn->number;
    } else if (!known->loop && (known->loop = loop_new(turns, LOOP_OF_CALLS, turn))) {
        known->loop->times = TIMES - 1;
        known->loop->first = known->turns[0];
        known->loop->tokens_at_first = known->tokens_at_first;
        copy_cut(known->loop->other, NAME_BYTES, call->name);
        loop_add(known->loop, turn_at(turns, known->turns[0]));
        loop_add(known->loop, turn_at(turns, known->turns[1]));
    }
    if (known->loop) {
        known->loop->times++;
        loop_add(known->loop, turn);
    }
}

static void watch_handoff(struct turns *turns, const st_signal *signal, struct turn *turn)
{
    struct handoff *earlier = turns->handoffs;
    uint64_t key = hash_of(turn->agent, signal->target_count ? signal->targets[0] : "");
    if (turns->handoffs_progress != turns->progress ||
        (signal->reply_to && turn->parent != earlier->turn))
        memset(turns->handoffs, 0, sizeof turns->handoffs);
    struct turn *before = turn_at(turns, earlier->turn);
    turn->parent = earlier->turn ? earlier->turn : turn->parent;
    turn->text = key;
    size_t back = 1;
    while (back < TURNS_QUOTED && earlier[back].key != key)
        back++;
    struct turn *first =
        back < TURNS_QUOTED && earlier->key != key ? turn_at(turns, earlier[back].turn) : NULL;
    struct loop *loop = first && before ? before->loop : NULL;
    if (loop)
        loop_add(loop, turn);
    else if (first && (loop = loop_new(turns, LOOP_OF_HANDOFFS, first)))
        loop_add_chain(turns, loop, first->number, turn);
    if (loop)
        loop->times = loop->times ? loop->times + 1 : loop->count;
    memmove(earlier + 1, earlier, (TURNS_QUOTED - 1) * sizeof *earlier);
    *earlier = (struct handoff){key, turn->number};
    turns->handoffs_progress = turns->progress;
}

/* A short text, such as "yes", may rightly answer several different questions. */
static void judge_repeat(struct turns *turns, struct turn *turn, const struct turn *other,
                         bool is_short)
{
    bool others_repeat = other && other->times > 1;
    struct turn *first = turn_at(turns, turn->first);
    if (turn->times < (is_short && !others_repeat ? TIMES + 1U : TIMES) ||
        turn->repeats_in_a_row + 1 < TIMES || !first)
        return;
    bool is_blank = !*turn->quote && other && !*other->quote;
    struct loop *loop = loop_new(turns,
                                 is_blank        ? LOOP_OF_BLANKS
                                 : others_repeat ? LOOP_OF_ALL
                                                 : LOOP_OF_ONE_SIDE,
                                 first);
    if (loop)
        loop_add_chain(turns, loop, first->number, turn);
}

static void watch_words(struct turns *turns, struct turn *turn, const char *content)
{
    const struct turn *own = NULL, *same = NULL, *other = NULL,
                      *earlier = turn_at(turns, turn->parent);
    for (int left = LOOKED_BACK; left && earlier && earlier->progress == turn->progress && !same;
         left--) {
        bool is_own = earlier->agent == turn->agent;
        own = !own && is_own && earlier->text ? earlier : own;
        other = !other && !is_own && earlier->text ? earlier : other;
        same = is_own && earlier->text == turn->text ? earlier : NULL;
        earlier = turn_at(turns, earlier->parent);
    }
    if (!same || !own)
        return;
    turn->first = same->first;
    turn->times = same->times + 1;
    turn->repeats_in_a_row = own->repeats_in_a_row + 1;
    struct loop *loop = own->loop && own->loop->kind != LOOP_OF_HANDOFFS ? own->loop : NULL;
    if (loop)
        loop_add(loop, turn);
    else
        judge_repeat(turns, turn, other, strlen(content) < SHORT_TEXT);
    if (turn->loop && turn->loop->times < turn->times)
        turn->loop->times = turn->times;
}

void watch_signal(st_ctx *ctx, const st_signal *signal)
{
    struct turns *turns = ctx->swarm;
    const char *words =
        signal->content ? signal->content + strspn(signal->content, " \t\r\n") : NULL;
    bool is_handoff = strcmp(signal->type, "handoff") == 0;
    spend(turns, &signal->usage);
    const char *quote = is_handoff && signal->target_count
                            ? st_format(ctx, "hands over to %.64s", signal->targets[0])
                        : words ? words
                                : signal->type;
    struct turn *turn = turn_add(turns, signal->source, quote, signal->place);
    uint64_t answered = signal->reply_to ? hash_of(0, signal->reply_to) : 0;
    const struct turn *parent = answered ? turn_at(turns, turns->by_id[answered % SLOTS]) : NULL;
    turn->parent = parent && parent->id == answered ? parent->number : 0;
    turn->is_inferred = signal->flags & ST_SIGNAL_REPLY_INFERRED;
    if (signal->id)
        turns->by_id[(turn->id = hash_of(0, signal->id)) % SLOTS] = turn->number;
    turns->of_signal[turns->signals++ % TURNS_KEPT] = turn->number;
    bool is_note =
        signal->flags & ST_SIGNAL_OWN_WORK && (!words || strcmp(signal->type, "note") == 0);
    turns->worded += is_handoff;
    if (is_handoff)
        watch_handoff(turns, signal, turn);
    else if (!is_note)
        turns->handoffs_progress = UINT64_MAX;
    if (is_handoff || is_note || !words || strcmp(signal->type, "vote") == 0)
        return;
    turns->worded += turn->parent != 0;
    turn->text = hash_of(0, words);
    watch_words(turns, turn, words);
}
