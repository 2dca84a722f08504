/* What the host promises every plugin. */
#include "support.h"

#include "testkit/state.h"

SUITE(dispatch);

static void start_with(const st_plugin *first, const st_plugin *second, uint32_t agents)
{
    kit = st_kit_new();
    cr_assert(st_kit_add(kit, first) && (!second || st_kit_add(kit, second)) &&
                  st_kit_start(kit, agents),
              "%s", st_kit_error(kit));
    for (uint32_t agent = 0; agent < agents; agent++)
        st_kit_connect(kit, agent);
}

static void report_message(st_ctx *ctx, const st_message *message)
{
    st_report(ctx, ST_FINDING(.rule = "seen", .severity = ST_BUG, .kind = message->data));
}

static const st_plugin parrot = {ST_PLUGIN_HEAD(ST_DETECTOR), .name = "parrot",
                                 .on_received = report_message};

Test(dispatch, a_broadcast_is_parsed_once)
{
    start(NULL, NULL, 50);
    for (uint32_t agent = 0; agent < 50; agent++) {
        st_kit_receive(kit, agent, "{\"seq\":1}");
        st_kit_receive(kit, agent, "{\"seq\":2}");
    }
    cr_expect_eq(kit->thread->payloads.parses, 2);
}

Test(dispatch, endless_kinds_make_a_bounded_number_of_groups_with_exact_counts)
{
    start_with(&parrot, NULL, 1);
    for (int i = 0; i < 20000; i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", i);
        st_kit_receive(kit, 0, text);
    }
    expect_findings("seen", 20000);
    cr_expect_eq(findings_group_count(kit->findings), 101);
}

Test(dispatch, a_fingerprint_depends_on_detector_rule_and_kind_alone)
{
    start_with(&parrot, NULL, 2);
    st_kit_receive(kit, 0, "a");
    st_kit_advance(kit, ST_SECONDS(5));
    st_kit_receive(kit, 1, "a");
    st_kit_receive(kit, 1, "b");
    /* Users store fingerprints, so this value must never change. */
    expect_field(0, "fingerprint", "146893ca");
    expect_field(1, "fingerprint", "146893ca");
    cr_expect_str_neq(st_kit_finding(kit, 2, "fingerprint"), "146893ca");
}

static void split_lines(st_ctx *ctx, const st_message *frame)
{
    for (const char *line = frame->data; *line;) {
        size_t size = strcspn(line, "\n");
        st_deliver(ctx, line, size, st_from_json(ctx, line, size));
        line += size + (line[size] == '\n');
    }
}

Test(dispatch, a_frame_may_hold_several_messages)
{
    static const st_plugin game = {ST_PLUGIN_HEAD(ST_ADAPTER), .name = "lines",
                                   .decode = split_lines};
    start_with(&game, &parrot, 1);
    st_kit_receive(kit, 0, "1\n2\n3");
    expect_findings("seen", 3);
    expect_field(2, "kind", "3");
}

static void share_id(st_ctx *ctx)
{
    uint32_t tenfold = 10 * ctx->view->agent;
    st_add_to_sample(ctx, &tenfold, 1);
    st_add_to_sample(ctx, (const char *)&tenfold + 1, sizeof tenfold - 1);
}

static void sum_shares(st_ctx *ctx, const st_check *check)
{
    (void)check;
    uint32_t sum = 0;
    for (uint32_t agent = 0; agent < ctx->run->agent_count; agent++) {
        const uint32_t *shared = st_sample_of(ctx, agent, NULL);
        sum += shared ? *shared : 0;
    }
    st_checked(ctx, sum);
}

Test(dispatch, a_detector_can_add_to_the_samples_of_playing_agents)
{
    static const st_plugin adder = {ST_PLUGIN_HEAD(ST_DETECTOR), .name = "adder",
                                    .on_sample = share_id, .on_check = sum_shares};
    start_with(&adder, NULL, 4);
    st_kit_close(kit, 2, 1000);
    st_kit_check(kit);
    cr_expect_eq(st_kit_checked(kit), 40);
}

static void meddle(st_ctx *ctx)
{
    st_send(ctx, "x", 1, 0);
}

