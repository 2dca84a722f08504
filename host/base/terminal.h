/* A block of status lines, redrawn at the bottom of standard error's terminal. The cursor stays at
 * its top, so that erasing it needs no line count, which a resize would change. */
#pragma once

#include "base/buffer.h"

struct terminal_size {
    int columns, rows;
};

bool terminal_can_redraw(void);
struct terminal_size terminal_size(void);
/* Each character of `lines` is one column wide. What does not fit is left out. */
void terminal_draw(const struct buffer *lines, size_t count);
/* Erases the block, as is needed before any other write to the terminal. Signal-safe. */
void terminal_wipe(void);
