/* swarmtest record */
#include "app/flags.h"
#include "app/interrupt.h"
#include "app/module.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "cmd/record/relay.h"
#include "net/serve.h"
#include "net/transport.h"
#include "report/console.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define AT(field) offsetof(struct proxy, field)

static const st_option record_options[] = {
    {"url", ST_OPTION_TEXT, AT(url), NULL, 0, 0,
     "URL\tThe server: ws://, wss://, http://, https://, tcp://, tls://, udp:// or enet://"},
    {"framing", ST_OPTION_TEXT, AT(framing_name), NULL, 0, 0, "NAME\tFor TCP: " FRAMING_CHOICES},
    {"listen", ST_OPTION_TEXT, AT(listen), NULL, 0, 0,
     "[HOST:]PORT\tWhere the players connect; on loopback unless HOST is given"},
    {"out", OPTION_PATH, AT(out), "players.har", 0, 0, "FILE\tThe recording"},
    {"ca_file", OPTION_PATH, AT(ca_file), NULL, 0, 0, "FILE\tTrust these PEM certificates"},
    {"insecure", ST_OPTION_BOOL, AT(insecure), NULL, 0, 0, "\tAccept any TLS certificate"},
    {0},
};

static const struct command record_command = {
    .usage = "Usage: swarmtest record --url URL --listen PORT [FLAGS]\n\nPasses players' HTTP "
             "calls and connections on to "
             "the server, and saves them for init.\nPoint the clients at PORT, play, and press "
             "Ctrl-C.\n",
    .groups = (const struct flag_group[]){{"record", record_options, NULL}, {0}},
};

/* Waits for the relay's thread, if it has one, and frees its place. */
static void end_relay(struct relay *relay)
{
    if (relay->proxy)
        pthread_join(relay->thread, NULL);
    relay->proxy = NULL;
}

static void accept_client(struct proxy *proxy, int listener, struct relay *relays)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    int client =
        accept4(listener, (struct sockaddr *)&address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct relay *relay = relays;
    while (relay < relays + MOST_CONNECTIONS && relay->proxy && !relay->has_ended)
        relay++;
    if (client < 0)
        return;
    if (relay < relays + MOST_CONNECTIONS) {
        end_relay(relay);
        setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        *relay = (struct relay){proxy, .client = client};
        proxy_name_peer(&address, size, relay->peer, sizeof relay->peer);
        if (pthread_create(&relay->thread, NULL, relay_run, relay) == 0)
            return;
        relay->proxy = NULL;
    }
    proxy_note_turned_away();
    close(client);
}

static void serve(struct proxy *proxy, int listener)
{
    struct relay *relays = must_zalloc(MOST_CONNECTIONS, sizeof *relays);
    while (proxy_goes_on(proxy))
        if (poll(&(struct pollfd){listener, POLLIN, 0}, 1, POLL_MS) > 0)
            accept_client(proxy, listener, relays);
    proxy->is_stopping = true;
    for (size_t i = 0; i < MOST_CONNECTIONS; i++)
        end_relay(&relays[i]);
    free(relays);
}

