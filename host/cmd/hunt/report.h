/* A hunt's verdict, its reports and its progress line. */
#pragma once

#include "cmd/hunt/hunt.h"

void report_progress(struct hunt *hunt);
/* Writes the reports, prints the summary, and returns the exit code. */
int report_conclude(struct hunt *hunt);
