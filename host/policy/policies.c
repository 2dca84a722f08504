#include "policy/policies.h"

#include "base/memory.h"

extern const struct policy chaos_policy, trees_policy, steps_policy, paced_policy;
static const struct policy *const table[] = {&chaos_policy, &trees_policy, &steps_policy,
                                             &paced_policy};
_Static_assert(COUNT_OF(table) <= MOST_POLICIES, "raise MOST_POLICIES");

#define EACH_POLICY_WITH(hook)                                                                     \
    for (size_t i = 0; i < COUNT_OF(table); i++)                                                   \
        if (policies->states[i] && table[i]->hook)

void policies_create(struct policies *policies)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        policies->states[i] = table[i]->create(policies);
}

void policies_opened(struct policies *policies, struct agent *agent)
{
    EACH_POLICY_WITH(opened) table[i]->opened(policies->states[i], agent);
}

void policies_held(struct policies *policies, struct agent *agent)
{
    EACH_POLICY_WITH(held) table[i]->held(policies->states[i], agent);
}

void policies_playing(struct policies *policies, struct agent *agent)
{
    EACH_POLICY_WITH(playing) table[i]->playing(policies->states[i], agent);
}

void policies_tick(struct policies *policies, struct agent *agent)
{
    bool is_used = false;
    EACH_POLICY_WITH(tick) is_used = is_used || table[i]->tick(policies->states[i], agent);
}

void policies_beat(struct policies *policies)
{
    EACH_POLICY_WITH(beat) table[i]->beat(policies->states[i]);
}

void policies_end(struct policies *policies)
{
    EACH_POLICY_WITH(end) table[i]->end(policies->states[i]);
}

void policies_free(struct policies *policies)
{
    EACH_POLICY_WITH(free) table[i]->free(policies->states[i]);
}
