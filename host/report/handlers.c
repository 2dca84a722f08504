#include "report/handlers.h"

#include "base/suggest.h"

enum { LETTERS_PER_SLIP = 5 };

static bool has_handler(const st_handler *handlers, const char *type)
{
    while (handlers->name && !(handlers->type && strcmp(handlers->type, type) == 0))
        handlers++;
    return handlers->name != NULL;
}

const struct named_count *handlers_unread_error(const struct run_outcome *outcome)
{
    const st_handler *handlers = outcome->session->setup.adapter->is.handlers;
    const struct name_counts *types = &outcome->observed.coverage.message_types;
    for (size_t i = 0; handlers && !has_handler(handlers, "") && i < types->count; i++)
        if (strcasestr(types->all[i].name, "error") && !has_handler(handlers, types->all[i].name) &&
            !outcome->observed.coverage.error_codes.count)
            return &types->all[i];
    return NULL;
}

void handlers_note_mistakes(struct run_outcome *outcome)
{
    const struct named_count *error = handlers_unread_error(outcome);
    if (error)
        verdict_note(&outcome->verdict,
                     "nothing handles the message \"%s\", so such errors were not judged",
                     error->name);
    const st_handler *handlers = outcome->session->setup.adapter->is.handlers;
    const struct name_counts *types = &outcome->observed.coverage.message_types;
    for (const st_handler *handler = handlers; handler && handler->name; handler++) {
        if (!outcome_never_ran(outcome, handler))
            continue;
        struct suggestion near = {.typed = handler->type};
        for (size_t i = 0; handler->type && i < types->count; i++)
            if (!has_handler(handlers, types->all[i].name))
                suggest(&near, types->all[i].name);
        if (*near.nearest && near.distance <= strlen(near.typed) / LETTERS_PER_SLIP)
            verdict_note(&outcome->verdict,
                         "%s never ran, and nothing handles the message \"%s\"; is it spelled so?",
                         handler->name, near.nearest);
        else if (handler->advice)
            verdict_note(&outcome->verdict, "%s never ran; %s", handler->name, handler->advice);
    }
}
