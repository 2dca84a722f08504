/* Says what a file that is no log seems to be. */
#pragma once

#include "value/value.h"

#define KNOWN_LOGS                                                                                 \
    "signals, chat transcripts, Claude Code sessions, AutoGen 0.2 logs, and traces from "          \
    "OpenTelemetry, Jaeger and Langfuse"

/* Takes its first record, with its value if it is JSON. Returns NULL if it may be a broken log. */
const char *other_file_kind(struct arena *arena, const char *text, size_t size,
                            const st_value *value);
