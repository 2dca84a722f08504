/* The rule that a run passes only on evidence that the game was played to its end. */
#pragma once

#include "report/outcome.h"

/* Gives the verdict that evidence, or else a doubt that says what is missing. */
void play_judge(struct run_outcome *outcome);
