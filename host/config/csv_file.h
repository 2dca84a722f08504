#pragma once

#include "value/value.h"

/* Reads a table separated by commas, semicolons or tabs. Returns an array with an object of texts
 * per row, keyed by the lower-case headings. An error names the file and the line. */
const st_value *csv_file_read(struct arena *arena, const char *path, struct error *error);
