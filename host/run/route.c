#include "run/route.h"

#include "base/memory.h"
#include "config/credentials.h"
#include "net/url.h"

#include <stdlib.h>

bool route_is_needed(const struct player *player, const st_handshake *handshake)
{
    const struct endpoint *usual = player->shard->control->setup.endpoint;
    return handshake->url || handshake->headers || handshake->subprotocols ||
           player->cookies.list || strstr(usual->url.path, "{{") ||
           strstr(buffer_text(&usual->headers), "{{");
}

static const char *filled(const struct player *player, struct route *route, const char *text,
                          bool in_url, struct error *error)
{
    uint32_t agent = player->agent.view.agent;
    return credentials_fill(&route->arena, text,
                            value_at(player->shard->thread->session->setup.credentials, agent),
                            agent, in_url, error);
}

/* A request may have only one Cookie header, so all are gathered in `cookies`. */
static bool add_header(struct route *route, const char *header, struct buffer *cookies,
                       struct error *error)
{
    if (strncasecmp(header, "Cookie:", strlen("Cookie:")) != 0)
        return endpoint_add_header(&route->endpoint, &route->arena, header, error);
    header += strlen("Cookie:");
    buffer_printf(cookies, "%s%s", cookies->size ? "; " : "", header + strspn(header, " "));
    return true;
}

static bool add_headers(const struct player *player, struct route *route, const char *headers,
                        bool is_handshake, struct buffer *cookies, struct error *error)
{
    const struct endpoint *usual = player->shard->control->setup.endpoint;
    ST_EACH (header, headers ? headers : "")
        if (!add_header(route, header, cookies, error))
            return false;
    /* The run's headers may hold secrets, which are for its own server alone. */
    bool same_server = strcasecmp(route->endpoint.url.authority, usual->url.authority) == 0 &&
                       route->endpoint.url.tls == usual->url.tls;
    if (same_server && !route->endpoint.host_header)
        route->endpoint.host_header = usual->host_header;
    for (const char *line = buffer_text(&usual->headers); same_server && *line;
         line = strchr(line, '\n') + 1) {
        const char *header = filled(
            player, route, arena_copy(&route->arena, line, strcspn(line, "\r")), false, error);
        if (!header || (!endpoint_has_header(&route->endpoint, header) &&
                        !add_header(route, header, cookies, error)))
            return false;
    }
    if (is_handshake)
        cookies_write(&player->cookies, &route->endpoint, cookies);
    return !cookies->size ||
           endpoint_add_header(&route->endpoint, &route->arena,
                               arena_printf(&route->arena, "Cookie: %s", cookies->data), error);
}

struct route *route_new(const struct player *player, const char *url, const char *headers,
                        bool is_handshake, struct error *error)
{
    const struct endpoint *usual = player->shard->control->setup.endpoint;
    struct route *route = must_zalloc(1, sizeof *route);
    struct buffer cookies = {0};
    route->endpoint = (struct endpoint){.subprotocols = usual->subprotocols,
                                        .origin = usual->origin,
                                        .ca_file = usual->ca_file,
                                        .insecure = usual->insecure,
                                        .offers_deflate = usual->offers_deflate,
                                        .framing = usual->framing};
    url = filled(player, route, url ? url : usual->url.path, true, error);
    bool ok = url && url_resolve(&route->arena, &usual->url, url, &route->endpoint.url, error);
    /* Under {port}, the server is no longer at the port that the adapter names. */
    if (ok && route->endpoint.url.port == usual->replaced_port &&
        host_is_same(route->endpoint.url.host, usual->url.host))
        ok = url_resolve(
            &route->arena, &usual->url,
            arena_printf(&route->arena, "//%s%s", usual->url.authority, route->endpoint.url.path),
            &route->endpoint.url, error);
    ok = ok && add_headers(player, route, headers, is_handshake, &cookies, error);
    buffer_free(&cookies);
    if (ok)
        return route;
    route_free(route);
    return NULL;
}

void route_free(struct route *route)
{
    if (!route)
        return;
    endpoint_free(&route->endpoint);
    arena_free(&route->arena);
    free(route);
}
