#include "cmd/introspect/formats.h"
#include "output/health/gauges.h"

void print_prometheus(const struct introspection *found)
{
    struct buffer out = {0};
    gauges_add_analyses(&out, &found->is);
    fputs(out.data, stdout);
    buffer_free(&out);
}
