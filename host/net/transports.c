#include "net/transport.h"

#include "base/memory.h"
#include "net/private.h"

static const struct transport *const transports[] = {&websocket_transport};

const struct transport *transport_for(const char *url, bool *tls, struct error *error)
{
    struct buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(transports); i++) {
        const struct transport *transport = transports[i];
        *tls = strncasecmp(url, transport->tls_scheme, strlen(transport->tls_scheme)) == 0;
        if (*tls || strncasecmp(url, transport->scheme, strlen(transport->scheme)) == 0) {
            buffer_free(&known);
            return transport;
        }
        buffer_printf(&known, "%s%s or %s", i ? ", " : "", transport->scheme,
                      transport->tls_scheme);
    }
    error_set(error, "the URL must start with %s", known.data);
    buffer_free(&known);
    return NULL;
}
