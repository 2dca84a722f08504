/* The run's server and credentials, and the secrets among them. */
#include "app/inputs.h"
#include "base/text.h"
#include "config/credentials.h"
#include "net/transport.h"
#include "net/url.h"

#include <string.h>

/* A server may repeat any one part of a header or a query, so each is hidden on its own too. */
static void hide_parts(struct secrets *secrets, const char *text, const char *separators)
{
    while (*text) {
        size_t size = strcspn(text, separators);
        const char *equals = memchr(text, '=', size);
        bool is_template = memmem(text, size, "{{", 2);
        size_t value_size = equals ? (size_t)(text + size - equals - 1) : 0;
        /* A short value alone would match ordinary words, so it is hidden with its name. */
        if (!is_template && value_size >= SHORTEST_SECRET)
            secrets_add(secrets, equals + 1, value_size);
        else if (!is_template && equals)
            secrets_add(secrets, text, size);
        else if (!is_template)
            secrets_add_if_long(secrets, text, size);
        text += size + (text[size] != '\0');
    }
}

static void hide_environment(struct workspace *workspace, const struct url *url)
{
    for (size_t i = 0; i < workspace->settings.environment_count; i++) {
        const char *value = workspace->settings.environment_values[i];
        const char *authority = strstr(value, url->authority);
        if (authority) {
            const char *rest = authority + strlen(url->authority);
            secrets_add_if_long(workspace->secrets, value, (size_t)(authority - value));
            secrets_add_if_long(workspace->secrets, rest, strlen(rest));
            hide_parts(workspace->secrets, rest, "/?&");
        } else if (!strstr(url->authority, value)) {
            secrets_add_if_long(workspace->secrets, value, strlen(value));
        }
    }
}

static bool header_is(const char *header, const char *name, size_t size)
{
    return strncasecmp(header, name, size) == 0 && header[size + strspn(header + size, " ")] == ':';
}

static void hide_header(struct workspace *workspace, const char *header)
{
    struct arena *arena = &workspace->settings.arena;
    const char *colon = strchr(header, ':');
    if (!colon || !secrets_name_suggests_one(arena_copy(arena, header, (size_t)(colon - header))))
        return;
    const char *value = text_trim(arena_strdup(arena, colon + 1)),
               *credentials = strrchr(value, ' ');
    hide_parts(workspace->secrets, value, "; ,");
    /* What fills a template is hidden as a column of the credentials. */
    if (strstr(value, "{{"))
        return;
    secrets_add(workspace->secrets, value, strlen(value));
    if (credentials)
        secrets_add(workspace->secrets, credentials + 1, strlen(credentials + 1));
}

/* Hides the query's values whose names suggest a secret, and a JSON Web Token anywhere. */
static void hide_tokens(struct workspace *workspace, const char *url)
{
    struct arena *arena = &workspace->settings.arena;
    for (const char *at = url; (at = strstr(at, "eyJ")); at += strcspn(at, "/?&#"))
        secrets_add_if_long(workspace->secrets, at, strcspn(at, "/?&#"));
    for (const char *at = strchr(url, '?'); at; at = strchr(at + 1, '&')) {
        char *pair = arena_copy(arena, at + 1, strcspn(at + 1, "&#")), *equals = strchr(pair, '=');
        if (!equals || strstr(pair, "{{") ||
            !secrets_name_suggests_one(arena_copy(arena, pair, (size_t)(equals - pair))))
            continue;
        const char *plain = url_unescape(arena, equals + 1);
        hide_parts(workspace->secrets, pair, "");
        secrets_add_if_long(workspace->secrets, plain, strlen(plain));
    }
}

static bool flag_displaces(const struct settings *settings, const struct setting *header)
{
    for (size_t i = 0; header->folder && i < settings->count; i++)
        if (!settings->all[i].folder && setting_is(&settings->all[i], "run", "header") &&
            header_is(settings->all[i].value, header->value, strcspn(header->value, " :")))
            return true;
    return false;
}

bool load_sources(struct workspace *workspace, struct endpoint *endpoint, struct error *error)
{
    ST_EACH (address, workspace->run.bind ? workspace->run.bind : "")
        if (!endpoint_add_source(endpoint, address, error))
            return fail_in(error, "%s", settings_find(&workspace->settings, "run", "bind")->origin);
    return true;
}

