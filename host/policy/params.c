#include "policy/params.h"

#include "engine/queries.h"
#include "policy/tree.h"

const st_value *draw_params(struct agent *agent, const st_action *action, const st_value *given,
                            struct random *random, bool forced)
{
    const st_param *params = action->params;
    size_t count = 0;
    while (params && params[count].name)
        count++;
    st_member *members = arena_alloc(&agent->thread->scratch, count * sizeof *members);
    for (size_t i = 0; i < count; i++) {
        const st_value *value = value_get(given, params[i].name);
        if ((!value || tree_value_is_random(value)) && (params[i].choices || params[i].one_of)) {
            const st_value *choices = agent_choices(agent, &params[i]);
            value = value_at(choices, random_below(random, value_size(choices)));
            if (!value && !forced)
                return NULL;
        }
        members[i] = (st_member){params[i].name, value};
    }
    return value_of_members(&agent->thread->scratch, members, count);
}
