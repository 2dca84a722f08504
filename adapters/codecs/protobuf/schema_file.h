/* Gets a descriptor set from its file, or from a .proto file through protoc. */
#pragma once

#include <detector.h>

enum { SCHEMA_LIMIT = 4 << 20 };

/* Sets the source's data to `bytes`, which has room for one more than the limit; or its error. */
bool schema_file_read(st_schema *source, char *bytes);
