#include "net/endpoint.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { HEADERS_LIMIT = 24 * 1024, SHORT_HEADER_LIMIT = 1024, CA_FILE_LIMIT = 16 << 20 };

static bool is_one_line(const char *text)
{
    for (; *text; text++)
        if (((unsigned char)*text < ' ' && *text != '\t') || *text == 0x7F)
            return false;
    return true;
}

bool endpoint_has_header(const struct endpoint *endpoint, const char *name)
{
    size_t size = strcspn(name, ":");
    for (const char *line = buffer_text(&endpoint->headers); *line; line = strchr(line, '\n') + 1)
        if (strncasecmp(line, name, size) == 0 && line[size] == ':')
            return true;
    return false;
}

bool endpoint_add_header(struct endpoint *endpoint, struct arena *arena, const char *header,
                         struct error *error)
{
    static const char name_letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~";
    char *value = arena_strdup(arena, header), *name = text_trim(strsep(&value, ":"));
    if (!value || !*name || name[strspn(name, name_letters)])
        return fail(error, "expected a header, as Name: value");
    value = text_trim(value);
    if (!is_one_line(value))
        return fail(error, "the %.60s header holds a line break or a control character", name);
    if (strcasecmp(name, "Upgrade") == 0 || strcasecmp(name, "Connection") == 0 ||
        strncasecmp(name, "Sec-WebSocket-", strlen("Sec-WebSocket-")) == 0)
        return fail(error, "swarmtest writes the %.60s header itself%s", name,
                    strcasestr(name, "Protocol") ? "; use --subprotocol" : "");
    if (strcasecmp(name, "Host") == 0)
        endpoint->host_header = value;
    else
        buffer_printf(&endpoint->headers, "%s: %s\r\n", name, value);
    return endpoint->headers.size <= HEADERS_LIMIT ||
           fail(error, "the headers are larger than the limit of %d KiB", HEADERS_LIMIT >> 10);
}

bool endpoint_add_source(struct endpoint *endpoint, const char *address, struct error *error)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *found = NULL;
    if (getaddrinfo(address, NULL, &hints, &found) != 0)
        return fail(error, "expected an IP address, not \"%.60s\"", address);
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = (fd >= 0 && bind(fd, found->ai_addr, found->ai_addrlen) == 0) ||
              fail(error, "this machine cannot connect from %s: %s", address, strerror(errno));
    if (fd >= 0)
        close(fd);
    freeaddrinfo(found);
    APPEND(endpoint->sources, endpoint->source_count) = address;
    return ok;
}

static bool check_short_header(const char *name, const char *value, struct error *error)
{
    return !value || (is_one_line(value) && strlen(value) <= SHORT_HEADER_LIMIT) ||
           fail(error, "the %s must be one line of at most %d bytes", name, SHORT_HEADER_LIMIT);
}

static bool check_ca_file(const char *path, struct error *error)
{
    struct buffer text = {0};
    bool ok = file_read_text(path, CA_FILE_LIMIT, &text, error) &&
              (strstr(text.data, "CERTIFICATE-----") ||
               fail(error, "%s: holds no PEM certificate", path));
    buffer_free(&text);
    return ok;
}

bool endpoint_check_handshake(const struct endpoint *endpoint, struct error *error)
{
    if (endpoint->url.needs_framing && !endpoint->framing)
        return fail(error, "TCP does not mark where a message ends, so give --framing, or framing "
                           "under [run]: " FRAMING_CHOICES);
    return check_short_header("subprotocol", endpoint->subprotocols, error) &&
           check_short_header("origin", endpoint->origin, error) &&
           check_short_header("Host header", endpoint->host_header, error);
}

bool endpoint_check(const struct endpoint *endpoint, struct error *error)
{
    return endpoint_check_handshake(endpoint, error) &&
           (!endpoint->ca_file || check_ca_file(endpoint->ca_file, error));
}

const char *endpoint_preferring_ipv4(const struct endpoint *endpoint)
{
    for (int i = 0; i < endpoint->address_count; i++)
        if (!strchr(endpoint->addresses[i], ':'))
            return endpoint->addresses[i];
    return endpoint->addresses[0];
}

const char *endpoint_source_for(const struct endpoint *endpoint, const char *address, size_t *turn)
{
    for (size_t i = 0; i < endpoint->source_count; i++) {
        const char *source = endpoint->sources[(*turn)++ % endpoint->source_count];
        if (!strchr(source, ':') == !strchr(address, ':'))
            return source;
    }
    return NULL;
}

bool endpoint_resolve(struct endpoint *endpoint, struct error *error)
{
    struct addrinfo *found = NULL;
    int status = getaddrinfo(endpoint->url.host, NULL,
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        return fail(error, "cannot look up %s: %s", endpoint->url.host, gai_strerror(status));
    for (const struct addrinfo *at = found; at && endpoint->address_count < ADDRESS_LIMIT;
         at = at->ai_next)
        if (getnameinfo(at->ai_addr, at->ai_addrlen, endpoint->addresses[endpoint->address_count],
                        ADDRESS_SIZE, NULL, 0, NI_NUMERICHOST) == 0 &&
            (!endpoint->source_count ||
             endpoint_source_for(endpoint, endpoint->addresses[endpoint->address_count],
                                 &(size_t){0})))
            endpoint->address_count++;
    freeaddrinfo(found);
    if (!endpoint->address_count && endpoint->source_count)
        return fail(error, "%s has no address of the same IP version as --bind",
                    endpoint->url.host);
    return endpoint->address_count || fail(error, "%s has no address", endpoint->url.host);
}

void endpoint_free(struct endpoint *endpoint)
{
    buffer_free(&endpoint->headers);
    free(endpoint->sources);
}
