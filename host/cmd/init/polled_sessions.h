/* Gives each Socket.IO session that only ever polled a socket, to which its calls can belong. */
#pragma once

#include "cmd/init/har_entries.h"

/* For the entries from `first` on, which are one file's. */
void har_add_polled_sessions(struct har *har, uint32_t first);
