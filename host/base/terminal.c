#include "base/terminal.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WIPE "\r\033[J"

static atomic_bool is_drawn;

bool terminal_can_redraw(void)
{
    const char *name = getenv("TERM");
    return isatty(STDERR_FILENO) && name && *name && strcmp(name, "dumb") != 0;
}

struct terminal_size terminal_size(void)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    return (struct terminal_size){size.ws_col ? size.ws_col : 80, size.ws_row ? size.ws_row : 24};
}

static size_t bytes_in_columns(const struct buffer *line, int columns)
{
    size_t at = 0;
    while (at < line->size && ((line->data[at] & 0xC0) == 0x80 || columns-- > 0))
        at++;
    return at;
}

void terminal_draw(const struct buffer *lines, size_t count)
{
    struct terminal_size size = terminal_size();
    struct buffer out = {0};
    int shown = 0;
    /* A job in the background would draw over its shell's prompt. */
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (size.rows < 2 || (foreground > 0 && foreground != getpgrp()))
        return;
    /* The top line is left blank, so that a line printed there overwrites nothing. */
    buffer_add_text(&out, "\r\033[K");
    for (; (size_t)shown < count && shown < size.rows - 1; shown++)
        buffer_printf(&out, "\r\n%.*s\033[K",
                      (int)bytes_in_columns(&lines[shown], size.columns - 1),
                      buffer_text(&lines[shown]));
    buffer_printf(&out, "\033[J\033[%dA\r", shown);
    is_drawn = true;
    (void)!write(STDERR_FILENO, out.data, out.size);
    buffer_free(&out);
}

void terminal_wipe(void)
{
    if (atomic_exchange(&is_drawn, false))
        (void)!write(STDERR_FILENO, WIPE, strlen(WIPE));
}
