#include "net/cookies.h"

#include "base/text.h"
#include "net/url_parts.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

enum { DOMAIN, SUBDOMAINS, PATH, SECURE, EXPIRES, NAME, VALUE, FIELDS };

static bool belongs(char *const field[FIELDS], const char *host, const struct url *to)
{
    const char *domain = field[DOMAIN], *path = field[PATH];
    domain += text_starts_with(domain, "#HttpOnly_") ? strlen("#HttpOnly_") : 0;
    long long expires = strtoll(field[EXPIRES], NULL, 10);
    size_t size = strlen(path),
           extra = strlen(host) > strlen(domain) ? strlen(host) - strlen(domain) : 0;
    return (strcasecmp(host, domain + (*domain == '.')) == 0 ||
            (*domain == '.' && strcasecmp(host + extra, domain) == 0)) &&
           (*field[SECURE] == 'F' || to->tls || host_is_localhost(host)) &&
           (!expires || expires > time(NULL)) && strncmp(to->path, path, size) == 0 &&
           (text_ends_with(path, "/") || strchr("/?", to->path[size]));
}

/* libcurl cannot be asked for this header. As in a browser, longer paths come first. */
void cookies_write(const struct cookie_jar *jar, const struct endpoint *to, struct buffer *out)
{
    struct arena arena = {0};
    const char *host = to->host_header
                           ? arena_copy(&arena, to->host_header, strcspn(to->host_header, ":"))
                           : to->url.host;
    for (size_t size = strcspn(to->url.path, "?"); jar->list && size > 0; size--) {
        for (const struct curl_slist *line = jar->list; line; line = line->next) {
            char *field[FIELDS], *rest = arena_strdup(&arena, line->data);
            for (int i = 0; i < FIELDS; i++)
                field[i] = rest ? strsep(&rest, "\t") : "";
            if (strlen(field[PATH]) == size && belongs(field, host, &to->url))
                buffer_printf(out, "%s%s=%s", out->size ? "; " : "", field[NAME], field[VALUE]);
        }
    }
    arena_free(&arena);
}

void cookies_each_value(const struct cookie_jar *jar, void (*each)(void *user, const char *value),
                        void *user)
{
    for (const struct curl_slist *line = jar->list; line; line = line->next)
        each(user, strrchr(line->data, '\t') + 1);
}

void cookies_free(struct cookie_jar *jar)
{
    curl_slist_free_all(jar->list);
    if (jar->curl_share)
        curl_share_cleanup(jar->curl_share);
}
