/* From a plugin's st_report() to a stored finding: rules, cooldowns and context. */
#include "base/clock.h"
#include "base/memory.h"
#include "engine/services.h"

enum { COOLDOWNS_PER_AGENT = 4096, SERIAL_COOLDOWNS = 1 << 21, MOST_SUSPICIONS = 1 << 21 };
enum { MISBEHAVIOURS_NAMED = 3, MISBEHAVIOUR_MEMORY_US = 15 * US_PER_SECOND };

/* A copy in today's size, with the blanks filled from the plugin's table of rules. */
static bool complete(struct call *call, const st_finding *given, st_finding *finding)
{
    *finding = (st_finding){0};
    if (given)
        memcpy(finding, given,
               given->struct_size < sizeof *finding ? given->struct_size : sizeof *finding);
    finding->struct_size = sizeof *finding;
    if (!finding->rule) {
        call_fail(call, "st_report() needs a rule, in a finding made with ST_FINDING()");
        return false;
    }
    const st_rule *rule = plugin_rule(call->instance->plugin, finding->rule);
    if (rule) {
        finding->severity = finding->severity ? finding->severity : rule->severity;
        finding->title = finding->title ? finding->title : rule->title;
        if (!finding->context_messages)
            finding->context_messages = rule->context_messages;
    }
    if (finding->severity > ST_CRASH || (!finding->severity && !call->asker)) {
        call_fail(call, "rule \"%s\" is not declared, and the finding has no valid severity",
                  finding->rule);
        return false;
    }
    return true;
}

/* With `starts`, a finding that is not cooling down starts its cooldown. */
static bool is_cooling_down(struct call *call, const st_finding *finding, bool starts)
{
    if (finding->cooldown_us <= 0)
        return false;
    struct map *cooldowns =
        call->agent ? &call->agent->cooldowns : &call->thread->session->cooldowns;
    uint64_t about = finding->about && !call->agent ? finding->about->agent + 1ULL : 0;
    uint64_t key =
        hash_text(hash_text(about * PLUGIN_LIMIT + call_plugin_index(call), finding->rule),
                  finding->key ? finding->key : "");
    key = finding->subject ? hash_text(key, finding->subject) : key;
    const int64_t *last_us = map_find(cooldowns, key);
    if (last_us && call->thread->now_us - *last_us < finding->cooldown_us)
        return true;
    if (starts &&
        (last_us || cooldowns->count < (call->agent ? COOLDOWNS_PER_AGENT : SERIAL_COOLDOWNS)))
        map_put(cooldowns, key, call->thread->now_us);
    return false;
}

