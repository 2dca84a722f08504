#include "report/verdict.h"

#include "base/memory.h"

#include <stdlib.h>

enum { REMARK_LIMIT = 1200 };

const char *verdict_name(enum exit_code code)
{
    static const char *const names[] = {"pass", "fail", "error", "inconclusive", "error"};
    return names[code];
}

static void add(struct verdict *verdict, struct remarks *remarks, const char *text)
{
    APPEND(remarks->all, remarks->count) =
        finding_clean_text(&verdict->arena, verdict->secrets, text, REMARK_LIMIT);
}

static void add_formatted(struct verdict *verdict, struct remarks *remarks, const char *format,
                          va_list args)
{
    struct buffer text = {0};
    buffer_vprintf(&text, format, args);
    add(verdict, remarks, text.data);
    buffer_free(&text);
}

void verdict_fault(struct verdict *verdict, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_formatted(verdict, &verdict->faults, format, args);
    va_end(args);
}

void verdict_doubt(struct verdict *verdict, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_formatted(verdict, &verdict->doubts, format, args);
    va_end(args);
}

void verdict_note(struct verdict *verdict, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_formatted(verdict, &verdict->notes, format, args);
    va_end(args);
}

void verdict_settle(struct verdict *verdict, const char *failure)
{
    struct remarks *reasons = &verdict->reasons;
    verdict->code = failure                 ? EXIT_ERROR
                    : verdict->faults.count ? EXIT_FAIL
                    : verdict->doubts.count ? EXIT_INCONCLUSIVE
                                            : EXIT_PASS;
    if (failure)
        add(verdict, reasons, failure);
    if (verdict->code == EXIT_PASS)
        add(verdict, reasons, verdict->pass_reason);
    for (size_t i = 0; i < verdict->faults.count; i++)
        add(verdict, reasons, verdict->faults.all[i]);
    for (size_t i = 0; i < verdict->doubts.count; i++)
        add(verdict, reasons, verdict->doubts.all[i]);
}

void verdict_explain_doubts(const struct verdict *verdict)
{
    for (size_t i = 0; verdict->code == EXIT_INCONCLUSIVE && i < verdict->reasons.count; i++)
        notice("inconclusive: %s", verdict->reasons.all[i]);
}

void verdict_free(struct verdict *verdict)
{
    free(verdict->faults.all);
    free(verdict->doubts.all);
    free(verdict->reasons.all);
    free(verdict->notes.all);
    arena_free(&verdict->arena);
}
