/* The options that depend on others. */
#include "app/inputs.h"
#include "base/clock.h"
#include "base/hash.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

enum { USUAL_STAGGER_US = 200 * US_PER_MS, AGENTS_PER_THREAD = 2000, RANDOM_SEEDS = 1000000000 };

bool load_chaos(const struct workspace *workspace, uint32_t *chaos, struct error *error)
{
    *chaos = 0;
    ST_EACH (name, workspace->run.chaos) {
        uint8_t kind = BEHAVES;
        if (strcmp(name, "all") == 0)
            *chaos = (1U << MISBEHAVIOURS) - 1;
        else if (strcmp(name, "none") != 0 && !misbehaviour_kind_named(name, &kind, error))
            return fail_in(error, "%s",
                           settings_find(&workspace->settings, "run", "chaos")->origin);
        *chaos = (*chaos | 1U << kind) & ~(1U << BEHAVES);
    }
    return true;
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static bool settle_groups(struct workspace *workspace, struct error *error)
{
    struct run_options *run = &workspace->run;
    const struct setting *agents = settings_find(&workspace->settings, "run", "agents");
    if (!run->group_size)
        run->group_size =
            workspace->adapter->is.group_size ? (int64_t)workspace->adapter->is.group_size : 1;
    int64_t rounded = (run->agents + run->group_size - 1) / run->group_size * run->group_size;
    if (agents && rounded != run->agents && !(run->stages && *run->stages))
        return fail(
            error,
            "%s: the game is played in groups of %lld, so use a multiple of that, such as %lld",
            agents->origin, (long long)run->group_size, (long long)rounded);
    run->agents = rounded;
    return true;
}

/* Stages displace the INI file's agents and duration, and flags for those displace its stages. */
static bool settle_shape(struct workspace *workspace, struct shape *shape, struct error *error)
{
    struct run_options *run = &workspace->run;
    const struct setting *stages = settings_find(&workspace->settings, "run", "stages");
    *shape = (struct shape){.churn = run->churn};
    ST_EACH (key, stages && *run->stages ? "agents\0duration\0" : "") {
        const struct setting *rival = settings_find(&workspace->settings, "run", key);
        if (rival && !rival->folder == !stages->folder)
            return fail(error, "%s: stages set the agents and the duration, so leave out %s",
                        stages->origin, rival->origin);
        run->stages = rival && !rival->folder ? "" : run->stages;
    }
    if (!stages || !*run->stages)
        return true;
    if (!shape_read_stages(shape, &workspace->settings.arena, run->stages, error))
        return fail_in(error, "%s", stages->origin);
    run->agents = run->duration_us = 0;
    for (size_t i = 0; i < shape->stage_count; i++) {
        run->agents = shape->stages[i].agents > run->agents ? shape->stages[i].agents : run->agents;
        run->duration_us += shape->stages[i].length_us;
    }
    return true;
}

void settle_seed(struct workspace *workspace)
{
    struct random random = random_stream((uint64_t)clock_steady_us(), (uint64_t)getpid());
    if (!settings_find(&workspace->settings, "run", "seed"))
        workspace->run.seed = (int64_t)random_below(&random, RANDOM_SEEDS);
}

bool settle_defaults(struct workspace *workspace, struct shape *shape, struct error *error)
{
    struct run_options *run = &workspace->run;
    if (workspace->adapter->is.game_flags & ST_GAME_SIGNAL_FEED &&
        !settings_find(&workspace->settings, "run", "agents"))
        run->agents = 1;
    if (!settle_shape(workspace, shape, error) || !settle_groups(workspace, error))
        return false;
    if (!settings_find(&workspace->settings, "run", "stagger"))
        run->stagger_us =
            least(USUAL_STAGGER_US, run->duration_us / 4 / (run->agents ? run->agents : 1));
    settle_seed(workspace);
    if (!run->threads) {
        cpu_set_t cores;
        int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
        run->threads = least(count, (run->agents + AGENTS_PER_THREAD - 1) / AGENTS_PER_THREAD);
    }
    run->threads = least(run->threads, run->agents / run->group_size);
    return run->trace_agent < run->agents ||
           fail(error, "--trace-agent: there are only %lld agents", (long long)run->agents);
}
