#include "support.h"

SUITE(crash);

static void quiet_for(int64_t us)
{
    st_kit_advance(kit, us);
    st_kit_tick(kit, 0);
}

Test(crash, each_close_code_gets_its_rule)
{
    const uint16_t codes[] = {1000, 1001, 1006, 1002, 1005, 4000};
    start(TEXTS("plugins/crash"), NULL, 6);
    for (uint32_t i = 0; i < 6; i++)
        st_kit_close(kit, i, codes[i]);
    expect_findings("abnormal_close", 1);
    expect_findings("unexpected_close", 2);
    expect_field(0, "severity", "crash");
    expect_contains(st_kit_finding(kit, 1, "description"), "closed with 1002");
    expect_field(2, "metadata.code", "4000");
    expect_field(2, "severity", "bug");
}

Test(crash, a_code_that_the_adapter_expects_is_no_finding)
{
    static const st_plugin game = {ST_PLUGIN_HEAD(ST_ADAPTER), .name = "game",
                                   .expected_closes = "4000, 4001"};
    kit = st_kit_new();
    cr_assert(st_kit_add(kit, &game) && st_kit_load(kit, BUILD_DIR "/plugins/crash.so") &&
              st_kit_start(kit, 2));
    for (uint32_t agent = 0; agent < 2; agent++) {
        st_kit_connect(kit, agent);
        st_kit_close(kit, agent, (uint16_t)(4001 + agent));
    }
    expect_findings(NULL, 1);
    expect_field(0, "metadata.code", "4002");
}

Test(crash, a_failed_connect_is_one_finding)
{
    start(TEXTS("plugins/crash"), NULL, 1);
    st_kit_connect_fails(kit, 0, "refused");
    expect_findings(NULL, 1);
    expect_field(0, "metadata.error", "refused");
}

Test(crash, context_is_the_last_five_messages)
{
    start(TEXTS("plugins/crash"), NULL, 1);
    for (const char *const *text = TEXTS("1", "2", "3", "4", "5", "6", "7"); *text; text++)
        st_kit_receive(kit, 0, *text);
    st_kit_close(kit, 0, 1006);
    expect_field(0, "context.0.raw", "3");
    expect_field(0, "context.4.raw", "7");
    cr_expect_null(st_kit_finding(kit, 0, "context.5"));
}

Test(crash, silence_starts_at_thirty_seconds_and_is_reported_once)
{
    start(TEXTS("plugins/crash"), NULL, 1);
    st_kit_advance(kit, ST_SECONDS(20));
    st_kit_receive(kit, 0, "x");
    quiet_for(ST_SECONDS(30) - 1);
    expect_findings(NULL, 0);
    quiet_for(1);
    expect_findings("silent_server", 1);
    st_kit_receive(kit, 0, "x");
    quiet_for(ST_SECONDS(60));
    expect_findings(NULL, 1);
}

Test(crash, our_own_stall_is_not_silence)
{
    start(TEXTS("plugins/crash"), NULL, 1);
    st_kit_stall(kit, ST_SECONDS(100));
    quiet_for(ST_SECONDS(29));
    expect_findings(NULL, 0);
    quiet_for(ST_SECONDS(1));
    expect_findings("silent_server", 1);
}

Test(crash, a_drop_just_after_a_long_stall_is_not_blamed)
{
    start(TEXTS("plugins/crash"), NULL, 2);
    st_kit_stall(kit, ST_SECONDS(2));
    st_kit_close(kit, 0, 1006);
    expect_findings(NULL, 0);
    st_kit_advance(kit, ST_SECONDS(2));
    st_kit_close(kit, 1, 1006);
    expect_findings(NULL, 1);
}

Test(crash, a_websocket_pong_ends_silence_only_under_raw)
{
    for (int raw = 0; raw < 2; raw++) {
        start(raw ? TEXTS("plugins/crash", "adapters/raw") : TEXTS("plugins/crash"), NULL, 1);
        st_kit_round_trip(kit, 0, ST_SECONDS(20));
        quiet_for(ST_SECONDS(20));
        expect_findings("silent_server", raw ? 0U : 1U);
    }
}
