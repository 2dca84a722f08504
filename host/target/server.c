#include "target/server.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/credentials.h"
#include "engine/event.h"
#include "net/net.h"
#include "net/url.h"
#include "target/process.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PROBE_PAUSE_US = 4 * US_PER_MS,
    START_POLL_US = 10 * US_PER_MS,
    PROBE_PATIENCE_US = US_PER_SECOND,
    REFUSING_US = 3 * US_PER_SECOND,
    IN_FLIGHT_US = 3 * US_PER_SECOND,
    STEPS_IN_FLIGHT = 20,
    LOG_BYTES = 64 << 20,
    LINES_QUOTED = 3,
    UNAUTHORIZED = 401,
    FORBIDDEN = 403,
};

struct server {
    struct server_setup setup;
    struct process process;
    enum server_state state;
    struct server_record record;
    int64_t started_us, next_usage_us; /* on the steady clock */
    struct session *session; /* during a poll; NULL while no session is there to be told */
    int64_t now_us;
    double earlier_cpu_seconds;
    FILE *log;
    size_t logged;
    char last_lines[LINES_QUOTED][200];
    struct arena arena;
    struct net_loop *loop;
    struct endpoint endpoint, probed;
    struct connection probe;
    bool probing, answered, is_a_daemon;
    int64_t probe_due_us, first_refused_us;
    struct error probe_failure;
};

int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return 0;
    if (bind(fd, (struct sockaddr *)&address, sizeof address) == 0)
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    close(fd);
    return ntohs(address.sin_port);
}

static void on_opened(struct connection *probe)
{
    CONTAINER_OF(probe, struct server, probe)->answered = true;
    net_close(probe, 1000);
}

/* A server that asks who we are is up, too. So is one that keeps saying that the request is wrong,
 * since only the adapter may know the right path. */
static void on_ended(struct connection *probe, const struct ending *ending)
{
    struct server *server = CONTAINER_OF(probe, struct server, probe);
    bool is_refused = ending->kind == ENDED_REJECTED && ending->code / 100 == 4;
    if (is_refused && !server->first_refused_us)
        server->first_refused_us = clock_steady_us();
    server->answered |= is_refused && (ending->code == UNAUTHORIZED || ending->code == FORBIDDEN ||
                                       clock_steady_us() - server->first_refused_us > REFUSING_US);
    server->probing = false;
    server->probe_due_us = clock_steady_us() + PROBE_PAUSE_US;
    error_set(&server->probe_failure, "%s", ending->text);
}

static void probe(struct server *server)
{
    static const struct net_handlers handlers = {.opened = on_opened, .ended = on_ended};
    if (server->probed.url.transport->is_udp) {
        server->answered = net_udp_port_is_bound(server->probed.url.port);
        error_set(&server->probe_failure, "nothing has bound that UDP port");
    } else if (clock_steady_us() >= server->probe_due_us) {
        if (server->probing)
            error_set(&server->probe_failure,
                      "the port is open, but the handshake was not answered");
        net_abort(&server->probe);
        server->probing = true;
        server->probe_due_us = clock_steady_us() + PROBE_PATIENCE_US;
        net_connect(server->loop, &server->probe, &server->probed, &handlers);
    }
    net_loop_poll(server->loop);
}

static bool answers_now(struct server *server)
{
    int64_t until_us = clock_steady_us() + PROBE_PATIENCE_US / 2;
    server->answered = false;
    server->probe_due_us = 0;
    for (probe(server); server->probing && !server->answered && clock_steady_us() < until_us;
         net_loop_poll(server->loop))
        clock_sleep_us(US_PER_MS);
    return server->answered;
}

struct server *server_new(const struct server_setup *setup, struct error *error)
{
    struct server *server = must_zalloc(1, sizeof *server);
    server->setup = *setup;
    server->probed = *setup->endpoint;
    server->loop = net_loop_new(&(struct net_setup){.endpoint = &server->probed,
                                                    .max_message_bytes = 1 << 20,
                                                    .max_unsent_bytes = 1 << 10},
                                error);
    if (server->loop && setup->log_path && !(server->log = fopen(setup->log_path, "w+e")))
        error_set(error, "%s: cannot be written: %s", setup->log_path, strerror(errno));
    else if (server->loop)
        return server;
    server_free(server);
    return NULL;
}

