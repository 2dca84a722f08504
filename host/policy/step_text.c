#include "policy/step_text.h"

#include "base/clock.h"
#include "policy/references.h"

enum { NOTABLE_WAIT_US = 200 * US_PER_MS };

static const char *mutation_text(struct arena *arena, const struct misbehaviour *misbehaviour)
{
    static const char *const words[FIELD_VARIANTS] = {"left out",
                                                      "set to null",
                                                      "empty",
                                                      "of another type",
                                                      "negative",
                                                      "huge",
                                                      "a fraction",
                                                      "set to 0",
                                                      "wrapped in a list",
                                                      "set to \"__proto__\"",
                                                      "set to an unknown id",
                                                      "set to a peer's id",
                                                      "set to broken syntax",
                                                      "all zeros"};
    bool is_whole = strcmp(misbehaviour->path, WHOLE_MESSAGE) == 0;
    return arena_printf(arena, "%s%s %s%s",
                        is_whole              ? "the whole message"
                        : *misbehaviour->path ? "field "
                                              : "a field",
                        is_whole ? "" : misbehaviour->path,
                        misbehaviour->value ? "set to " : words[misbehaviour->variant],
                        misbehaviour->value ? references_describe(arena, misbehaviour->value) : "");
}

static void add_misbehaviour(struct buffer *out, struct arena *arena, const struct repro_step *step)
{
    const struct misbehaviour *misbehaviour = &step->misbehaviour;
    const char *also = step->action || step->send ? ", and " : "";
    if (misbehaviour->kind == MUTATE && step_is_in_login(step))
        buffer_printf(out, "joins, with %s in message %u of its login",
                      mutation_text(arena, misbehaviour), misbehaviour->login_message + 1U);
    else if (misbehaviour->kind == MUTATE)
        buffer_printf(out, ", but with %s", mutation_text(arena, misbehaviour));
    else if (step_is_in_login(step))
        buffer_printf(out, "%s message %u of its login",
                      step->leaves ? " without waiting for the answer to" : ", before",
                      misbehaviour->login_message + 1U);
    else if (misbehaviour->kind == DROP && misbehaviour->variant == DROP_AND_STAY_AWAY)
        buffer_printf(out, "%sdrops its connection", also);
    else if (misbehaviour->kind == RECONNECT && misbehaviour->variant == RECONNECT_OVERLAPPING)
        buffer_printf(out, "%sconnects again while its old socket is open", also);
    else if (misbehaviour->kind == SLOW_READER)
        buffer_printf(out, "%sstops reading", also);
    else if (misbehaviour->kind == OUT_OF_TURN && step->action)
        buffer_add_text(out,
                        step->control == CONTROL_BEHAVES ? "" : ", even if it is not on offer");
    else if (misbehaviour->kind)
        buffer_printf(out, "%smisbehaves: %s", also, misbehaviour_describe(arena, misbehaviour));
}

const char *step_text(struct arena *arena, const struct repro_step *step, bool is_first)
{
    struct buffer out = {0};
    if (step->tries)
        buffer_printf(&out, "every player tries each of %s",
                      references_describe(arena, step->tries));
    else
        buffer_printf(&out, "agent-%u %s", step->agent,
                      step_only_joins(step)                 ? "joins"
                      : is_first && !step_is_in_login(step) ? "joins and "
                                                            : "");
    if (step->leaves)
        buffer_add_text(&out, "leaves");
    if (step->action || step->send)
        buffer_printf(&out, step->send ? "sends %s" : "does %s",
                      step->send ? references_describe(arena, step->send) : step->action->name);
    for (uint64_t i = 0; step->action && i < value_size(step->params); i++)
        buffer_printf(&out, "%s %s %s", i ? "," : " with", value_key_at(step->params, i),
                      references_describe(arena, value_at(step->params, i)));
    if (step->every_us)
        buffer_printf(&out, ", every %s", time_text(step->every_us).text);
    add_misbehaviour(&out, arena, step);
    return arena_take(arena, &out);
}

const char *step_text_in(struct arena *arena, const struct repro *repro, size_t index)
{
    const struct repro_step *step = &repro->steps[index], *first = repro->steps;
    int64_t gap_us = index ? step->at_us - step[-1].at_us : 1;
    while (first->agent != step->agent)
        first++;
    return arena_printf(arena, "%s%s%s",
                        gap_us >= NOTABLE_WAIT_US
                            ? arena_printf(arena, "after %s, ", time_text(gap_us).text)
                        : !gap_us && repro->settle_us ? "in the same instant, "
                                                      : "",
                        step_text(arena, step, first == step),
                        step_only_joins(step) && first != step ? " again" : "");
}
