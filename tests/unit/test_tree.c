#include "support.h"

#include "policy/cursor.h"
#include "testkit/state.h"

SUITE(tree);

#define SEND(text) "{\"type\":\"action\",\"name\":\"send\",\"params\":{\"text\":\"" text "\"}}"
#define OF(type, children) "{\"type\":\"" type "\",\"children\":[" children "]}"
#define REPEAT(count, child) "{\"type\":\"repeat\",\"count\":" count ",\"child\":" child "}"
#define NEVER "{\"type\":\"condition\",\"path\":\"sent\",\"below\":0}"

static struct error error;

static struct tree *load(const char *json)
{
    return tree_load(scratch_file(json, strlen(json)), kit->session, &error);
}

/* What each tick sent, with "." for nothing. */
static const char *run(const char *json, int ticks, uint64_t seed)
{
    static char trace[20000];
    struct tree *tree = load(json);
    cr_assert(tree, "%s", error.text);
    struct cursor cursor;
    cursor = (struct cursor){.random = random_stream(seed, 0)};
    cursor_set_tree(&cursor, tree);
    for (char *end = trace; ticks--;) {
        kit->agents[0].last_sent = ".";
        cursor_tick(&cursor, kit_agent(kit, 0));
        end = stpcpy(end, st_kit_last_sent(kit, 0));
    }
    cursor_free(&cursor);
    tree_free(tree);
    return trace;
}

static const char *run_raw(const char *json, int ticks)
{
    start(TEXTS("adapters/raw"), NULL, 1);
    return run(json, ticks, 1);
}

static int occurrences(const char *text, char letter)
{
    int count = 0;
    for (; *text; text++)
        count += *text == letter;
    return count;
}

Test(tree, an_action_takes_a_tick_and_control_nodes_take_none)
{
    cr_expect_str_eq(run_raw(SEND("a"), 3), "aaa");
    cr_expect_str_eq(run_raw(OF("sequence", SEND("a") "," OF("sequence", SEND("b"))), 5), "ababa");
    cr_expect_str_eq(
        run_raw(OF("sequence", REPEAT("2", SEND("a")) ",{\"type\":\"wait\",\"ticks\":3}"), 7),
        "aa...aa");
    cr_expect_str_eq(run_raw(OF("sequence", REPEAT("0", SEND("a")) "," SEND("b")), 2), "bb");
}

Test(tree, a_failure_ends_a_sequence_and_moves_a_selector_on)
{
    cr_expect_str_eq(run_raw(OF("sequence", SEND("a") "," NEVER "," SEND("b")), 3), "aaa");
    cr_expect_str_eq(run_raw(OF("selector", NEVER "," SEND("b") "," SEND("c")), 3), "bbb");
    cr_expect_str_eq(run_raw(OF("random_selector", NEVER "," SEND("b") "," NEVER), 6), "bbbbbb");
}

Test(tree, a_tree_that_can_do_nothing_still_ends_its_tick)
{
    cr_expect_str_eq(run_raw(NEVER, 2), "..");
    cr_expect_str_eq(run_raw(OF("sequence", SEND("a") "," REPEAT("\"forever\"", NEVER)), 4),
                     "a...");
    cr_expect_str_eq(run_raw(REPEAT("1000000000000", REPEAT("1000000000", NEVER)), 2), "..");
}

Test(tree, conditions_read_the_state)
{
    cr_expect_str_eq(
        run_raw(OF("selector",
                   OF("sequence", "{\"type\":\"condition\",\"path\":\"sent\",\"equals\":2}," SEND(
                                      "b")) "," SEND("a")),
                5),
        "aabaa");
}

Test(tree, draws_follow_weights_and_chances)
{
    const char *trace =
        run_raw("{\"type\":\"random_selector\",\"weights\":[3,1,0],\"children\":[" SEND(
                    "a") "," SEND("b") "," SEND("c") "]}",
                10000);
    cr_expect(abs(occurrences(trace, 'a') - 7500) < 200);
    cr_expect_eq(occurrences(trace, 'a') + occurrences(trace, 'b'), 10000);
    trace = run_raw("{\"type\":\"probability\",\"chance\":0.3,\"child\":" SEND("a") "}", 10000);
    cr_expect(abs(occurrences(trace, 'a') - 3000) < 200);
}

Test(tree, a_seed_gives_one_sequence)
{
    const char *json = OF("random_selector", SEND("a") "," SEND("b"));
    char first[65];
    snprintf(first, sizeof first, "%s", run_raw(json, 64));
    cr_expect_str_eq(run(json, 64, 1), first);
    cr_expect_str_neq(run(json, 64, 2), first);
}