static bool read_options(struct command_line *line, struct proxy *proxy, struct error *error)
{
    struct arena *arena = &line->flags.arena;
    if (!options_set_defaults(arena, record_options, proxy, error) ||
        !options_apply(&line->flags, "record", record_options, proxy, error))
        return false;
    if (!proxy->url || !proxy->listen)
        return fail(error, "record needs --url and --listen, as in: swarmtest record --url "
                           "ws://localhost:8080 --listen 9000");
    const char *url = text_starts_with(proxy->url, "http")
                          ? arena_printf(arena, "ws%s", proxy->url + strlen("http"))
                          : proxy->url;
    if (!url_parse(arena, url, &proxy->server.url, error))
        return fail_in(error, "--url");
    const struct transport *transport = proxy->server.url.transport;
    if (proxy->framing_name && transport->is_framed &&
        !framing_named(proxy->framing_name, &proxy->server.framing, error))
        return fail_in(error, "--framing");
    if (transport->is_framed && !proxy->server.framing)
        return fail(error, "TCP needs --framing: " FRAMING_CHOICES);
    if (transport->is_udp && !endpoint_resolve(&proxy->server, error))
        return false;
    const char *colon = strrchr(proxy->listen, ':');
    bool is_local = host_is_localhost(proxy->server.url.host) ||
                    st_list_has("127.0.0.1\0::1\0", proxy->server.url.host);
    if (is_local && strtol(colon ? colon + 1 : proxy->listen, NULL, 10) == proxy->server.url.port)
        return fail(error, "--listen: port %d is the server's own; give another",
                    proxy->server.url.port);
    if (file_exists(proxy->out) || folder_exists(proxy->out))
        return fail(error,
                    "%s: it exists already, and was left as it is; give another name with --out",
                    proxy->out);
    return !proxy->ca_file || file_exists(proxy->ca_file) ||
           fail(error, "--ca-file: there is no file %s", proxy->ca_file);
}

static int record(struct command_line *line, struct proxy *proxy, struct error *error)
{
    struct console console = console_for(stdout);
    if (!read_options(line, proxy, error))
        return EXIT_USAGE;
    const struct transport *transport = proxy->server.url.transport;
    int listener = listen_on(proxy->listen, transport->is_udp, error);
    if (listener < 0) {
        error_prefix(error, "--listen");
        return EXIT_USAGE;
    }
    /* A recording holds passwords and tokens. It is written now too, to find out that it can be. */
    umask(S_IRWXG | S_IRWXO);
    bool can_write = archive_write(&proxy->archive, proxy->out, error);
    if (can_write) {
        interrupt_install();
        console_line(
            &console, STYLE_PLAIN,
            "Passing %s%s on to %s. Point the players' clients there, play, and press Ctrl-C.",
            strchr(proxy->listen, ':') ? "" : "127.0.0.1:", proxy->listen,
            proxy->server.url.authority);
        fflush(stdout);
        if (strcmp(transport->scheme, "enet://") == 0)
            can_write = relay_enet(proxy, listener, error);
        else
            (transport->is_udp ? relay_datagrams : serve)(proxy, listener);
    }
    close(listener);
    if (!can_write || !archive_write(&proxy->archive, proxy->out, error))
        return can_write ? EXIT_ERROR : EXIT_USAGE;
    unsigned sockets = proxy->sockets_seen;
    size_t calls = proxy->archive.count - sockets;
    console_line(&console, STYLE_PLAIN,
                 "Wrote %s, with %u %s%s and %zu HTTP call%s. It holds the players' "
                 "passwords and tokens.",
                 proxy->out, sockets, transport->name, plural(sockets), calls, plural(calls));
    bool has_game = sockets || archive_has_polling(&proxy->archive);
    if (has_game)
        console_line(&console, STYLE_PLAIN, "Next: swarmtest init --from %s", proxy->out);
    else
        console_line(&console, STYLE_YELLOW,
                     "No %s came through, so there is nothing to draft from. Does the "
                     "client connect to another address?",
                     transport->name);
    return has_game ? EXIT_PASS : EXIT_INCONCLUSIVE;
}

static int command_record(int argc, char **argv)
{
    struct command_line line = {0};
    struct proxy proxy = {.archive.lock = PTHREAD_MUTEX_INITIALIZER};
    struct error error;
    int code = EXIT_USAGE;
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (command_line_parse(&line, &record_command, argc - 1, argv + 1, &error))
        code = line.wants_help ? EXIT_PASS : record(&line, &proxy, &error);
    if (code == EXIT_USAGE || code == EXIT_ERROR)
        notice("%s", error.text);
    else if (line.wants_help)
        command_print_help(&record_command);
    archive_free(&proxy.archive);
    settings_free(&line.flags);
    curl_global_cleanup();
    return code;
}

const struct module *swarmtest_module(void)
{
    static const struct module module = {.version = SWARMTEST_VERSION, .command = command_record};
    return &module;
}
