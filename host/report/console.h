/* Text for a terminal. Control characters in it are escaped. */
#pragma once

#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_YELLOW, STYLE_GREEN };

struct console {
    FILE *stream;
    bool colour;
    struct buffer line;
};

/* Colour is on for a terminal, unless NO_COLOR is set. */
struct console console_for(FILE *stream);
PRINTF_LIKE(3) void console_add(struct console *console, enum style style, const char *format, ...);
/* At most `limit` bytes of `text`, with a mark where it was cut. */
void console_add_cut(struct console *console, enum style style, const char *text, size_t size,
                     size_t limit);
void console_end_line(struct console *console);
#define console_line(console, ...) (console_add(console, __VA_ARGS__), console_end_line(console))

/* Returns `text` with control characters and invalid UTF-8 escaped. */
const char *printable(struct arena *arena, const char *text);

struct count_text {
    char text[32];
};

/* "41,200". */
struct count_text count_text(uint64_t count);
