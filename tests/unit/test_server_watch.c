#include "support.h"

SUITE(server_watch);

static void tell(st_server_news news)
{
    news.struct_size = sizeof news;
    st_kit_server(kit, &news);
}

static void print_lines(const char *const *lines)
{
    start(TEXTS("plugins/server"), NULL, 1);
    for (; *lines; lines++)
        tell((st_server_news){.kind = ST_SERVER_OUTPUT, .line = *lines});
}

Test(server_watch, an_exception_and_the_exit_after_it_are_one_finding_with_no_numbers_in_its_kind)
{
    print_lines(TEXTS("ready", "TypeError: no player p17", "    at move (/srv/app/game.js:12:7)"));
    tell((st_server_news){.kind = ST_SERVER_EXIT, .status = 1});
    st_kit_end(kit);
    expect_findings(NULL, 1);
    expect_field(0, "kind", "at move (game.js), column 7");
}

Test(server_watch, crashes_inside_a_library_differ_by_the_servers_own_frame)
{
    static const char *const callers[] = {"    at chat (/a/game.js:9:3)",
                                          "    at move (/a/game.js:20:5)"};
    static const char *const kinds[] = {"at chat (game.js), column 3",
                                        "at move (game.js), column 5"};
    for (size_t i = 0; i < 2; i++) {
        print_lines(TEXTS("TypeError: bad input", "    at parse (/a/node_modules/x/index.js:4:2)",
                          "    at emit (node:events:518:28)", callers[i]));
        tell((st_server_news){.kind = ST_SERVER_EXIT, .status = 1});
        cr_expect_str_eq(st_kit_finding(kit, 0, "kind"), kinds[i]);
    }
}

Test(server_watch, crashes_in_one_function_differ_by_the_code_that_threw_and_not_by_its_line_number)
{
    static const char *const crashes[][2] = {{"      play(m.card.toLowerCase());", "28:54"},
                                             {"  play(m.card.toLowerCase());", "90:50"},
                                             {"      give(m.to.toLowerCase());", "32:36"}};
    char kinds[3][200], frame[100];
    for (size_t i = 0; i < 3; i++) {
        snprintf(frame, sizeof frame, "    at WebSocket.<anonymous> (/a/server.js:%s)",
                 crashes[i][1]);
        print_lines(TEXTS("/a/server.js:28", crashes[i][0], "           ^", "",
                          "TypeError: Cannot read properties of null (reading 'toLowerCase')",
                          frame));
        tell((st_server_news){.kind = ST_SERVER_EXIT, .status = 1});
        snprintf(kinds[i], sizeof *kinds, "%s", st_kit_finding(kit, 0, "kind"));
        cr_expect(strstr(st_kit_finding(kit, 0, "description"), crashes[i][1]));
    }
    cr_expect_str_eq(kinds[0], kinds[1]);
    cr_expect_str_neq(kinds[0], kinds[2]);
}

Test(server_watch, the_sign_of_a_number_makes_no_other_kind)
{
    print_lines(TEXTS("panic: index -1 of [-7] in node-3"));
    st_kit_end(kit);
    expect_field(0, "kind", "panic: index # of [#] in node-#");
}

Test(server_watch, a_traceback_in_a_server_that_lives_on)
{
    print_lines(TEXTS("Traceback (most recent call last):", "  File \"/a/b.py\", line 3, in move",
                      "    x[k]", "KeyError: 'x'", "0 errors"));
    st_kit_end(kit);
    expect_findings("server_log", 1);
    expect_field(0, "kind", "KeyError: 'x' File \"b.py\", line #, in move");
}

Test(server_watch, growth_must_be_steady_and_large_under_a_steady_load)
{
    static const struct {
        uint64_t from_mib, rise_mib, rise_seconds, agents_added, findings;
    } cases[] = {{100, 51, 400, 0, 1}, {100, 49, 400, 0, 0},  {300, 61, 400, 0, 1},
                 {330, 59, 400, 0, 0}, {100, 500, 150, 0, 0}, {100, 500, 400, 1, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        start(TEXTS("plugins/server"), NULL, 1);
        for (uint64_t second = 0; second < 340; second++) {
            uint64_t risen = (cases[i].rise_mib << 20) *
                             (second < cases[i].rise_seconds ? second : cases[i].rise_seconds) /
                             300;
            tell((st_server_news){.kind = ST_SERVER_USAGE,
                                  .memory_bytes = (cases[i].from_mib << 20) + risen,
                                  .playing = 50 + second * cases[i].agents_added});
            st_kit_advance(kit, ST_SECONDS(1));
        }
        expect_findings("memory_growth", cases[i].findings);
    }
}
