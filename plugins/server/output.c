#include "output.h"

#include <ctype.h>
#include <stdlib.h>

enum { LINES_TO_FIND_A_SITE = 12, LINES_TO_FIND_A_CARET = 2, ERROR_SHOWN = 80, SITE_SHOWN = 56 };

static bool is_a_frame(const char *line)
{
    const char *text = line + strspn(line, " \t");
    return text > line && (strncmp(text, "at ", 3) == 0 || *text == '/' ||
                           (*text == '#' && isdigit((unsigned char)text[1])));
}

/* Hashes the source line that Node prints above a caret. The hash tells apart crashes in one
 * function and, unlike a line number, survives edits elsewhere. `number` is the error's line in the
 * output, from 1. */
static uint32_t source_hash_above(const struct output *output, uint64_t number)
{
    for (uint64_t back = 1; back <= LINES_TO_FIND_A_CARET && back + 2 <= number; back++) {
        const char *caret = output->lines[(number - 1 - back) % LINES_KEPT];
        if (!strchr(caret, '^') || caret[strspn(caret, " ^")])
            continue;
        uint32_t hash = 0;
        for (const char *at = output->lines[(number - 2 - back) % LINES_KEPT]; *at; at++)
            hash = *at == ' ' ? hash : hash * 31 + (unsigned char)*at;
        return hash;
    }
    return 0;
}

static void note_thrown(st_ctx *ctx, struct output *output, const char *line)
{
    const char *heading = output->count ? output->lines[(output->count - 1) % LINES_KEPT] : "";
    if (!is_a_frame(line) || *heading == ' ' || *heading == '\t' ||
        (!strstr(heading, "Error") && !strstr(heading, "Exception")))
        return;
    output->thrown = (struct logged_error){.source_hash = source_hash_above(output, output->count),
                                           .time_us = ctx->now_us,
                                           .number = output->count};
    memcpy(output->thrown.line, heading, LINE_BYTES);
    snprintf(output->thrown.site, LINE_BYTES, "%s", line);
}

/* The column that ends a frame such as "at move (game.js:12:34)", or 0. */
static long column_of(const char *frame)
{
    const char *last = strrchr(frame, ':'), *line = last;
    while (line && line > frame && isdigit((unsigned char)line[-1]))
        line--;
    return line != last && line > frame && line[-1] == ':' ? strtol(last + 1, NULL, 10) : 0;
}

static void note_own_site(struct logged_error *error, uint64_t number, const char *line)
{
    if (*error->line && !*error->own_site && number - error->number <= LINES_TO_FIND_A_SITE &&
        is_a_frame(line) && column_of(line) && !strstr(line, "node_modules") &&
        !strstr(line, "node:"))
        snprintf(error->own_site, LINE_BYTES, "%s", line);
}

void output_add(st_ctx *ctx, struct output *output, const char *line, const char *patterns)
{
    note_thrown(ctx, output, line);
    snprintf(output->lines[output->count++ % LINES_KEPT], LINE_BYTES, "%s", line);
    note_own_site(&output->thrown, output->count, line);
    note_own_site(&output->matched, output->count, line);
    bool is_near =
        *output->matched.line && output->count - output->matched.number <= LINES_TO_FIND_A_SITE;
    /* Python's last frame is the innermost, and its error comes after them all. */
    if (strstr(output->matched.line, "Traceback (most recent") &&
        (*line != ' ' || strncmp(line, "  File ", 7) == 0))
        snprintf(*line == ' ' ? output->matched.site : output->matched.line, LINE_BYTES, "%s",
                 line);
    else if (is_near && !*output->matched.site && is_a_frame(line))
        snprintf(output->matched.site, LINE_BYTES, "%s", line);
    ST_EACH (pattern, *output->matched.line ? "" : patterns) {
        if (!strstr(line, pattern))
            continue;
        snprintf(output->matched.line, LINE_BYTES, "%s", strstr(line, pattern));
        *output->matched.site = *output->matched.own_site = '\0';
        output->matched.time_us = ctx->now_us;
        output->matched.number = output->count;
        output->matched.source_hash = source_hash_above(output, output->count);
        return;
    }
}

const st_value *output_last_lines(st_ctx *ctx, const struct output *output)
{
    const st_value *lines[LINES_KEPT];
    uint64_t count = output->count < LINES_KEPT ? output->count : LINES_KEPT;
    for (uint64_t i = 0; i < count; i++)
        lines[i] = st_text(ctx, output->lines[(output->count - count + i) % LINES_KEPT]);
    return st_array(ctx, lines, count);
}

static const char *generalised(st_ctx *ctx, const char *text)
{
    char *plain = st_scratch(ctx, strlen(text) + 1), *end = plain, *word = plain;
    for (const char *at = text + strspn(text, " \t"); *at;) {
        /* A minus sign is part of the number that follows it. */
        at += *at == '-' && isdigit((unsigned char)at[1]) &&
              (end == plain || strchr(" ([=:", end[-1]));
        size_t size = 0;
        while (isalnum((unsigned char)at[size]))
            size++;
        if (size && strcspn(at, "0123456789") < size)
            *end++ = '#';
        else if (*at == '/')
            end = word;
        else
            end = (char *)memcpy(end, at, size ? size : 1) + (size ? size : 1);
        word = strchr(" (\"", *at) ? end : word;
        at += size ? size : 1;
    }
    *end = '\0';
    return plain;
}

static const char *shortened(st_ctx *ctx, const char *text, int most)
{
    return strlen(text) <= (size_t)most ? text : st_format(ctx, "%.*s…", most, text);
}

const char *output_signature(st_ctx *ctx, const struct output *output)
{
    const struct logged_error *matched = &output->matched;
    return st_format(
        ctx, "%s%s%s%s", shortened(ctx, generalised(ctx, matched->line), ERROR_SHOWN),
        *matched->site ? " " : "", shortened(ctx, generalised(ctx, matched->site), SITE_SHOWN),
        matched->source_hash ? st_format(ctx, " [%04x]", matched->source_hash % 0xfff1) : "");
}

/* A column, like a quoted line and unlike a line number, survives edits elsewhere. */
const char *output_place(st_ctx *ctx, const struct output *output)
{
    const struct logged_error *matched = &output->matched;
    if (!*matched->line || !*matched->own_site)
        return NULL;
    char *site = st_scratch(ctx, LINE_BYTES);
    snprintf(site, LINE_BYTES, "%s", generalised(ctx, matched->own_site));
    char *numbers = strstr(site, ":#:#");
    if (numbers)
        memmove(numbers, numbers + strlen(":#:#"), strlen(numbers + strlen(":#:#")) + 1);
    return matched->source_hash && strcmp(matched->site, matched->own_site) == 0
               ? st_format(ctx, "%s [%04x]", shortened(ctx, site, ERROR_SHOWN),
                           matched->source_hash % 0xfff1)
               : st_format(ctx, "%s, column %ld", shortened(ctx, site, ERROR_SHOWN),
                           column_of(matched->own_site));
}
