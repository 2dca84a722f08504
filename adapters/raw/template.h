/* Text with {{placeholders}}, filled afresh for each frame. */
#pragma once

#include <detector.h>

struct template_facts {
    int64_t count; /* frames that this agent has sent, this one included */
    bool dry_run;  /* only checking: there is no agent */
    const char *problem;
};

const st_value *template_fill_text(st_ctx *ctx, struct template_facts *facts, const st_value *text);
/* Fills every string in `json`. A string that is one numeric placeholder becomes a number. */
const st_value *template_fill_json(st_ctx *ctx, struct template_facts *facts, const st_value *json);
