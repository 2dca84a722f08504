/* Text formats pack numbers, lists and named values into text, where no check would see them. */
#pragma once

#include "value/value.h"

/* Returns what a text holds, or NULL if it is plain. Only JSON is unpacked unless `is_text_format`.
 */
const st_value *text_unpacked(struct arena *arena, const st_value *text, bool is_text_format);
/* Returns the number that a text spells, unless it is long enough to be an id; otherwise NULL. */
const st_value *text_as_number(struct arena *arena, const st_value *text);
