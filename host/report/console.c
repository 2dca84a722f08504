#include "report/console.h"

#include "base/terminal.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct console console_for(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return (struct console){.stream = stream,
                            .colour = isatty(fileno(stream)) && !(no_colour && *no_colour) &&
                                      !(terminal && strcmp(terminal, "dumb") == 0)};
}

void console_add_cut(struct console *console, enum style style, const char *text, size_t size,
                     size_t limit)
{
    static const char *const codes[] = {"0", "1", "2", "1;31", "1;33", "1;32"};
    bool styled = console->colour && style != STYLE_PLAIN;
    if (styled)
        buffer_printf(&console->line, "\033[%sm", codes[style]);
    text_add_printable(&console->line, text, utf8_cut(text, size, limit));
    buffer_add_text(&console->line, size > limit ? "…" : "");
    buffer_add_text(&console->line, styled ? "\033[0m" : "");
}

void console_add(struct console *console, enum style style, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    console_add_cut(console, style, text.data, text.size, text.size);
    buffer_free(&text);
}

void console_end_line(struct console *console)
{
    struct buffer *line = &console->line;
    while (line->size && line->data[line->size - 1] == ' ')
        buffer_truncate(line, line->size - 1);
    terminal_wipe();
    fprintf(console->stream, "%s\n", buffer_text(line));
    buffer_free(line);
}

const char *printable(struct arena *arena, const char *text)
{
    struct buffer out = {0};
    text_add_printable(&out, text, strlen(text));
    return arena_take(arena, &out);
}

struct count_text count_text(uint64_t count)
{
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct count_text out = {{0}};
    for (int from = 0, to = 0; from < size; from++) {
        if (from && (size - from) % 3 == 0)
            out.text[to++] = ',';
        out.text[to++] = digits[from];
    }
    return out;
}
