#include "net/url.h"

#include "base/memory.h"
#include "net/transport.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

/* libwebsockets sends a malformed request for a longer path. */
enum { PATH_LIMIT = 2032 };

static char *part_of(struct arena *arena, CURLU *parsed, CURLUPart which)
{
    char *part = NULL;
    curl_url_get(parsed, which, &part, 0);
    char *kept = part ? arena_strdup(arena, part) : NULL;
    curl_free(part);
    return kept;
}

static bool take_parts(struct arena *arena, CURLU *parsed, struct url *url, struct error *error)
{
    char *host = part_of(arena, parsed, CURLUPART_HOST),
         *port = part_of(arena, parsed, CURLUPART_PORT),
         *query = part_of(arena, parsed, CURLUPART_QUERY);
    if (part_of(arena, parsed, CURLUPART_USER))
        return fail(error, "a URL cannot hold a user name or password; "
                           "use --header 'Authorization: ...'");
    url->authority = arena_printf(arena, port ? "%s:%s" : "%s", host, port);
    url->host = *host == '[' ? arena_copy(arena, host + 1, strlen(host) - 2) : host;
    url->port = port ? (int)strtol(port, NULL, 10) : url->tls ? 443 : 80;
    url->path =
        arena_printf(arena, query ? "%s?%s" : "%s", part_of(arena, parsed, CURLUPART_PATH), query);
    if (!url->port)
        return fail(error, "the URL's port must be a number from 1 to 65535");
    return strlen(url->path) <= PATH_LIMIT ||
           fail(error, "the URL's path and query are longer than the limit of %d bytes",
                PATH_LIMIT);
}

/* libcurl refuses spaces and control characters, or writes "+" for a space in a query. */
static const char *escaped(struct arena *arena, const char *text)
{
    char *out = arena_alloc(arena, 3 * strlen(text) + 1), *at = out;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        at += snprintf(at, sizeof "%FF", *byte <= ' ' || *byte >= 0x7F ? "%%%02X" : "%c", *byte);
    return out;
}

bool url_parse(struct arena *arena, const char *text, struct url *url, struct error *error)
{
    *url = (struct url){0};
    if (!(url->transport = transport_for(text, &url->tls, error)))
        return false;
    CURLU *parsed = or_out_of_memory(curl_url());
    CURLUcode status = curl_url_set(parsed, CURLUPART_URL, escaped(arena, text),
                                    CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS);
    bool ok =
        status == CURLUE_OK
            ? take_parts(arena, parsed, url, error)
            : fail(error,
                   "the URL is not valid, as ws://localhost:5001 or ws://[::1]:5001 would be: %s",
                   curl_url_strerror(status));
    curl_url_cleanup(parsed);
    return ok;
}

const char *url_unescape(struct arena *arena, const char *text)
{
    char *plain = curl_easy_unescape(NULL, text, 0, NULL);
    const char *copy = arena_strdup(arena, plain ? plain : text);
    curl_free(plain);
    return copy;
}

void url_set_port(struct arena *arena, struct url *url, int port)
{
    url->port = port;
    url->authority =
        arena_printf(arena, strchr(url->host, ':') ? "[%s]:%d" : "%s:%d", url->host, port);
}

bool url_resolve(struct arena *arena, const struct url *base, const char *text, struct url *url,
                 struct error *error)
{
    if (text[0] == '/' && text[1] == '/')
        text = arena_printf(arena, "%s:%s", base->tls ? "wss" : "ws", text);
    else if (*text == '/')
        text = arena_printf(arena, "%s://%s%s", base->tls ? "wss" : "ws", base->authority, text);
    else if (strncasecmp(text, "http", strlen("http")) == 0)
        text = arena_printf(arena, "ws%s", text + strlen("http"));
    else if (strncasecmp(text, "ws", strlen("ws")) != 0)
        return fail(error, "the URL must be whole, or a path that starts with /");
    return url_parse(arena, text, url, error);
}

bool host_is_localhost(const char *host)
{
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "127.0.0.1") == 0 ||
           strcmp(host, "::1") == 0;
}

bool host_is_same(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0 || (host_is_localhost(a) && host_is_localhost(b));
}
