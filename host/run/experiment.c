#include "run/experiment.h"

#include "base/memory.h"
#include "engine/annotate.h"

#include <stdlib.h>

struct repro experiment_control(const struct repro *repro)
{
    struct repro control = *repro;
    int64_t shift_us = 0;
    bool differs = false;
    control.steps = NULL;
    control.count = 0;
    for (size_t i = 0; i < repro->count; i++) {
        struct repro_step step = repro->steps[i];
        differs |= step.control != CONTROL_SAME;
        shift_us += step.control == CONTROL_WAITS ? repro->settle_us : 0;
        step.at_us += shift_us;
        if (step.control == CONTROL_SWAPS)
            step.agent = step.control_agent;
        else if (step.control == CONTROL_BEHAVES)
            step = (struct repro_step){step.agent,
                                       step.at_us,
                                       step_is_in_login(&step) ? NULL : step.action,
                                       step.params,
                                       .misbehaviour.kind = step.action && !step_is_in_login(&step)
                                                                ? OUT_OF_TURN
                                                                : BEHAVES,
                                       .control = step.control};
        else if (step.control == CONTROL_LEAVES || step.control == CONTROL_DROPS)
            step = (struct repro_step){
                step.agent,
                step.at_us,
                step.control_action,
                .leaves = step.control == CONTROL_LEAVES && !step.control_action,
                .control = step.control,
                .misbehaviour = {step.control == CONTROL_DROPS ? DROP : BEHAVES,
                                 DROP_AND_STAY_AWAY}};
        if (step.control != CONTROL_OMITS)
            APPEND(control.steps, control.count) = step;
    }
    control.count = differs ? control.count : 0;
    return control;
}

static struct findings *run_hooks(struct judge *judge, struct episode *episode,
                                  struct episode *control, bool is_honest)
{
    struct session *session = judge->session;
    struct findings *own = session->setup.findings, *found = findings_new(episode->secrets, 1);
    st_history history = history_annotate(&episode->history, judge->beliefs),
               control_history =
                   control ? history_annotate(&control->history, judge->beliefs) : history;
    session->setup.findings = found;
    session->run.group_size =
        episode->repro->group_size ? (uint64_t)episode->repro->group_size : session->run.group_size;
    thread_context_claim(session->serial);
    if (history.step_count && control_history.step_count)
        session_experiment(session, judge->beliefs,
                           &(st_experiment){sizeof(st_experiment), is_honest, &history,
                                            control ? &control_history : NULL});
    session->setup.findings = own;
    return found;
}

void experiment_learn(struct judge *judge, struct episode *episode)
{
    findings_free(run_hooks(judge, episode, NULL, true));
}

const st_plugin *experiment_finder(const struct judge *judge, const struct finding *finding)
{
    static const st_plugin none;
    const struct session *session = judge->session;
    for (size_t i = FIRST_DETECTOR_INDEX; i < session->instance_count; i++)
        if (strcmp(session->instances[i].plugin->is.name, finding->category) == 0)
            return &session->instances[i].plugin->is;
    return &none;
}

/* Live detectors trust the adapter's reading of the game, which a guessing adapter cannot give for
 * odd play. */
struct findings *experiment_judge(struct judge *judge, struct episode *episode,
                                  struct episode *control)
{
    struct findings *found = episode->server_died ? findings_new(episode->secrets, 1)
                                                  : run_hooks(judge, episode, control, false);
    struct findings_list live = findings_list(episode->findings);
    bool trusts_adapter =
        !episode->server_died && !(judge->session->run.game_flags & ST_GAME_GUESSES);
    for (size_t i = 0; i < live.group_count; i++) {
        const struct finding *finding = live.groups[i].first;
        if (finding->severity >= ST_BUG &&
            (trusts_adapter || experiment_finder(judge, finding)->on_server))
            findings_add(found, finding);
    }
    findings_list_free(&live);
    return found;
}

const struct finding *findings_first_of(struct findings *findings, const char *fingerprint)
{
    struct findings_list list = findings_list(findings);
    const struct finding *first = NULL;
    for (size_t i = 0; i < list.group_count; i++)
        first = strcmp(list.groups[i].fingerprint, fingerprint) == 0 ? list.groups[i].first : first;
    findings_list_free(&list);
    return first;
}

struct findings *experiment_confirm(struct judge *judge, struct episode *episode,
                                    struct episode *control, const char *fingerprint)
{
    struct findings *found = experiment_judge(judge, episode, control),
                    *alone = control ? experiment_judge(judge, control, NULL) : NULL;
    bool is_confirmed =
        findings_first_of(found, fingerprint) && !(alone && findings_first_of(alone, fingerprint));
    findings_free(alone);
    if (!is_confirmed)
        findings_free(found);
    return is_confirmed ? found : NULL;
}
