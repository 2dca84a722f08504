#include "net/transport.h"

#include "base/memory.h"
#include "net/private.h"

static const struct transport *const transports[] = {
    &websocket_transport, &tcp_transport, &udp_transport, &enet_transport, &polling_transport};

static bool has_scheme(const char *url, const char *scheme)
{
    return scheme && strncasecmp(url, scheme, strlen(scheme)) == 0;
}

const struct transport *transport_for(const char *url, bool *tls, struct error *error)
{
    struct buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(transports); i++) {
        const struct transport *transport = transports[i];
        *tls = has_scheme(url, transport->tls_scheme);
        if (*tls || has_scheme(url, transport->scheme)) {
            buffer_free(&known);
            return transport;
        }
        buffer_printf(&known, "%s%s", i ? ", " : "", transport->scheme);
        if (transport->tls_scheme)
            buffer_printf(&known, " or %s", transport->tls_scheme);
    }
    error_set(error, "the URL must start with %s", known.data);
    buffer_free(&known);
    return NULL;
}
