/* The graph for Graphviz and Mermaid. Nodes get ids of ours, so a name is only ever a label. */
#include "base/hash.h"
#include "base/text.h"
#include "cmd/introspect/formats.h"

#include <ctype.h>
#include <inttypes.h>

struct dialect {
    const char *head, *tail;
    void (*print_label)(const char *text);
    const char *node_open, *node_close;
    void (*print_edge)(const struct dialect *dialect, int64_t from, int64_t to,
                       const st_edge *edge);
};

static void print_name(const struct dialect *dialect, const char *name)
{
    struct buffer printable = {0};
    text_add_printable(&printable, name, strlen(name));
    dialect->print_label(buffer_text(&printable));
    buffer_free(&printable);
}

static void print_edge_label(const struct dialect *dialect, const st_edge *edge)
{
    print_name(dialect, edge->type);
    printf(" (%u%s)", edge->count, edge->inferred ? ", inferred" : "");
}

static void print_graph(const struct dialect *dialect, const st_graph *graph)
{
    struct map ids = {0};
    fputs(dialect->head, stdout);
    for (int64_t id = 0; id < (int64_t)graph->node_count; id++) {
        map_put(&ids, hash_text(0, graph->nodes[id]), id);
        printf("  n%" PRId64 "%s", id, dialect->node_open);
        print_name(dialect, graph->nodes[id]);
        puts(dialect->node_close);
    }
    for (const st_edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++)
        dialect->print_edge(dialect, *map_find(&ids, hash_text(0, edge->from)),
                            *map_find(&ids, hash_text(0, edge->to)), edge);
    fputs(dialect->tail, stdout);
    map_free(&ids);
}

static void print_dot_label(const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            putchar('\\');
        if (*text == '&')
            fputs("&amp;", stdout);
        else
            putchar(*text);
    }
}

static void print_dot_edge(const struct dialect *dialect, int64_t from, int64_t to,
                           const st_edge *edge)
{
    printf("  n%" PRId64 " -> n%" PRId64 " [label=\"", from, to);
    print_edge_label(dialect, edge);
    puts(edge->inferred ? "\", style=dashed];" : "\"];");
}

void print_dot(const struct introspection *found)
{
    static const struct dialect dot = {"digraph signals {\n  rankdir=LR;\n",
                                       "}\n",
                                       print_dot_label,
                                       " [label=\"",
                                       "\"];",
                                       print_dot_edge};
    print_graph(&dot, found->is.graph);
}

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

static void print_mermaid_label(const char *text)
{
    for (const char *at = text; *at; at++)
        printf(is_plain_to_mermaid(text, at) ? "%c" : "#%d;", *at);
}

static void print_mermaid_edge(const struct dialect *dialect, int64_t from, int64_t to,
                               const st_edge *edge)
{
    printf("  n%" PRId64 " %s|\"", from, edge->inferred ? "-.->" : "-->");
    print_edge_label(dialect, edge);
    printf("\"| n%" PRId64 "\n", to);
}

void print_mermaid(const struct introspection *found)
{
    static const struct dialect mermaid = {"flowchart LR\n",  "", print_mermaid_label, "[\"", "\"]",
                                           print_mermaid_edge};
    print_graph(&mermaid, found->is.graph);
}
