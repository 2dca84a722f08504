#include "support.h"

#include "base/hash.h"
#include "base/histogram.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/wheel.h"
#include "net/url.h"

#include <stdlib.h>

SUITE(base);

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

Test(base, histograms_merge_exactly_and_stay_within_half_a_percent)
{
    enum { COUNT = 10000 };
    static struct histogram whole, parts[2];
    static int64_t samples[COUNT];
    struct random random = random_stream(3, 0);
    for (int i = 0; i < COUNT; i++) {
        samples[i] = (int64_t)random_below(&random, 1U << random_below(&random, 31));
        histogram_add(&whole, samples[i]);
        histogram_add(&parts[i % 2], samples[i]);
    }
    histogram_merge(&parts[0], &parts[1]);
    cr_expect_arr_eq(&parts[0], &whole, sizeof whole);
    qsort(samples, COUNT, sizeof *samples, ascending);
    for (unsigned percent = 1; percent <= 100; percent++) {
        int64_t exact = samples[COUNT / 100 * percent - 1];
        cr_expect_leq(llabs(histogram_percentile(&whole, percent) - exact), exact / 200);
    }
}

static int64_t wheel_now_us;
static int fired;

static void check_punctual(struct timer *timer)
{
    cr_assert(wheel_now_us >= timer->due_us && wheel_now_us < timer->due_us + 1000 + 700);
    fired++;
}

Test(base, timers_fire_on_time_over_many_laps_unless_cancelled)
{
    static struct wheel wheel;
    static struct timer timers[2000];
    struct random random = random_stream(5, 0);
    wheel_init(&wheel, 1000);
    for (size_t i = 0; i < COUNT_OF(timers); i++) {
        timers[i].fire = check_punctual;
        wheel_set(&wheel, &timers[i], 1);
        wheel_set(&wheel, &timers[i], (int64_t)random_below(&random, 5000000));
        if (i % 4 == 0)
            wheel_cancel(&timers[i]);
    }
    for (; wheel_now_us < 5002000; wheel_now_us += 700)
        wheel_advance(&wheel, wheel_now_us);
    cr_expect_eq(fired, 1500);
}

Test(base, utf8_refuses_overlong_surrogate_and_cut_characters)
{
    cr_expect_eq(utf8_valid_prefix("plain text é€🎮", 20), 20);
    for (const char *const *bad =
             TEXTS("\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82", "\x80");
         *bad; bad++)
        cr_expect_eq(utf8_valid_prefix(*bad, strlen(*bad)), 0);
}

Test(base, printable_text_cannot_steer_a_terminal)
{
    const char text[] = "é\x1b[2J\r\n\xc2\x9b\xff\xe2\x80\x8f";
    struct buffer out = {0};
    text_add_printable(&out, text, sizeof text - 1);
    cr_expect_str_eq(out.data, "é\\x1b[2J\\x0d\\n\\u009b\\xff\\u200f");
    buffer_free(&out);
}

Test(base, secrets_become_stand_ins_of_the_same_length)
{
    struct secrets *secrets = secrets_new();
    secrets_add(secrets, "abc/defghijk", 12);
    secrets_add(secrets, "t1", 2);
    char text[] = "abc/defghijk abc/defghijk abc\\/defghijk \"t1\" t12 agent1 abc/defgh";
    secrets_mask(secrets, text, strlen(text));
    cr_expect_null(strstr(text, "defgh"));
    cr_expect_arr_eq(text, text + 13, 12);
    expect_contains(text, " \"**\" t12 agent1 ***");
    cr_expect_eq(strlen(text), sizeof text - 1);
    secrets_free(secrets);
}

Test(base, secrets_are_known_under_the_escapes_of_common_libraries)
{
    struct secrets *secrets = secrets_new();
    secrets_add(secrets, "é<😀>hunter2", strlen("é<😀>hunter2"));
    char text[] =
        "\\u00e9<\\ud83d\\ude00>hunter2 é\\u003c😀\\u003ehunter2 %C3%A9%3C%F0%9F%98%80%3Ehunter2";
    secrets_mask(secrets, text, strlen(text));
    cr_expect_null(strstr(text, "hunter"), "%s", text);
    secrets_free(secrets);
}

Test(base, urls)
{
    struct arena arena = {0};
    struct url url;
    struct error error;
    cr_assert(url_parse(&arena, "WSS://[::1]:8443?a=b c#x", &url, &error));
    cr_expect(url.tls && url.port == 8443);
    cr_expect_str_eq(url.host, "::1");
    cr_expect_str_eq(url.authority, "[::1]:8443");
    cr_expect_str_eq(url.path, "/?a=b%20c");
    for (const char *const *bad = TEXTS("ftp://a", "a:80", "ws://", "ws://a:0", "ws://a:65536",
                                        "ws://a:x", "ws://::1:80", "ws://[::1", "ws://u:p@a");
         *bad; bad++)
        cr_expect_not(url_parse(&arena, *bad, &url, &error), "%s", *bad);
    cr_expect(url_parse(&arena, arena_printf(&arena, "ws://a/%02031d", 0), &url, &error));
    cr_expect_not(url_parse(&arena, arena_printf(&arena, "ws://a/%02032d", 0), &url, &error));
    arena_free(&arena);
}
