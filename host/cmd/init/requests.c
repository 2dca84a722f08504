#include "cmd/init/requests.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/evidence.h"

#include <curl/curl.h>

enum { MOST_PARTS = 64 };

static const st_value *decoded(struct arena *arena, const char *text, bool in_form)
{
    char *spaced = arena_strdup(arena, text);
    for (char *plus = spaced; in_form && (plus = strchr(plus, '+'));)
        *plus = ' ';
    char *plain = or_out_of_memory(curl_easy_unescape(NULL, spaced, 0, NULL));
    const st_value *value = value_of_string(arena, plain);
    curl_free(plain);
    return value;
}

static const st_value *form_fields(struct arena *arena, const char *text)
{
    st_member members[MOST_PARTS];
    size_t count = 0;
    for (char *rest = arena_strdup(arena, text), *value = NULL;
         count < MOST_PARTS && (value = strsep(&rest, "&"));) {
        const char *name = strsep(&value, "=");
        if (*name)
            members[count++] = (st_member){decoded(arena, name, true)->text,
                                           decoded(arena, or_empty(value), true)};
    }
    return count ? value_of_members(arena, members, count) : NULL;
}

static bool is_application_header(const char *name)
{
    ST_EACH (start, ":\0sec-\0accept\0content-\0if-\0upgrade\0proxy-\0x-forwarded-\0")
        if (strncasecmp(name, start, strlen(start)) == 0)
            return false;
    ST_EACH (usual, "host\0connection\0cookie\0origin\0referer\0user-agent\0cache-control\0pragma\0"
                    "priority\0dnt\0te\0keep-alive\0transfer-encoding\0expect\0range\0")
        if (strcasecmp(name, usual) == 0)
            return false;
    return *name &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")];
}

void request_parts(struct arena *arena, const char *url, const struct har_entry *entry,
                   st_member parts[static REQUEST_PARTS])
{
    const char *rest = NULL;
    url_authority(arena, url, &rest);
    char *query = arena_copy(arena, rest, strcspn(rest, "#")), *path = strsep(&query, "?");
    const st_value *steps[MOST_PARTS];
    size_t count = 0;
    for (path += *path == '/'; path && count < MOST_PARTS;)
        steps[count++] = decoded(arena, strsep(&path, "/"), false);
    parts[0] = (st_member){"path", value_of_items(arena, steps, count)};
    parts[1] = (st_member){"query", form_fields(arena, or_empty(query))};

    st_member headers[MOST_PARTS];
    const st_value *all = value_at_path(entry->json, "request.headers");
    count = 0;
    for (uint64_t i = 0; i < value_size(all) && count < MOST_PARTS; i++) {
        const char *name = har_text(value_at(all, i), "name");
        if (is_application_header(name))
            headers[count++] =
                (st_member){strcasecmp(name, "authorization") ? name : "Authorization",
                            value_of_string(arena, har_text(value_at(all, i), "value"))};
    }
    parts[2] = (st_member){"headers", count ? value_of_members(arena, headers, count) : NULL};
}

/* The body's first line is its boundary. A part that is a file is left out. */
static const st_value *multipart_fields(struct arena *arena, const char *body)
{
    st_member members[MOST_PARTS];
    size_t count = 0;
    const char *boundary = arena_printf(arena, "\r\n%.*s", (int)strcspn(body, "\r"), body);
    for (const char *part = body, *end = NULL;
         count < MOST_PARTS && (end = strstr(part + 1, boundary)); part = end) {
        char *head = arena_copy(arena, part, (size_t)(end - part)),
             *value = strstr(head, "\r\n\r\n");
        if (!value)
            continue;
        *value = '\0';
        char *name = strstr(head, "; name=");
        if (!name || strstr(head, "; filename"))
            continue;
        name += strlen("; name=");
        name += *name == '"';
        members[count++] =
            (st_member){strsep(&name, "\";\r"), value_of_string(arena, value + strlen("\r\n\r\n"))};
    }
    return value_of_members(arena, members, count);
}

/* Some tools save a form only as a list of its fields. */
static const st_value *listed_fields(struct arena *arena, const st_value *params)
{
    st_member members[MOST_PARTS];
    size_t count = 0;
    for (; count < value_size(params) && count < MOST_PARTS; count++)
        members[count] = (st_member){har_text(value_at(params, count), "name"),
                                     value_get(value_at(params, count), "value")};
    return value_of_members(arena, members, count);
}

const st_value *request_body(struct arena *arena, struct json_reader *reader,
                             const struct har_entry *call, const char **encoding)
{
    const char *type = har_text(call->json, "request.postData.mimeType"),
               *body = call->request_body.data;
    const st_value *json = json_read(reader, arena, body, call->request_body.size);
    *encoding = json                                  ? NULL
                : strstr(type, "multipart/form-data") ? "multipart"
                : strstr(type, "form-urlencoded")     ? "form"
                                                      : NULL;
    if (!*encoding)
        return value_type(json) >= ST_ARRAY || !*body ? json : value_of_string(arena, body);
    if (!*body)
        return listed_fields(arena, value_at_path(call->json, "request.postData.params"));
    return strcmp(*encoding, "form") == 0 ? form_fields(arena, body)
                                          : multipart_fields(arena, body);
}

const st_value *request_list(struct arena *arena, const char *header)
{
    const st_value *items[MOST_PARTS];
    size_t count = 0;
    ST_EACH (item, text_split_commas(arena, header))
        if (count < MOST_PARTS)
            items[count++] = value_of_string(arena, item);
    return count ? value_of_items(arena, items, count) : NULL;
}

bool call_sets_cookie_of(const struct har_entry *call, const struct har_entry *later)
{
    const char *cookies = har_header(later, "request", "Cookie");
    const st_value *headers = value_at_path(call->json, "response.headers");
    for (uint64_t i = 0; cookies && i < value_size(headers); i++) {
        const char *cookie = har_text(value_at(headers, i), "value");
        if (strcasecmp(har_text(value_at(headers, i), "name"), "set-cookie") == 0 &&
            strchr(cookie, '=') && memmem(cookies, strlen(cookies), cookie, strcspn(cookie, ";")))
            return true;
    }
    return ANY(hop, call->hops, call->hop_count, call_sets_cookie_of(hop, later));
}
