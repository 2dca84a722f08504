#include "engine/session_state.h"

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
