/* notice() is not in error.c because it needs buffers and text, which depend on errors. */
#include "base/terminal.h"
#include "base/text.h"

#include <stdio.h>

void notice(const char *format, ...)
{
    struct buffer raw = {0}, safe = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&raw, format, args);
    va_end(args);
    text_add_printable(&safe, raw.data, raw.size);
    terminal_wipe();
    fprintf(stderr, "swarmtest: %s\n", buffer_text(&safe));
    buffer_free(&raw);
    buffer_free(&safe);
}
