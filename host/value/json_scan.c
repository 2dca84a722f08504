#include "value/json_scan.h"

#include <ctype.h>
#include <string.h>

enum { ESCAPE_SIZE = 6, DIGITS_A_DOUBLE_HOLDS = 15 };

struct scan {
    const char *end;
    const char *copied; /* the text before this is in `out` */
    struct buffer *out;
    struct json_shape shape;
};

static void rewrite(struct scan *scan, const char *at, size_t size, const char *with)
{
    scan->shape.needs_rewriting = true;
    if (!scan->out)
        return;
    buffer_add(scan->out, scan->copied, (size_t)(at - scan->copied));
    buffer_add_text(scan->out, with);
    scan->copied = at + size;
}

static void note_flaw(struct scan *scan, const char *at)
{
    scan->shape.flaw = scan->shape.flaw ? scan->shape.flaw : at;
}

static bool is_surrogate(const struct scan *scan, const char *at, const char *second_digits)
{
    return scan->end - at >= ESCAPE_SIZE && at[0] == '\\' && at[1] == 'u' &&
           (at[2] == 'd' || at[2] == 'D') && at[3] && strchr(second_digits, at[3]);
}

static const char *scan_escape(struct scan *scan, const char *at)
{
    for (int i = 2; scan->end - at >= ESCAPE_SIZE && at[1] == 'u' && i < ESCAPE_SIZE; i++)
        if (!isxdigit((unsigned char)at[i]))
            note_flaw(scan, at);
    if (is_surrogate(scan, at, "89abAB") && is_surrogate(scan, at + ESCAPE_SIZE, "cdefCDEF"))
        return at + ESCAPE_SIZE + ESCAPE_SIZE;
    if (is_surrogate(scan, at, "89abcdefABCDEF") && !memchr(at, '"', ESCAPE_SIZE))
        rewrite(scan, at, ESCAPE_SIZE, "\\ufffd");
    else if (scan->end - at >= ESCAPE_SIZE && memcmp(at, "\\u0000", ESCAPE_SIZE) == 0)
        rewrite(scan, at, ESCAPE_SIZE, (const char[]){JSON_NUL_MARK, '\0'});
    else
        return scan->end - at >= 2 ? at + 2 : scan->end;
    return at + ESCAPE_SIZE;
}

static const char *scan_string(struct scan *scan, const char *at)
{
    for (at++; at < scan->end && *at != '"';) {
        if ((unsigned char)*at < ' ')
            note_flaw(scan, at);
        at = *at == '\\' ? scan_escape(scan, at) : at + 1;
    }
    return at < scan->end ? at + 1 : at;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static const char *scan_number(struct scan *scan, const char *start)
{
    const char *digits = start + (*start == '-'), *at = digits;
    while (at < scan->end && is_digit(*at))
        at++;
    const char *whole_end = at, *next = at;
    while (at < scan->end &&
           (is_digit(*at) || *at == '.' || *at == 'e' || *at == 'E' || *at == '+' || *at == '-'))
        at++;
    if (whole_end == digits || (*digits == '0' && whole_end - digits > 1) ||
        (whole_end < at && *whole_end == '.' && (whole_end + 1 == at || !is_digit(whole_end[1]))))
        note_flaw(scan, start);
    if (at != whole_end || at - digits <= DIGITS_A_DOUBLE_HOLDS)
        return at;
    while (next < scan->end && (unsigned char)*next <= ' ')
        next++;
    /* Quotes would turn a bare number in a key's place into valid JSON. */
    if (*digits != '0' && (next == scan->end || *next != ':')) {
        rewrite(scan, start, 0, (const char[]){'"', JSON_DIGITS_MARK, '\0'});
        rewrite(scan, at, 0, "\"");
    }
    return at;
}

struct json_shape json_scan(const char *text, size_t size, struct buffer *rewritten)
{
    struct scan scan = {text + size, text, rewritten, {.values = 1}};
    size_t depth = 0;
    for (const char *at = text; at < scan.end;) {
        if (*at == '"') {
            at = scan_string(&scan, at);
        } else if (*at == '-' || is_digit(*at)) {
            at = scan_number(&scan, at);
        } else {
            if (*at == '[' || *at == '{') {
                scan.shape.values++;
                if (++depth > scan.shape.depth)
                    scan.shape.depth = depth;
            } else if (*at == ',') {
                scan.shape.values++;
            } else if ((*at == ']' || *at == '}') && depth) {
                depth--;
            } else if ((unsigned char)*at < ' ' && *at != '\n' && *at != '\r' && *at != '\t') {
                note_flaw(&scan, at);
            }
            at++;
        }
    }
    if (rewritten)
        buffer_add(rewritten, scan.copied, (size_t)(scan.end - scan.copied));
    return scan.shape;
}
