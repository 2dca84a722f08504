/* One HTML file, from the files in page/ and some JSON. Its script shows that only as text. */
#include "output/formats/formats.h"

#include <string.h>

extern const char *const page_files[][2];

static const char *page_file(const char *name)
{
    size_t i = 0;
    while (page_files[i][0] && strcmp(page_files[i][0], name) != 0)
        i++;
    return page_files[i][1];
}

/* Fills in @STYLE@, @SCRIPT@ and the data's placeholder in page.html. */
void add_page(struct buffer *out, const struct buffer *json, const char *scripts)
{
    const char *rest = page_file("page.html");
    for (const char *mark = NULL; (mark = strchr(rest, '@')); rest = strchr(mark + 1, '@') + 1) {
        buffer_add(out, rest, (size_t)(mark - rest));
        if (text_starts_with(mark, "@STYLE@")) {
            buffer_add_text(out, page_file("style.css"));
        } else if (text_starts_with(mark, "@SCRIPT@")) {
            ST_EACH (name, scripts)
                buffer_add_text(out, page_file(name));
        } else {
            for (size_t i = 0; i < json->size; i++)
                buffer_add(out, json->data[i] == '<' ? "\\u003c" : json->data + i,
                           json->data[i] == '<' ? strlen("\\u003c") : 1);
        }
    }
    buffer_add_text(out, rest);
}
