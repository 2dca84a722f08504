#include "net/url.h"

#include "base/memory.h"
#include "net/transport.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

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
    url->needs_framing = url->transport->is_framed;
    url->authority = arena_printf(arena, port ? "%s:%s" : "%s", host, port);
    url->host = *host == '[' ? arena_copy(arena, host + 1, strlen(host) - 2) : host;
    url->port = port ? (int)strtol(port, NULL, 10) : url->tls ? 443 : 80;
    url->path =
        arena_printf(arena, query ? "%s?%s" : "%s", part_of(arena, parsed, CURLUPART_PATH), query);
    if (!port && (url->transport->is_framed || url->transport->is_udp))
        return fail(error, "the URL needs a port, as in %slocalhost:5001", url_scheme(url));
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

bool url_resolve(struct arena *arena, const struct url *base, const char *text, struct url *url,
                 struct error *error)
{
    if (text[0] == '/' && text[1] == '/')
        text = arena_printf(arena, "%s%s", url_scheme(base), text + 2);
    else if (*text == '/')
        text = arena_printf(arena, "%s%s%s", url_scheme(base), base->authority, text);
    else if (!strstr(text, "://"))
        return fail(error, "the URL must be whole, or a path that starts with /");
    else if (strncasecmp(text, "http", strlen("http")) == 0 && !base->transport->only_codec)
        text = arena_printf(arena, "ws%s", text + strlen("http"));
    return url_parse(arena, text, url, error);
}
