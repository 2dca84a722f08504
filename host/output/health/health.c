#include "output/health/health.h"

#include "base/memory.h"

#include <math.h>

static const double DOMINANT_SHARE = 0.4;

const char *health_status_name(enum health_status status)
{
    static const char *const names[] = {"unknown", "healthy", "watch", "concerning"};
    return names[status];
}

const char *groupthink_severity_name(uint32_t severity)
{
    static const char *const names[] = {"none", "mild", "severe"};
    return names[severity];
}

const char *amplification_reading(double amplification)
{
    return amplification == 0        ? "only listens; probably misconfigured"
           : amplification <= 0.5    ? "absorbs, as a judge does"
           : amplification <= 1      ? "balanced"
           : amplification <= 2      ? "produces more than it takes"
           : isfinite(amplification) ? "may dominate or run away"
                                     : "only sends";
}

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static enum health_status status_of(bool known, bool healthy, bool concerning)
{
    return !known       ? HEALTH_UNKNOWN
           : healthy    ? HEALTH_HEALTHY
           : concerning ? HEALTH_CONCERNING
                        : HEALTH_WATCH;
}

static double amplification_spread(const st_cost *cost)
{
    double count = 0, sum = 0, squares = 0;
    const st_agent_cost *end = cost->agents + cost->agent_count;
    for (const st_agent_cost *agent = cost->agents; agent < end; agent++) {
        count += isfinite(agent->amplification) != 0;
        sum += isfinite(agent->amplification) ? agent->amplification : 0;
    }
    for (const st_agent_cost *agent = cost->agents; agent < end; agent++)
        squares += isfinite(agent->amplification) ? pow(agent->amplification - sum / count, 2) : 0;
    return count > 0 ? sqrt(squares / count) : 0;
}

static void measure_health(struct analyses *all)
{
    const st_cost *cost = all->cost;
    bool opinions = all->groupthink->opinions, signals = cost->total_signals;
    bool only_dialogue =
        all->deadlock->cycle_count && !all->stalled_cycles && !all->contested_cycles;
    double agreement = all->groupthink->agreement_rate;
    double conformists = ratio(all->groupthink->conformist_count, cost->agent_count);
    double cycles = (double)(all->deadlock->cycle_count + all->deadlock->cycles_omitted);
    double share = signals ? ratio(cost->agents[0].sent, cost->total_signals) : 0;
    double spread = amplification_spread(cost), silent = 0;
    for (uint64_t i = 0; i < cost->agent_count; i++)
        silent += !cost->agents[i].sent;
    const struct health_metric health[HEALTH_METRICS] = {
        {"agreementRate", "Agreement", "40% to 70%", "Change the mix of personalities.", agreement,
         true,
         status_of(opinions, agreement >= 0.4 && agreement <= 0.7,
                   agreement > 0.85 || agreement < 0.2)},
        {"conformistRatio", "Conformists", "below 50%",
         "Add a critic, and check that each agent may dissent.", conformists, true,
         status_of(opinions, conformists<0.5, conformists> 0.7)},
        {"deadlockCycles", "Reply cycles", "0",
         only_dialogue ? "Taking turns makes these too. Cap the rounds if nothing else ends them."
                       : "Cap the rounds, add a synthesizer, or slow or limit the challengers.",
         cycles, false, status_of(signals, cycles == 0, true)},
        {"maxSignalShare", "Busiest agent's share", "below 35%",
         cost->agent_count < 3 ? "Expected with fewer than three agents."
                               : "Lower that agent's weight.",
         share, true, status_of(signals, share<0.35, share> 0.5)},
        {"silentAgents", "Silent agents", "0", "Check what each listens to and may send.", silent,
         false, status_of(signals, silent == 0, true)},
        {"amplificationStdDev", "Amplification spread", "below 1", "Rebalance the roles.", spread,
         false, status_of(signals, spread<1, spread> 2)},
    };
    memcpy(all->health, health, sizeof health);
    all->dominant_agent = share > DOMINANT_SHARE ? cost->agents[0].agent : NULL;
    all->total_amplification = signals && !cost->total_received
                                   ? INFINITY
                                   : ratio(cost->total_signals, cost->total_received);
}

struct analyses analyses_of(st_introspect *introspect)
{
    struct analyses all = {
        .graph = or_out_of_memory((void *)st_introspect_graph(introspect)),
        .groupthink = or_out_of_memory((void *)st_introspect_groupthink(introspect)),
        .deadlock = or_out_of_memory((void *)st_introspect_deadlock(introspect)),
        .cost = or_out_of_memory((void *)st_introspect_cost(introspect)),
    };
    for (uint64_t i = 0; i < all.deadlock->cycle_count; i++) {
        all.stalled_cycles += (all.deadlock->cycles[i].flags & ST_CYCLE_STALLED) != 0;
        all.contested_cycles += (all.deadlock->cycles[i].flags & ST_CYCLE_CONTESTED) != 0;
    }
    measure_health(&all);
    return all;
}
