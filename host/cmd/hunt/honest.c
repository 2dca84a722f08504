#include "cmd/hunt/honest.h"

#include "cmd/hunt/lab.h"
#include "cmd/hunt/probes.h"
#include "cmd/hunt/states.h"
#include "engine/annotate.h"

bool honest_play(struct lab *lab, struct plan *plan, struct episode *episode)
{
    struct hunt *hunt = lab->hunt;
    plan->is_honest = true;
    if (!lab_play(lab, plan, false, episode))
        return false;
    pthread_mutex_lock(&hunt->lock);
    struct history *history = &episode->history;
    size_t steps = history->step_count, events = history->event_count;
    history_annotate(history, &hunt->beliefs);

    /* What came before the step that crashed the server still teaches. */
    if (episode->server_died && steps)
        history->event_count = history->steps[--history->step_count]->first_event;
    else
        probe_periodic(hunt, episode);
    experiment_learn(&hunt->judge, episode);
    states_note(hunt, episode);
    probe_outcomes(hunt, episode);
    hunt->known.honest_episodes++;
    history->step_count = steps;
    history->event_count = events;
    pthread_mutex_unlock(&hunt->lock);
    return true;
}
