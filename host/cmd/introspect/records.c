#include "cmd/introspect/records.h"

#include "base/text.h"

#include <string.h>

/* Follows brackets and quotes, a byte at a time. */
struct nesting {
    size_t depth;
    bool quoted, escaped;
};

static void nest(struct nesting *nesting, char letter)
{
    if (nesting->quoted) {
        /* A line break ends a string, so that a missing quote spoils only its own line. */
        nesting->quoted = letter != '\n' && (nesting->escaped || letter != '"');
        nesting->escaped = !nesting->escaped && letter == '\\';
    } else if (letter == '"') {
        nesting->quoted = true;
    } else if (letter == '{' || letter == '[') {
        nesting->depth++;
    } else if ((letter == '}' || letter == ']') && nesting->depth) {
        nesting->depth--;
    }
}

static bool is_left_open(const char *text, size_t size)
{
    struct nesting nesting = {0};
    for (size_t i = 0; i < size; i++)
        nest(&nesting, text[i]);
    return nesting.depth > 0;
}

static size_t unread(const struct records *records)
{
    return records->text.size - records->at;
}

static const char *front(const struct records *records)
{
    return buffer_text(&records->text) + records->at;
}

static bool read_more(struct records *records)
{
    buffer_remove(&records->text, 0, records->at);
    records->at = 0;
    return input_more(records->input, &records->text);
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

/* Skips separators. Returns false at the end of the log. */
static bool skip_to_record(struct records *records)
{
    for (; unread(records) || read_more(records); records->at++) {
        char letter = *front(records);
        bool values = records->layout == LAYOUT_VALUES;
        records->lines_passed += letter == '\n';
        /* Files that were joined each bring their byte order mark. */
        if (letter == '\xEF' && text_starts_with(front(records), "\xEF\xBB\xBF"))
            records->at += 2;
        else if (values && letter == (records->in_array ? ']' : '['))
            records->in_array = !records->in_array;
        else if (!is_blank(letter) && !(values && letter == ','))
            return true;
    }
    return false;
}

/* Returns the offset of the next line break, or of the end if the log or the limit comes first. */
static size_t line_end(struct records *records, size_t from)
{
    for (size_t searched = from;;) {
        const char *found = searched < unread(records) ? memchr(front(records) + searched, '\n',
                                                                unread(records) - searched)
                                                       : NULL;
        if (found)
            return (size_t)(found - front(records));
        searched = unread(records) > from ? unread(records) : from;
        if (searched > from + RECORD_LIMIT + 1 || !read_more(records))
            return unread(records);
    }
}

/* A first line that is left open is either the top of a document, or a broken one among many. */
static bool looks_like_lines(struct records *records)
{
    if (*front(records) != '{')
        return *front(records) != '[' || text_starts_with(front(records), "[file_logger]");
    size_t first = line_end(records, 0);
    if (!is_left_open(front(records), first) || first == unread(records))
        return true;
    size_t second = line_end(records, first + 1);
    const char *text = front(records), *start = text + first + 1;
    while (first && is_blank(text[first]))
        first--;
    while (second && (!text[second] || is_blank(text[second])))
        second--;
    return text[first] != '[' && *start == '{' && text[second] == '}';
}

static enum record_status next_line(struct records *records, struct record *record)
{
    size_t size = line_end(records, 0);
    bool too_large =
        size > RECORD_LIMIT && !(size == RECORD_LIMIT + 1 && front(records)[RECORD_LIMIT] == '\r');
    while (too_large && size && size == unread(records)) {
        records->at += size;
        size = line_end(records, 0);
    }
    record->text = front(records);
    record->size = size;
    records->at += size;
    return too_large                                              ? RECORD_TOO_LARGE
           : !unread(records) && is_left_open(record->text, size) ? RECORD_CUT_SHORT
                                                                  : RECORD_WHOLE;
}

static enum record_status next_value(struct records *records, struct record *record)
{
    struct nesting nesting = {0};
    bool too_large = false, whole = false;
    size_t size = 0;
    while (!whole && (size < unread(records) || read_more(records))) {
        const char *text = front(records);
        for (size_t end = unread(records); size < end && !whole;) {
            char letter = text[size];
            bool outside = !nesting.depth && !nesting.quoted;
            whole = outside && size && (letter == ',' || letter == ']' || letter == '\n');
            if (whole)
                break;
            nest(&nesting, letter);
            records->lines_passed += letter == '\n';
            whole = !outside && !nesting.depth && !nesting.quoted;
            size++;
        }
        if (size > RECORD_LIMIT) {
            too_large = true;
            records->at += size;
            size = 0;
        }
    }
    record->text = front(records);
    record->size = size;
    records->at += size;
    records->in_array &= whole;
    return too_large ? RECORD_TOO_LARGE : whole ? RECORD_WHOLE : RECORD_CUT_SHORT;
}

enum record_status records_next(struct records *records, struct record *record)
{
    if (records->layout == LAYOUT_UNKNOWN && skip_to_record(records))
        records->layout = looks_like_lines(records) ? LAYOUT_LINES : LAYOUT_VALUES;
    bool found = skip_to_record(records);
    *record = (struct record){.text = "", .line = records->lines_passed + 1};
    records->count++;
    record->item = record->line == records->last_line ? records->count : 0;
    records->last_line = record->line;
    if (found)
        return records->layout == LAYOUT_LINES ? next_line(records, record)
                                               : next_value(records, record);
    bool left_open = records->in_array;
    records->in_array = false;
    return left_open ? RECORD_CUT_SHORT : RECORD_NONE;
}

void records_free(struct records *records)
{
    buffer_free(&records->text);
}
