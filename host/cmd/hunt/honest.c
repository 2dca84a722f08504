#include "cmd/hunt/honest.h"

#include "cmd/hunt/lab.h"
#include "cmd/hunt/probes.h"
#include "cmd/hunt/states.h"

bool honest_play(struct lab *lab, struct plan *plan, struct episode *episode)
{
    struct hunt *hunt = lab->hunt;
    if (!lab_play(lab, plan, false, episode))
        return false;
    pthread_mutex_lock(&hunt->lock);
    if (!episode->server_died) {
        probe_periodic(hunt, episode);
        experiment_learn(&hunt->judge, episode);
        states_note(hunt, episode);
        hunt->known.honest_episodes++;
    }
    pthread_mutex_unlock(&hunt->lock);
    return true;
}
