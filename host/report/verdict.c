#include "report/verdict.h"

#include "base/text.h"

enum { REMARK_LIMIT = 1200 };

const char *verdict_name(enum exit_code code)
{
    static const char *const names[] = {"pass", "fail", "error", "inconclusive", "error"};
    return names[code];
}

void verdict_add(struct verdict *verdict, struct remarks *list, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    const char *clean =
        finding_clean_text(&verdict->arena, verdict->secrets, text.data, REMARK_LIMIT);
    ARENA_APPEND(&verdict->arena, list->all, list->count) = clean;
    buffer_free(&text);
}

void verdict_settle(struct verdict *verdict, const char *failure)
{
    struct remarks *reasons = &verdict->reasons;
    verdict->code = failure                 ? EXIT_ERROR
                    : verdict->faults.count ? EXIT_FAIL
                    : verdict->doubts.count ? EXIT_INCONCLUSIVE
                                            : EXIT_PASS;
    reasons->count = 0;
    if (failure)
        verdict_add(verdict, reasons, "%s", failure);
    if (verdict->code == EXIT_PASS)
        verdict_add(verdict, reasons, "%s", or_empty(verdict->pass_reason));
    if (verdict->code == EXIT_PASS && verdict->evidence)
        verdict_add(verdict, reasons, "%s", verdict->evidence);
    for (size_t i = 0; i < verdict->faults.count; i++)
        verdict_add(verdict, reasons, "%s", verdict->faults.all[i]);
    for (size_t i = 0; i < verdict->doubts.count; i++)
        verdict_add(verdict, reasons, "%s", verdict->doubts.all[i]);
}

void verdict_explain_doubts(const struct verdict *verdict)
{
    for (size_t i = 0; verdict->code == EXIT_INCONCLUSIVE && i < verdict->reasons.count; i++)
        notice("inconclusive: %s", verdict->reasons.all[i]);
}

void verdict_free(struct verdict *verdict)
{
    arena_free(&verdict->arena);
}
