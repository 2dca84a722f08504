#include "cmd/cluster/broker.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <nats/nats.h>
#include <stdlib.h>

enum {
    RECONNECT_MS = 200,
    TIMEOUT_MS = 2000,
    FLUSH_MS = 300,
    MOST_SUBJECTS = 2,
    PENDING_BYTES = 1 << 30
};

struct broker {
    natsConnection *connection;
    natsSubscription *subscriptions[MOST_SUBJECTS];
    broker_fn receive;
    void *user;
};

static void on_message(natsConnection *connection, natsSubscription *subscription, natsMsg *message,
                       void *user)
{
    const struct broker *broker = user;
    (void)connection, (void)subscription;
    if (natsMsg_GetDataLength(message) > 0)
        broker->receive(broker->user, natsMsg_GetData(message),
                        (size_t)natsMsg_GetDataLength(message));
    natsMsg_Destroy(message);
}

/* Without this, the library prints to standard error by itself. */
static void on_error(natsConnection *connection, natsSubscription *subscription, natsStatus status,
                     void *user)
{
    (void)connection, (void)subscription, (void)user;
    if (status == NATS_NOT_PERMITTED)
        notice("the broker does not let this user publish or subscribe under \"swarmtest.>\"");
}

static natsStatus set_access(natsOptions *options, const struct run_options *run)
{
    natsStatus status = natsOptions_SetURL(options, run->nats);
    if (status == NATS_OK && run->nats_token && *run->nats_token)
        status = natsOptions_SetToken(options, run->nats_token);
    if (status == NATS_OK && run->nats_creds)
        status = natsOptions_SetUserCredentialsFromFiles(options, run->nats_creds, NULL);
    if (status == NATS_OK &&
        (run->nats_ca || run->nats_cert || text_starts_with(run->nats, "tls://")))
        status = natsOptions_SetSecure(options, true);
    if (status == NATS_OK && run->nats_ca)
        status = natsOptions_LoadCATrustedCertificates(options, run->nats_ca);
    if (status == NATS_OK && run->nats_cert)
        status = natsOptions_LoadCertificatesChain(options, run->nats_cert,
                                                   run->nats_key ? run->nats_key : run->nats_cert);
    return status;
}

static natsStatus connect_to(struct broker *broker, const struct run_options *run)
{
    natsOptions *options = NULL;
    natsStatus status = natsOptions_Create(&options);
    if (status != NATS_OK)
        return status;
    natsOptions_SetName(options, "swarmtest");
    natsOptions_SetMaxReconnect(options, -1);
    natsOptions_SetReconnectWait(options, RECONNECT_MS);
    natsOptions_SetReconnectBufSize(options, 1);
    natsOptions_SetTimeout(options, TIMEOUT_MS);
    natsOptions_SetWriteDeadline(options, TIMEOUT_MS);
    natsOptions_SetPingInterval(options, TIMEOUT_MS);
    natsOptions_SetSendAsap(options, true);
    natsOptions_SetErrorHandler(options, on_error, NULL);
    status = set_access(options, run);
    status = status == NATS_OK ? natsConnection_Connect(&broker->connection, options) : status;
    natsOptions_Destroy(options);
    return status;
}

static bool check_settings(struct workspace *workspace, struct error *error)
{
    const struct run_options *run = &workspace->run;
    const char *const files[] = {run->nats_creds, run->nats_ca, run->nats_cert, run->nats_key};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i] && !file_exists(files[i]))
            return fail(error, "%s: there is no such file", files[i]);
    return (run->nats && *run->nats) || fail(error, "which broker? Give --nats nats://HOST:4222");
}

/* The library's own text may quote the URL, and with it a password. */
static void explain(natsStatus status, struct workspace *workspace, struct error *error)
{
    const char *url = workspace->run.nats, *place = strrchr(url, '@'),
               *detail = nats_GetLastError(NULL);
    const char *after_source = detail ? strstr(detail, "): ") : NULL;
    detail = after_source && !strchr(after_source, '@') && status != NATS_INVALID_ARG
                 ? after_source + strlen("): ")
                 : natsStatus_GetText(status);
    error_set(error, "cannot use the NATS broker at %.200s: %.300s%s", place ? place + 1 : url,
              detail,
              status == NATS_CONNECTION_AUTH_FAILED ? " (see --nats-token and --nats-creds)" : "");
}

struct broker *broker_open(struct workspace *workspace, const char *subjects, broker_fn receive,
                           void *user, struct error *error)
{
    if (!check_settings(workspace, error))
        return NULL;
    struct broker *broker = must_alloc(sizeof *broker);
    *broker = (struct broker){.receive = receive, .user = user};
    natsSubscription **next = broker->subscriptions;
    natsStatus status = connect_to(broker, &workspace->run);
    ST_EACH (subject, subjects) {
        if (status == NATS_OK)
            status =
                natsConnection_Subscribe(next, broker->connection, subject, on_message, broker);
        if (status == NATS_OK)
            status = natsSubscription_SetPendingLimits(*next++, -1, PENDING_BYTES);
    }
    status =
        status == NATS_OK ? natsConnection_FlushTimeout(broker->connection, TIMEOUT_MS) : status;
    if (status == NATS_OK)
        return broker;
    explain(status, workspace, error);
    broker_close(broker);
    return NULL;
}

void broker_publish(struct broker *broker, const char *subject, const struct buffer *data)
{
    natsConnection_Publish(broker->connection, subject, data->data, (int)data->size);
}

size_t broker_largest_message(struct broker *broker)
{
    return (size_t)natsConnection_GetMaxPayload(broker->connection);
}

bool broker_is_gone(struct broker *broker)
{
    return natsConnection_IsClosed(broker->connection);
}

bool broker_close(struct broker *broker)
{
    if (broker->connection)
        natsConnection_FlushTimeout(broker->connection, FLUSH_MS);
    for (size_t i = 0; i < MOST_SUBJECTS; i++)
        natsSubscription_Destroy(broker->subscriptions[i]);
    natsConnection_Destroy(broker->connection);
    /* A callback may still be running until the library's threads have ended. */
    if (nats_CloseAndWait(2 * TIMEOUT_MS) == NATS_TIMEOUT)
        return false;
    free(broker);
    return true;
}
