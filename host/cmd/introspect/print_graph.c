/* The graph for Graphviz and Mermaid. Nodes get ids of ours, so a name is only ever a label. */
#include "base/hash.h"
#include "base/text.h"
#include "cmd/introspect/formats.h"

#include <ctype.h>
#include <inttypes.h>

/* Even in quotes, Mermaid acts on Markdown, HTML, "fa:fa-" and "direction LR". */
static bool is_plain_to_mermaid(const char *text, const char *at)
{
    if (isalnum((unsigned char)*at) || (unsigned char)*at >= 0x80)
        return true;
    size_t before = (size_t)(at - text), word = strlen("direction");
    return strchr(" _-.:", *at) && before && isalnum((unsigned char)at[-1]) &&
           isalnum((unsigned char)at[1]) && !text_starts_with(at, ":fa-") &&
           !(before >= word && text_starts_with(at - word, "direction "));
}

static void print_label(const char *name, bool is_dot)
{
    struct buffer printable = {0};
    text_add_printable(&printable, name, strlen(name));
    for (const char *at = buffer_text(&printable); *at; at++) {
        if (!is_dot)
            printf(is_plain_to_mermaid(printable.data, at) ? "%c" : "#%d;", *at);
        else if (*at == '&')
            fputs("&amp;", stdout);
        else
            printf(*at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
    buffer_free(&printable);
}

static void print_edge(const st_edge *edge, int64_t from, int64_t to, bool is_dot)
{
    if (is_dot)
        printf("  n%" PRId64 " -> n%" PRId64 " [label=\"", from, to);
    else
        printf("  n%" PRId64 " %s|\"", from, edge->inferred ? "-.->" : "-->");
    print_label(edge->type, is_dot);
    printf(" (%u%s)\"", edge->count, edge->inferred ? ", inferred" : "");
    if (is_dot)
        puts(edge->inferred ? ", style=dashed];" : "];");
    else
        printf("| n%" PRId64 "\n", to);
}

static void print_graph(const st_graph *graph, bool is_dot)
{
    struct map ids = {0};
    for (int64_t id = 0; id < (int64_t)graph->node_count; id++) {
        map_put(&ids, hash_text(0, graph->nodes[id]), id);
        printf("  n%" PRId64 "%s\"", id, is_dot ? " [label=" : "[");
        print_label(graph->nodes[id], is_dot);
        puts(is_dot ? "\"];" : "\"]");
    }
    for (const st_edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++)
        print_edge(edge, map_get(&ids, hash_text(0, edge->from)),
                   map_get(&ids, hash_text(0, edge->to)), is_dot);
    map_free(&ids);
}

void print_dot(const struct introspection *found)
{
    puts("digraph signals {\n  rankdir=LR;");
    print_graph(found->is.graph, true);
    puts("}");
}

void print_mermaid(const struct introspection *found)
{
    puts("flowchart LR");
    print_graph(found->is.graph, false);
}
