#include "net/allowlist.h"

#include "base/memory.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

bool allowlist_add(struct allowlist *allowlist, struct arena *arena, const char *text,
                   struct error *error)
{
    struct url place;
    if (strpbrk(text, "/?#*,"))
        return fail(error, "expected one HOST or HOST:PORT, not \"%.80s\"", text);
    if (!url_parse(arena, arena_printf(arena, "ws://%s", text), &place, error))
        return false;
    place.port = strchr(*text == '[' ? strchr(text, ']') : text, ':') ? place.port : 0;
    APPEND(allowlist->places, allowlist->count) = place;
    return true;
}

static bool is_loopback(const char *host)
{
    unsigned char address[sizeof(struct in_addr)];
    return host_is_localhost(host) ||
           (inet_pton(AF_INET, host, address) == 1 && address[0] == IN_LOOPBACKNET);
}

bool allowlist_check(const struct allowlist *allowlist, const struct url *url, struct error *error)
{
    if (!allowlist || (!allowlist->count && is_loopback(url->host)))
        return true;
    for (size_t i = 0; i < allowlist->count; i++) {
        const struct url *place = &allowlist->places[i];
        if ((!place->port || place->port == url->port) && host_is_same(place->host, url->host))
            return true;
    }
    return fail(error, "the worker was not started with --allow %s", url->authority);
}

void allowlist_free(struct allowlist *allowlist)
{
    free(allowlist->places);
}
