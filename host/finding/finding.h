/* One finding: as a detector reports it, and as it is safe to keep. */
#pragma once

#include "base/secrets.h"
#include "value/json_write.h"

enum { FINDINGS_FORMAT = 1, CONTEXT_LIMIT = 10, CONTEXT_BYTES = 2048 };

struct context_message {
    bool sent, binary;
    int64_t timestamp_ms;
    const char *data;
    size_t kept, size; /* `data` holds the first `kept` of `size` bytes */
};

struct finding {
    const char *category, *rule, *kind, *title, *description;
    const char *former_kind; /* or NULL */
    uint32_t severity;
    const char *agent; /* NULL when it concerns no one agent */
    int64_t timestamp_ms;
    const st_value *metadata;
    const st_value *misbehaviours; /* under chaos, the latest near it; or NULL */
    const struct context_message *context;
    size_t context_count;
};

/* A copy of bounded size with every secret masked. */
const struct finding *finding_clean(struct arena *arena, struct secrets *secrets,
                                    const struct finding *finding);
struct fingerprint {
    char text[9];
};
/* What the findings of one group share. */
uint64_t finding_identity(const struct finding *finding, const char *kind);
struct fingerprint fingerprint_of(uint64_t identity);
/* The fingerprint that a clean finding had under its `former_kind`; or "". */
struct fingerprint finding_former_fingerprint(const struct finding *finding);
bool is_a_fingerprint(const char *text);
const char *finding_clean_text(struct arena *arena, struct secrets *secrets, const char *text,
                               size_t limit);
/* The members that a finding and its group both have. */
void finding_write_identity(struct json_writer *writer, const struct finding *finding,
                            const char *fingerprint);
void finding_write(struct json_writer *writer, const struct finding *finding, uint64_t number,
                   const char *fingerprint);