static void on_line(void *user, char *line)
{
    struct server *server = user;
    struct buffer safe = {0};
    secrets_mask(server->session ? server->session->setup.secrets : server->setup.secrets, line,
                 strlen(line));
    for (char *tab = line; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    text_add_printable(&safe, line, strlen(line));
    if (server->log && server->logged < LOG_BYTES)
        server->logged += (size_t)fprintf(server->log, "%s\n", buffer_text(&safe));
    buffer_free(&safe);
    if (*line) {
        char shown[sizeof *server->last_lines - 1];
        snprintf(shown, sizeof shown, "%s", line);
        memmove(server->last_lines[0], server->last_lines[1],
                sizeof server->last_lines - sizeof *server->last_lines);
        snprintf(server->last_lines[LINES_QUOTED - 1], sizeof *server->last_lines, "%s ",
                 text_trim(shown));
        if (*line != ' ' && (strstr(line, "Error") || strstr(line, "Exception"))) {
            snprintf(server->record.last_error, sizeof server->record.last_error, "%s", shown);
            server->record.error_lines++;
        }
    }
    if (server->session)
        event_tell_server(server->session, server->now_us,
                          &(st_server_news){.struct_size = sizeof(st_server_news),
                                            .kind = ST_SERVER_OUTPUT,
                                            .line = line});
}

static void launch(struct server *server)
{
    server->answered = false;
    server->first_refused_us = 0;
    server->started_us = clock_steady_us();
    server->earlier_cpu_seconds = server->record.cpu_seconds;
    struct buffer command = {0};
    const char *rest = server->setup.command;
    for (const char *at = NULL; (at = strstr(rest, PORT_PLACEHOLDER));
         rest = at + strlen(PORT_PLACEHOLDER))
        buffer_printf(&command, "%.*s%d", (int)(at - rest), rest, server->endpoint.url.port);
    buffer_add_text(&command, rest);
    server->state = process_start(&server->process, command.data, &server->record.failure)
                        ? SERVER_STARTING
                        : SERVER_GONE;
    buffer_free(&command);
}

static const st_value *steps_in_flight(struct server *server, struct arena *arena)
{
    struct session *session = server->session;
    struct step_list list =
        step_log_between(&session->steps, server->now_us - IN_FLIGHT_US, server->now_us);
    const st_value *steps[STEPS_IN_FLIGHT];
    size_t count = 0;
    for (size_t i = list.count;
         i-- > 0 && count < STEPS_IN_FLIGHT && list.all[i].kind != STEP_RESTART;) {
        const struct past_step *step = &list.all[i];
        if (step->kind != STEP_ACTS)
            continue;
        const char *text = arena_printf(
            arena, "agent-%u, %lld ms before: %s %.200s%s%s", step->agent,
            (long long)(server->now_us - step->time_us) / US_PER_MS,
            step->action < 0 ? "" : session->setup.adapter->is.actions[step->action].name,
            step->action < 0 ? "" : step->text, step->misbehaviour.kind ? " with chaos: " : "",
            step->misbehaviour.kind ? misbehaviour_describe(arena, &step->misbehaviour) : "");
        steps[count++] = value_of_string(arena, text);
    }
    step_list_free(&list);
    return value_of_items(arena, steps, count);
}

static void give_up(struct server *server, const char *how)
{
    const char *quoted = arena_printf(&server->arena, "%s%s%s", server->last_lines[0],
                                      server->last_lines[1], server->last_lines[2]);
    if (strstr(quoted, server->record.last_error))
        error_set(&server->record.failure, "the server %s%s%s", how,
                  *quoted ? "; it last printed: " : "", text_trim((char *)quoted));
    else
        error_set(&server->record.failure, "the server %s; it printed: %s", how,
                  server->record.last_error);
    server->state = SERVER_GONE;
}

/* What it left running is stopped only at the end, lest the agents take that for a crash. */
static bool refuse_daemon(struct server *server)
{
    server->is_a_daemon =
        server->state == SERVER_UP ? answers_now(server) : process_has_survivors(&server->process);
    if (!server->is_a_daemon)
        return false;
    error_set(&server->record.failure,
              "the command of --server put the server in the background, where its crashes cannot "
              "be seen; keep it in the foreground, with no & and no daemon option");
    server->state = SERVER_GONE;
    return true;
}

static void handle_exit(struct server *server, st_server_news *news, bool may_restart)
{
    struct arena arena = {0};
    process_read(&server->process, true, on_line, server);
    if (!news->status && !news->signal && refuse_daemon(server))
        return;
    process_stop(&server->process, 0);
    if (server->state == SERVER_STARTING) {
        give_up(server,
                arena_printf(&arena, "ended with %s %d before it took a connection",
                             news->signal ? "signal" : "status", news->signal + news->status));
    } else {
        server->record.deaths++;
        if (server->session) {
            news->in_flight = steps_in_flight(server, &arena);
            event_tell_server(server->session, server->now_us, news);
        }
        server->state = SERVER_GONE;
        if (may_restart)
            launch(server);
    }
    arena_free(&arena);
}

static void sample_usage(struct server *server, uint32_t playing)
{
    struct process_usage usage = process_usage(&server->process);
    struct server_record *record = &server->record;
    server->next_usage_us = clock_steady_us() + US_PER_SECOND;
    record->peak_memory_bytes = usage.memory_bytes > record->peak_memory_bytes
                                    ? usage.memory_bytes
                                    : record->peak_memory_bytes;
    if (!usage.memory_bytes)
        return;
    record->cpu_seconds = server->earlier_cpu_seconds + usage.cpu_seconds;
    event_tell_server(server->session, server->now_us,
                      &(st_server_news){.struct_size = sizeof(st_server_news),
                                        .kind = ST_SERVER_USAGE,
                                        .memory_bytes = usage.memory_bytes,
                                        .cpu_seconds = record->cpu_seconds,
                                        .playing = playing});
}

enum server_state server_poll(struct server *server, struct session *session, int64_t now_us,
                              uint32_t playing, bool may_restart)
{
    st_server_news news = {.struct_size = sizeof news, .kind = ST_SERVER_EXIT};
    server->session = session;
    server->now_us = now_us;
    if (server->state == SERVER_GONE)
        return SERVER_GONE;
    process_read(&server->process, false, on_line, server);
    if (process_has_ended(&server->process, &news.status, &news.signal)) {
        handle_exit(server, &news, may_restart);
    } else if (server->state == SERVER_UP) {
        if (server->probing)
            net_loop_poll(server->loop);
        if (session && clock_steady_us() >= server->next_usage_us)
            sample_usage(server, playing);
    } else if (server->answered) {
        server->state = SERVER_UP;
    } else if (clock_steady_us() - server->started_us > server->setup.timeout_us) {
        give_up(server,
                arena_printf(&server->arena,
                             "took no connection within %s (%.200s; see --server-probe)",
                             time_text(server->setup.timeout_us).text, server->probe_failure.text));
    } else {
        probe(server);
    }
    if (server->log)
        fflush(server->log);
    return server->state;
}

static bool prepare_probe(struct server *server, struct error *error)
{
    const struct server_setup *setup = &server->setup;
    struct arena *arena = &server->arena;
    server->endpoint = *setup->endpoint;
    if (setup->picks_port && strstr(setup->command, PORT_PLACEHOLDER))
        url_set_port(arena, &server->endpoint.url, free_port());
    const char *path =
        credentials_fill(arena, setup->probe_path ? setup->probe_path : setup->endpoint->url.path,
                         setup->credentials, 0, true, error);
    const char *headers = credentials_fill(arena, buffer_text(&setup->endpoint->headers),
                                           setup->credentials, 0, false, error);
    server->probed = server->endpoint;
    server->probed.headers = (struct buffer){(char *)headers, headers ? strlen(headers) : 0, 0};
    return path && headers &&
           url_resolve(arena, &server->endpoint.url, path, &server->probed.url, error);
}

static void stop(struct server *server)
{
    process_stop_strays(&server->process, server->setup.stop_patience_us);
    process_stop(&server->process, server->setup.stop_patience_us);
    net_abort(&server->probe);
}

bool server_start(struct server *server, bool (*should_stop)(void *user), void *user)
{
    struct error *error = &server->record.failure;
    if (server->is_a_daemon)
        return false;
    stop(server);
    arena_reset(&server->arena);
    server->state = SERVER_GONE;
    *error->text = '\0';
    if (!prepare_probe(server, error))
        return false;
    if (answers_now(server))
        return fail(error,
                    "a server answers at %s already, so --server would not be the one played",
                    server->endpoint.url.authority);
    for (launch(server);
         server_poll(server, NULL, 0, 0, false) == SERVER_STARTING && !should_stop(user);)
        clock_sleep_us(server->answered ? 0 : START_POLL_US);
    return server->state == SERVER_UP;
}

const struct endpoint *server_endpoint(const struct server *server)
{
    return &server->endpoint;
}

const struct server_record *server_record(const struct server *server)
{
    return &server->record;
}

/* The server may have logged a token before any agent had it, so the whole log is masked again. */
static void close_log(FILE *log, struct secrets *secrets)
{
    struct stat status = {0};
    size_t size = fflush(log) == 0 && fstat(fileno(log), &status) == 0 ? (size_t)status.st_size : 0;
    char *text =
        size ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(log), 0) : MAP_FAILED;
    if (text != MAP_FAILED) {
        secrets_mask(secrets, text, size);
        munmap(text, size);
    }
    fclose(log);
}

void server_free(struct server *server)
{
    if (!server)
        return;
    stop(server);
    net_loop_free(server->loop);
    if (server->log)
        close_log(server->log, server->setup.secrets);
    arena_free(&server->arena);
    free(server);
}
