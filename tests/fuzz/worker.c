/* What goes through the broker. The first byte chooses news, packets or a job. */
#include "cmd/cluster/job.h"
#include "cmd/cluster/link.h"
#include "cmd/cluster/updates.h"
#include "fuzz.h"
#include "report/report_json.h"
#include "report/summary.h"

#include <stdlib.h>

static struct error error;

static void take_news(struct workspace *workspace, const char *data, size_t size)
{
    static struct timeline timeline;
    struct session *session = workspace_session(workspace, 4);
    struct updates news = {0};
    struct buffer text = {0};
    struct console console = console_for(stdout);
    session_start(session, 0);
    while (next_part(&data, &size, &text) &&
           updates_take(&news, session, wire_of(text.data, text.size)))
        session_check(session, session->last_check_us + ST_SECONDS(2), &news.samples, 1);
    session_end(session, session->last_check_us);
    struct run_outcome outcome = {
        .session = session, .intent.criteria = &workspace->criteria, .timeline = &timeline};
    tally_merge(&outcome.observed.tally, &news.status.observed.tally);
    coverage_merge(&outcome.observed.coverage, &news.status.observed.coverage);
    outcome_judge(&outcome, NULL);
    report_json(&text, &outcome, true);
    summary_print(&console, &outcome, NULL);
    outcome_free(&outcome);
    updates_free(&news);
    buffer_free(&text);
}

static void take_packets(const char *data, size_t size)
{
    struct link link = {0};
    struct buffer part = {0}, out = {0};
    for (int64_t now_us = 1; next_part(&data, &size, &part); now_us += ST_MS(300)) {
        link_receive(&link, now_us, part.data, part.size);
        link_take(&link, &out);
        link_send(&link, part.data, part.size);
        link_next_packet(&link, now_us, 20, &out);
    }
    link_free(&link);
    buffer_free(&part);
    buffer_free(&out);
}

/* A job holds the hashes of this build, so the input is a list of changes to a real one. */
static void take_job(struct workspace *workspace, const unsigned char *changes, size_t size)
{
    static struct buffer real;
    struct buffer changed = {0};
    struct job job = {.certificates = -1};
    if (!real.size) {
        static struct tree_pool pool;
        static struct endpoint endpoint;
        struct arena *arena = &workspace->settings.arena;
        const st_value *row =
            value_of_members(arena, &(st_member){"token", value_of_text(arena, "t", 1)}, 1);
        workspace->credentials = value_of_items(arena, (const st_value *[]){row, row, row, row}, 4);
        workspace->run.url = "ws://127.0.0.1:9/?a={{token}}";
        settings_add_assignment(&workspace->settings, "run.chaos=drop,lag", &error);
        if (!load_trees(workspace, workspace->session, &pool, &error) ||
            !job_write(&real, workspace, &endpoint, &pool, &(struct share){2, 1, &(uint32_t){1}},
                       &error))
            abort();
    }
    buffer_add(&changed, real.data, real.size);
    for (size_t at = 0; at + 3 <= size; at += 3)
        changed.data[(size_t)(changes[at] << 8 | changes[at + 1]) % changed.size] =
            (char)changes[at + 2];
    workspace_find_plugins(&job.workspace, &error);
    struct wire wire = wire_of(changed.data, changed.size);
    if (!job_read(&job, &wire, &error) && size < 3)
        abort();
    job_free(&job);
    buffer_free(&changed);
}

void fuzz_worker(const char *data, size_t size)
{
    static struct workspace workspace;
    if (!workspace.session)
        open_workspace(&workspace, "tipo");
    if (!size || *data == 'j')
        take_job(&workspace, (const unsigned char *)data + !!size, size - !!size);
    else if (*data == 'p')
        take_packets(data + 1, size - 1);
    else
        take_news(&workspace, data + 1, size - 1);
}
