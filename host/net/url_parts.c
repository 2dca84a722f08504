#include "net/url_parts.h"

#include "base/memory.h"
#include "net/transport.h"

#include <curl/curl.h>
#include <string.h>

const char *url_unescape(struct arena *arena, const char *text)
{
    char *plain = curl_easy_unescape(NULL, text, 0, NULL);
    const char *copy = arena_strdup(arena, plain ? plain : text);
    curl_free(plain);
    return copy;
}

const char *url_query_value(const struct url *url, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = strchr(url->path, '?'); at; at = strchr(at + 1, '&'))
        if (strncmp(at + 1, name, size) == 0 && at[size + 1] == '=')
            return at + size + 2;
    return NULL;
}

void url_set_query_value(struct arena *arena, struct url *url, const char *name, const char *value)
{
    const char *old = url_query_value(url, name);
    char *safe = or_out_of_memory(curl_easy_escape(NULL, value, 0));
    url->path = old ? arena_printf(arena, "%.*s%s%s", (int)(old - url->path), url->path, safe,
                                   old + strcspn(old, "&"))
                    : arena_printf(arena, "%s%c%s=%s", url->path,
                                   strchr(url->path, '?') ? '&' : '?', name, safe);
    curl_free(safe);
}

void url_set_port(struct arena *arena, struct url *url, int port)
{
    url->port = port;
    url->authority =
        arena_printf(arena, strchr(url->host, ':') ? "[%s]:%d" : "%s:%d", url->host, port);
}

const char *url_scheme(const struct url *url)
{
    return url->tls ? url->transport->tls_scheme : url->transport->scheme;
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