/* Under {port} in --server, the URL gets a free port. It may say {port} too, or be left out. */
static bool read_url(struct workspace *workspace, struct endpoint *endpoint, struct error *error)
{
    struct run_options *run = &workspace->run;
    struct arena *arena = &workspace->settings.arena;
    bool picks_port = strstr(or_empty(run->server), PORT_PLACEHOLDER);
    if (!run->url && !picks_port)
        return fail(error, "which server? Give --url ws://HOST:PORT, or set url under [run] in %s",
                    workspace->ini_path ? workspace->ini_path : DEFAULT_INI);
    const char *url = run->url ? run->url : "ws://127.0.0.1",
               *at = strstr(url, ":" PORT_PLACEHOLDER);
    if (at && picks_port)
        url = arena_printf(arena, "%.*s:80%s", (int)(at - url), url,
                           at + strlen(":" PORT_PLACEHOLDER));
    if (!url_parse(arena, url, &endpoint->url, error))
        return fail_in(error, "%s", settings_find(&workspace->settings, "run", "url")->origin);
    if (!picks_port)
        return true;
    endpoint->replaced_port = endpoint->url.port;
    url_set_port(arena, &endpoint->url, free_port());
    const char *authority = strstr(url, "//") + 2;
    run->url = arena_printf(arena, "%.*s%s%s", (int)(authority - url), url, endpoint->url.authority,
                            authority + strcspn(authority, "/?#"));
    return true;
}

static bool read_transport(struct workspace *workspace, struct endpoint *endpoint,
                           struct error *error)
{
    const struct transport *transport = endpoint->url.transport;
    const char *framing = workspace->run.framing;
    endpoint->offers_deflate = !workspace->run.no_deflate;
    if (framing && !framing_named(framing, &endpoint->framing, error))
        return fail_in(error, "%s", settings_find(&workspace->settings, "run", "framing")->origin);
    return !transport->only_codec || !workspace->adapter ||
           strcmp(or_empty(workspace->adapter->is.codec_name), transport->only_codec) == 0 ||
           fail(error,
                "%s: %s is for an adapter with the %s codec; for a WebSocket, the URL must start "
                "with ws:// or wss://",
                settings_find(&workspace->settings, "run", "url")->origin,
                url_scheme(&endpoint->url), transport->only_codec);
}

bool load_endpoint(struct workspace *workspace, struct endpoint *endpoint, struct error *error)
{
    const struct run_options *run = &workspace->run;
    struct settings *settings = &workspace->settings;
    if (!read_url(workspace, endpoint, error) || !read_transport(workspace, endpoint, error))
        return false;
    workspace->url_path = endpoint->url.path;
    hide_environment(workspace, &endpoint->url);
    hide_tokens(workspace, run->url);
    hide_tokens(workspace, or_empty(run->server_probe));
    hide_tokens(workspace, or_empty(run->subprotocol));
    for (const struct setting *header = settings->all; header < settings->all + settings->count;
         header++) {
        if (!setting_is(header, "run", "header") || flag_displaces(settings, header))
            continue;
        hide_header(workspace, header->value);
        if (!endpoint_add_header(endpoint, &settings->arena, header->value, error))
            return fail_in(error, "%s", header->origin);
    }
    endpoint->subprotocols = run->subprotocol && *run->subprotocol ? run->subprotocol : NULL;
    endpoint->origin = run->origin && *run->origin ? run->origin : NULL;
    endpoint->ca_file = run->ca_file;
    endpoint->insecure = run->insecure;
    return load_sources(workspace, endpoint, error) && endpoint_check(endpoint, error);
}

bool load_credentials(struct workspace *workspace, const struct endpoint *endpoint,
                      struct error *error)
{
    const struct run_options *run = &workspace->run;
    struct arena *arena = &workspace->settings.arena;
    if (run->credentials && !(workspace->credentials =
                                  credentials_load(arena, run->credentials, (uint32_t)run->agents,
                                                   run->secret_columns, workspace->secrets, error)))
        return false;
    const st_value *row = value_at(workspace->credentials, 0);
    if (!credentials_fill(arena, endpoint->url.path, row, 0, true, error))
        return fail_in(error, "the URL");
    return credentials_fill(arena, buffer_text(&endpoint->headers), row, 0, false, error) ||
           fail_in(error, "a header");
}