Test(tree, random_values_are_among_those_on_offer)
{
    const char *travel =
        "{\"type\":\"action\",\"name\":\"travel\",\"params\":{\"station\":\"__random__\"}}";
    start(TEXTS("adapters/tipo"), NULL, 1);
    st_kit_receive(kit, 0, "{\"type\":\"RoomState\"}");
    cr_expect_str_eq(run(travel, 2, 1), "..");
    st_kit_receive(kit, 0,
                   "{\"type\":\"ConnectAccepted\",\"level\":2,\"stations\":[{\"name\":\"near by\","
                   "\"min_level\":2},{\"name\":\"far\",\"min_level\":3}]}");
    const char *trace = run(travel, 50, 1);
    expect_contains(trace, "\"near by\"");
    cr_expect_null(strstr(trace, "far"));
}

Test(tree, raw_fills_templates)
{
    cr_expect_str_eq(run_raw(SEND("{{name}}#{{count}} {{random:5:5}} {{1}}"), 2),
                     "agent-0#1 5 {{1}}agent-0#2 5 {{1}}");
    cr_expect_str_eq(
        run_raw("{\"type\":\"action\",\"name\":\"send\",\"params\":{\"json\":"
                "{\"n\":\"{{count}}\",\"id\":9007199254740993,\"to\":[\"p{{agent}}\"]}}}",
                1),
        "{\"n\":1,\"id\":9007199254740993,\"to\":[\"p0\"]}");
}

Test(tree, a_wrong_tree_gets_its_path_and_the_nearest_name)
{
    static const char *const cases[][2] = {
        {OF("sequence", "{\"type\":\"wait\",\"ticks\":1},{\"type\":\"action\",\"name\":\"mvoe\"}"),
         "$.children[1].name: unknown tipo action \"mvoe\"; did you mean \"move\"?"},
        {REPEAT("1", "{\"type\":\"sequnce\"}"),
         "$.child.type: unknown node type \"sequnce\"; did you mean \"sequence\"?"},
        {"{\"type\":\"action\",\"name\":\"move\",\"params\":{\"directon\":1}}",
         "did you mean \"direction\"?"},
        {"{\"type\":\"action\",\"name\":\"move\",\"params\":{\"direction\":\"nort\"}}",
         "$.params.direction: unknown direction \"nort\"; did you mean \"north\"?"},
        {"{\"type\":\"action\",\"name\":\"battle_attack\",\"params\":{\"move_index\":4}}",
         "0, 1, 2 or 3"},
        {"{\"type\":\"condition\",\"path\":\"inbattle\",\"equals\":true}",
         "did you mean \"in_battle\"?"},
        {"{\"type\":\"wait\",\"ticks\":-1}", "$.ticks: expected a whole number from 0 up, not -1"},
        {"{\"type\":\"wait\"}", "\"ticks\" is missing"},
        {"{\"type\":\"probability\",\"chance\":30}", "$.chance: expected a number from 0 to 1"},
        {"{\"type\":\"random_selector\",\"weights\":[1,2],\"children\":[{\"type\":\"wait\","
         "\"ticks\":1}]}",
         "$.weights"},
        {"{\"format\":2,\"type\":\"wait\",\"ticks\":1}", "$.format"},
        {"{\n\"type\": wait}", ":2:9: invalid JSON"},
        {"", "it is empty"},
    };
    start(TEXTS("adapters/tipo"), NULL, 1);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_expect_null(load(cases[i][0]));
        expect_contains(error.text, "swarmtest-unit-");
        expect_contains(error.text, cases[i][1]);
    }
}

static bool loads(const char *head, const char *tail, int count, const char *before,
                  const char *after)
{
    struct buffer json = {0};
    buffer_add_text(&json, before);
    for (int i = 0; i < count; i++)
        buffer_add_text(&json, head);
    buffer_add_text(&json, "{\"type\":\"wait\",\"ticks\":1}");
    for (int i = 0; i < count; i++)
        buffer_add_text(&json, tail);
    buffer_add_text(&json, after);
    struct tree *tree = load(json.data);
    bool loaded = tree != NULL;
    if (tree)
        tree_free(tree);
    buffer_free(&json);
    return loaded;
}

Test(tree, limits_hold_exactly)
{
    const char *open = "{\"type\":\"sequence\",\"children\":[",
               *leaf = "{\"type\":\"wait\",\"ticks\":1},";
    start(TEXTS("adapters/raw"), NULL, 1);
    cr_expect(loads(open, "]}", 63, "", ""));
    cr_expect_not(loads(open, "]}", 64, "", ""));
    expect_contains(error.text, "limit of 64");
    cr_expect(loads(leaf, "", 9998, open, "]}"));
    cr_expect_not(loads(leaf, "", 9999, open, "]}"));
    expect_contains(error.text, "limit of 10000");
}
