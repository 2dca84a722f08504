/* Prints swarmtest.ini. */
#include "base/text.h"
#include "cmd/init/draft.h"

#include <ctype.h>
#include <math.h>

enum { USUAL_AGENTS = 10, USUAL_TICK_MS = 100, LONGEST_TICK_MS = 400 };

static const char *reference_to(struct draft *draft, const char *what)
{
    char *name = arena_printf(arena_of(draft), "%s_%s", draft->name, what);
    for (char *at = name; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    list_add_once(&draft->environment, name);
    return arena_printf(arena_of(draft), "${%s}", name);
}

/* A recording must not get to write a line of its own, or to read the environment. */
static void add_setting(struct draft *draft, const char *key, const char *value)
{
    buffer_printf(&draft->ini, "%s = ", key);
    for (; *value; value++)
        buffer_printf(&draft->ini,
                      (unsigned char)*value < ' ' || text_starts_with(value, "${") ? "%%%02X"
                                                                                   : "%c",
                      (unsigned char)*value);
    buffer_add_char(&draft->ini, '\n');
}

uint32_t draft_agent_count(const struct model *model)
{
    uint32_t size = model->group_size ? model->group_size : 1,
             groups = (USUAL_AGENTS + size - 1) / size;
    return size * (model->most_groups && model->most_groups < groups ? model->most_groups : groups);
}

void draft_ini(struct draft *draft)
{
    struct buffer *out = &draft->ini;
    const struct har_entry *socket = draft->decoded->first_socket;
    const char *origin = har_header(socket, "request", "Origin");
    buffer_printf(out, INI_HEADER, draft->name);
    add_setting(draft, "url",
                arena_printf(arena_of(draft), "%s%s", draft->endpoint,
                             draft->url_path ? draft->url_path : "/"));
    if (*har_text(socket->json, "_framing"))
        add_setting(draft, "framing", har_text(socket->json, "_framing"));
    if (origin)
        add_setting(draft, "origin", origin);
    if (har_header(socket, "request", "Cookie") && !draft->gets_cookies &&
        !draft->decoded->codec_sets_cookie)
        buffer_printf(out, "header = Cookie: %s\n", reference_to(draft, "cookie"));
    buffer_printf(out, "agents = %u\nduration = 30s\n", draft_agent_count(draft->model));
    /* Agents act about four times as fast as the players did, which rate limits mostly allow. */
    double tick_ms =
        fmin(LONGEST_TICK_MS, round(draft->model->pace * 1000 / 4 / USUAL_TICK_MS) * USUAL_TICK_MS);
    if (tick_ms > USUAL_TICK_MS)
        buffer_printf(out, "tick = %.0fms\n", tick_ms);
    buffer_add_text(out, "\n; Agents that guess at the rules are often "
                         "refused.\n[detector.protocol]\nrepeat_limit = 1000000\n");
    if (draft->secrets.size)
        buffer_printf(out, "\n[adapter.%s]\n", draft->name);
    ST_EACH (name, buffer_text(&draft->secrets))
        buffer_printf(out, "%s = %s\n", name, reference_to(draft, name));
}