static void name_misbehaviour(struct thread_context *thread, const struct past_misbehaviour *past,
                              int64_t time_us, const st_value **named)
{
    struct arena *arena = &thread->scratch;
    const char *texts[] = {arena_printf(arena, "agent-%u", past->agent),
                           misbehaviour_name(past->misbehaviour.kind),
                           misbehaviour_describe(arena, &past->misbehaviour), past->action};
    st_member members[] = {
        {"agentId", NULL},
        {"name", NULL},
        {"detail", NULL},
        {"action", NULL},
        {"msBefore", value_of_int(arena, (time_us - past->time_us) / US_PER_MS)}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        members[i].value = value_of_string(arena, texts[i]);
    *named = value_of_members(arena, members, COUNT_OF(members));
}

/* The latest by this agent or in its room; or, where there is none, the latest of all. */
static const st_value *misbehaviours_near(struct thread_context *thread, const st_view *about,
                                          int64_t time_us)
{
    struct session *session = thread->session;
    const st_value *named[MISBEHAVIOURS_NAMED];
    size_t count = 0;
    uint64_t room = about ? hash_text(0, about->room) : 0;
    pthread_mutex_lock(&session->steps.lock);
    for (int anywhere = !about; anywhere < 2 && !count; anywhere++) {
        for (uint64_t back = 1; back <= MISBEHAVIOURS_KEPT && back <= session->misbehaviour_count &&
                                count < MISBEHAVIOURS_NAMED;
             back++) {
            const struct past_misbehaviour *past =
                &session->misbehaviours[(session->misbehaviour_count - back) % MISBEHAVIOURS_KEPT];
            if (past->time_us <= time_us + US_PER_MS &&
                time_us - past->time_us < MISBEHAVIOUR_MEMORY_US &&
                (anywhere || past->agent == about->agent || past->room == room))
                name_misbehaviour(thread, past, time_us, &named[count++]);
        }
    }
    pthread_mutex_unlock(&session->steps.lock);
    return count ? value_of_items(&thread->scratch, named, count) : NULL;
}

/* A server that had to wait for the CPU is not to blame for being slow. */
static void excuse_jank(struct thread_context *thread, st_finding *finding)
{
    if (finding->severity != ST_JANK || thread->now_us >= thread->session->overloaded_until_us)
        return;
    thread->tally.count.excused_findings++;
    finding->severity = ST_WARNING;
    finding->kind = "this machine was overloaded";
    finding->former_kind = NULL;
}

static void store(struct call *call, st_finding *finding)
{
    const struct session *session = call->thread->session;
    int64_t time_us =
        call->agent && call->agent->lost_us ? call->agent->lost_us : call->thread->now_us;
    excuse_jank(call->thread, finding);
    const st_view *about = call->agent ? &call->agent->view : finding->about;
    char agent_name[24];
    snprintf(agent_name, sizeof agent_name, "agent-%u", about ? about->agent : 0);
    struct context_message context[CONTEXT_LIMIT];
    findings_add(session->setup.findings,
                 &(struct finding){
                     .category = call->instance->plugin->is.name,
                     .rule = finding->rule,
                     .kind = finding->kind,
                     .former_kind = finding->former_kind,
                     .title = finding->title ? finding->title : finding->rule,
                     .description = finding->description,
                     .severity = finding->severity,
                     .agent = about ? agent_name : finding->subject,
                     .timestamp_ms = session->epoch_ms + time_us / US_PER_MS,
                     .metadata = finding->metadata,
                     .misbehaviours = session->misbehaviour_count
                                          ? misbehaviours_near(call->thread, about, time_us)
                                          : NULL,
                     .context = context,
                     .context_count = call->agent ? recent_messages_last(&call->agent->recent,
                                                                         finding->context_messages,
                                                                         session->epoch_ms, context)
                                                  : 0,
                 });
}

void service_report(st_ctx *ctx, const st_finding *finding)
{
    struct call *call = call_of(ctx), *asker = call->asker;
    st_finding whole;
    if (!complete(call, finding, &whole))
        return;
    if (asker) {
        struct guard *guard = call->thread->guard;
        struct guarded_call outer = guard_enter(guard, asker->instance->plugin->label, asker->hook);
        call->on_violation(&asker->ctx, &whole);
        guard_leave(guard, outer);
    } else if (!call->thread->session->failure_claimed && !is_cooling_down(call, &whole, true)) {
        store(call, &whole);
    }
}

bool service_is_cooling_down(st_ctx *ctx, const st_finding *finding)
{
    st_finding whole;
    return !complete(call_of(ctx), finding, &whole) || is_cooling_down(call_of(ctx), &whole, false);
}

bool service_violations(st_ctx *ctx, st_violation_fn each)
{
    struct agent *agent = agent_of_call(ctx, "st_violations");
    if (!agent || !agent->thread->session->setup.adapter->is.check_invariants)
        return false;
    struct call call;
    call_begin(&call, agent->thread, agent, ADAPTER_INDEX, "check_invariants");
    call.asker = call_of(ctx);
    call.on_violation = each;
    call.instance->plugin->is.check_invariants(&call.ctx);
    call_end(&call);
    return true;
}

/* A suspicion's entry holds when it began, in milliseconds, above its count. */
uint32_t service_confirm(st_ctx *ctx, const char *suspicion, int64_t *lasted_us)
{
    enum { COUNT_BITS = 16, MOST = (1 << COUNT_BITS) - 1 };
    struct session *session = call_of(ctx)->thread->session;
    if (!call_is_serial(ctx, "st_confirm"))
        return 0;
    uint64_t key = hash_text(call_plugin_index(call_of(ctx)), suspicion);
    const int64_t *earlier = map_find(&session->earlier_suspicions, key);
    int64_t entry = earlier ? *earlier : ctx->now_us / US_PER_MS << COUNT_BITS;
    if (lasted_us)
        *lasted_us = (ctx->now_us / US_PER_MS - (entry >> COUNT_BITS)) * US_PER_MS;
    if (session->check_is_too_soon)
        return (uint32_t)(entry & MOST);
    entry += (entry & MOST) < MOST;
    if (session->suspicions.count < MOST_SUSPICIONS)
        map_put(&session->suspicions, key, entry);
    return (uint32_t)(entry & MOST);
}