Test(dispatch, a_detector_that_tries_to_play_is_an_error)
{
    static const st_plugin meddler = {ST_PLUGIN_HEAD(ST_DETECTOR), .name = "meddler",
                                      .on_connect = meddle};
    start_with(&meddler, NULL, 1);
    expect_contains(st_kit_error(kit), "meddler (the test) failed in on_connect");
    cr_expect_null(st_kit_last_sent(kit, 0));
}

Test(dispatch, fields_past_an_older_descriptors_size_are_not_read)
{
    st_plugin older = parrot;
    older.struct_size = offsetof(st_plugin, on_received);
    start_with(&older, NULL, 1);
    st_kit_receive(kit, 0, "a");
    expect_findings(NULL, 0);
}

static void prepare_by_http(st_ctx *ctx)
{
    st_http(ctx, ST_REQUEST(.url = "/login"));
}

static void connect_as_told(st_ctx *ctx, const st_response *response)
{
    st_connect(ctx, ST_HANDSHAKE(.url = st_get_text(ctx, response->value, "url")));
}

static void report_source(st_ctx *ctx, const st_signal *signal)
{
    st_report(ctx, ST_FINDING(.severity = ST_WARNING, .rule = "heard", .subject = signal->source));
}

Test(dispatch, the_kit_answers_http_calls_and_carries_signals)
{
    static const st_plugin game = {ST_PLUGIN_HEAD(ST_ADAPTER), .name = "game",
                                   .on_prepare = prepare_by_http, .on_response = connect_as_told};
    static const st_plugin ear = {ST_PLUGIN_HEAD(ST_DETECTOR), .name = "ear",
                                  .on_signal = report_source};
    st_kit *own = st_kit_new();
    cr_assert(st_kit_add(own, &game) && st_kit_add(own, &ear) && st_kit_start(own, 1));
    st_kit_prepare(own, 0);
    cr_expect_str_eq(st_kit_last_url(own, 0), "/login");
    st_kit_respond(own, 0, 200, "{\"url\":\"/play\"}");
    cr_expect_str_eq(st_kit_last_url(own, 0), "/play");
    st_kit_signal(own, ST_SIGNAL(.type = "note", .source = "planner"));
    cr_expect_str_eq(st_kit_finding(own, 0, "agentId"), "planner");
    st_kit_free(own);
}

static void ping_silently(st_ctx *ctx, int64_t id)
{
    (void)ctx, (void)id;
}

static void take_for_a_pong(st_ctx *ctx, const st_message *message)
{
    (void)message;
    st_pong(ctx, ST_OLDEST_PING);
}

static void report_trip(st_ctx *ctx, const st_round_trip *trip)
{
    st_report(ctx, ST_FINDING(.severity = ST_WARNING,
                              .rule = trip->flags & ST_TRIP_STALLED ? "ours" : "theirs",
                              .metadata = ST_FIELDS(ctx, {"us", st_int(ctx, trip->elapsed_us)})));
}

Test(dispatch, a_long_wait_before_our_own_stall_still_counts_up_to_it)
{
    static const st_plugin game = {ST_PLUGIN_HEAD(ST_ADAPTER), .name = "game",
                                   .on_connect = st_playing, .ping = ping_silently,
                                   .on_received = take_for_a_pong};
    static const st_plugin ear = {ST_PLUGIN_HEAD(ST_DETECTOR), .name = "ear",
                                  .on_round_trip = report_trip};
    st_kit *own = st_kit_new();
    cr_assert(st_kit_add(own, &game) && st_kit_add(own, &ear) && st_kit_start(own, 1));
    st_kit_connect(own, 0);
    st_kit_ping(own, 0);
    st_kit_advance(own, ST_SECONDS(2));
    st_kit_ping(own, 0);
    st_kit_stall(own, ST_MS(300));
    st_kit_receive(own, 0, "1");
    st_kit_receive(own, 0, "2");
    cr_expect_str_eq(st_kit_finding(own, 0, "rule"), "theirs");
    cr_expect_str_eq(st_kit_finding(own, 0, "metadata.us"), "2000000");
    cr_expect_str_eq(st_kit_finding(own, 1, "rule"), "ours");
    st_kit_free(own);
}
