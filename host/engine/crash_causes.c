#include "engine/crash_causes.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

enum {
    LEAST_DEATHS = 2,
    USES_PER_DEATH = 4,
    DYING_US = 60 * US_PER_MS, /* for which a server that has crashed may still be sent to */
    MOST_KEYS = 100000
};

static uint64_t key_of(const struct misbehaviour *misbehaviour, const char *action)
{
    bool is_wrong_type = misbehaviour_spoils_type(misbehaviour);
    bool has_no_content =
        misbehaviour->kind == GARBAGE || strcmp(misbehaviour->path, WHOLE_MESSAGE) == 0;
    const uint8_t head[] = {misbehaviour->kind, is_wrong_type ? 0 : misbehaviour->variant};
    return hash_text(hash_text(hash_bytes(0, head, sizeof head), misbehaviour->path),
                     has_no_content ? "" : or_empty(action));
}

void crash_causes_note_misbehaviour(struct session *session, const struct past_misbehaviour *past)
{
    pthread_mutex_lock(&session->steps.lock);
    session->misbehaviours[session->misbehaviour_count++ % MISBEHAVIOURS_KEPT] = *past;
    if (session->run.watches_server && session->crash_causes.uses.count < MOST_KEYS)
        map_count(&session->crash_causes.uses, key_of(&past->misbehaviour, past->action));
    pthread_mutex_unlock(&session->steps.lock);
}

void crash_causes_note_death(struct session *session, uint32_t deaths)
{
    struct crash_causes *causes = &session->crash_causes;
    pthread_mutex_lock(&session->steps.lock);
    uint64_t count = session->misbehaviour_count;
    int64_t last_us = session->misbehaviours[(count - 1) % MISBEHAVIOURS_KEPT].time_us;
    for (uint64_t i = count;
         deaths > causes->death_count && i > causes->judged && count - i < MISBEHAVIOURS_KEPT;
         i--) {
        const struct past_misbehaviour *past =
            &session->misbehaviours[(i - 1) % MISBEHAVIOURS_KEPT];
        if (last_us - past->time_us <= DYING_US)
            map_count(&causes->deaths, key_of(&past->misbehaviour, past->action));
    }
    if (deaths > causes->death_count) {
        causes->death_count = deaths;
        causes->judged = count;
    }
    pthread_mutex_unlock(&session->steps.lock);
}

bool crash_causes_include(struct session *session, const struct misbehaviour *misbehaviour,
                          const char *action)
{
    uint64_t key = key_of(misbehaviour, action);
    pthread_mutex_lock(&session->steps.lock);
    int64_t deaths = map_get(&session->crash_causes.deaths, key),
            uses = map_get(&session->crash_causes.uses, key);
    pthread_mutex_unlock(&session->steps.lock);
    return deaths >= LEAST_DEATHS && deaths * USES_PER_DEATH >= uses;
}
