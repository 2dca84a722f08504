/*
 * The coordinator's work for one check over a simulated swarm: setup-million AGENTS. Each agent
 * logs in to Tipo and sees a room of ten, through the real adapter and detectors, and is then
 * sampled.
 */
#include "app/workspace.h"
#include "base/clock.h"
#include "engine/lifecycle.h"
#include "engine/messages.h"
#include "engine/sample.h"
#include "engine/session.h"

#include <stdlib.h>
#include <sys/resource.h>

enum { ROOM = 10, CHECKS = 5, INTERVAL_US = 2 * US_PER_SECOND };

static void hear(struct agent *agent, struct buffer *frame)
{
    agent_frame(agent, frame->data, frame->size, false);
    buffer_truncate(frame, 0);
}

static void add_sample(struct thread_context *thread, uint32_t id, uint32_t rooms,
                       struct buffer *batch)
{
    struct agent agent;
    struct buffer frame = {0};
    agent_init(&agent, thread, NULL, id);
    agent_prepare(&agent);
    agent_open(&agent);
    agent_greet(&agent);
    buffer_printf(&frame,
                  "{\"type\":\"ConnectAccepted\",\"player_id\":\"p%u\",\"level\":1,\"max_team_"
                  "size\":6,\"team\":[],\"inventory\":[\"i%u\"],\"stations\":[]}",
                  id, id);
    hear(&agent, &frame);
    buffer_printf(&frame,
                  "{\"type\":\"RoomState\",\"station\":\"s\",\"room\":\"r%u\",\"capacity\":%d,"
                  "\"seq\":1,\"items\":[],\"exits\":[],\"players\":[",
                  id % rooms, ROOM);
    for (uint32_t other = id % rooms; other < rooms * ROOM; other += rooms)
        if (other != id)
            buffer_printf(&frame, "\"p%u\",", other);
    frame.data[frame.size - 1] = ']';
    buffer_add_char(&frame, '}');
    hear(&agent, &frame);
    agent_sample(&agent, batch);
    agent_free(&agent);
    buffer_free(&frame);
}

int main(int argc, char **argv)
{
    struct workspace workspace = {.line.config = "/dev/null"};
    struct error error;
    struct buffer batch = {0};
    struct rusage usage;
    uint32_t agents = argc > 1 ? (uint32_t)strtoul(argv[1], NULL, 10) / ROOM * ROOM : 1000000;
    if (!agents)
        return EXIT_USAGE;
    if (!settings_add_assignment(&workspace.line.flags, "run.game=tipo", &error) ||
        !workspace_load(&workspace, &error) || !workspace_open_adapter(&workspace, &error) ||
        !workspace_open_detectors(&workspace, &error)) {
        notice("%s", error.text);
        return EXIT_USAGE;
    }
    struct session *session = workspace_session(&workspace, agents);
    struct thread_context *thread = thread_context_new(session);
    thread_context_claim(thread);
    session_start(session, 0);
    for (uint32_t id = 0; id < agents; id++)
        add_sample(thread, id, agents / ROOM, &batch);
    printf("%u samples of %zu bytes each; seconds for a check:", agents, batch.size / agents);
    for (int64_t check = 1; check <= CHECKS; check++) {
        int64_t began_us = clock_steady_us();
        if (!sample_batch_is_sound(&batch, agents))
            return EXIT_ERROR;
        session_check(session, check * INTERVAL_US, &batch, 1);
        printf(" %.2f", (double)(clock_steady_us() - began_us) / US_PER_SECOND);
    }
    getrusage(RUSAGE_SELF, &usage);
    printf("\n%ld MiB at most; %zu groups of findings; checks by", usage.ru_maxrss >> 10,
           findings_group_count(workspace.findings));
    for (size_t instance = 0; instance < session->instance_count; instance++)
        if (session->instances[instance].plugin->is.on_check)
            printf(" %s %llu", session->instances[instance].plugin->is.name,
                   (unsigned long long)session->serial->tally.count.checks[instance]);
    putchar('\n');
    return EXIT_PASS;
}
