/* SIGINT, SIGTERM and SIGHUP ask for a clean end. A second one, a moment later, ends the program at
 * once.
 */
#pragma once

#include <stdbool.h>

void interrupt_install(void);
bool interrupt_requested(void);
