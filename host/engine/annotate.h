/* Prepares an episode's history for the detectors: splits messages into fields, and sets flags. */
#pragma once

#include "engine/beliefs.h"
#include "engine/history.h"

/* May be called again once the beliefs have grown. */
st_history history_annotate(struct history *history, const struct beliefs *beliefs);

/* A message's type, with the paths and types of its first fields. All answers to requests count as
 * one type. */
const char *event_shape(struct arena *arena, const st_event *event);
