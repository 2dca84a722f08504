#include "engine/session_state.h"

void session_note_misbehaviour(struct session *session, const struct past_misbehaviour *past)
{
    pthread_mutex_lock(&session->steps.lock);
    session->misbehaviours[session->misbehaviour_count++ % MISBEHAVIOURS_KEPT] = *past;
    pthread_mutex_unlock(&session->steps.lock);
}

void session_fail(struct session *session, const char *why)
{
    if (atomic_exchange(&session->failure_claimed, true))
        return;
    error_set(&session->failure, "%s", why);
    secrets_mask(session->setup.secrets, session->failure.text, strlen(session->failure.text));
    session->failed = true;
}

const char *session_failure(const struct session *session)
{
    return session->failed ? session->failure.text : NULL;
}
