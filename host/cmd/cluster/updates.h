/* What a worker reports, as it is written there and as the coordinator takes it in. */
#pragma once

#include "cmd/cluster/messages.h"
#include "engine/event.h"
#include "report/outcome.h"

struct pulse {
    int64_t now_us, awake_us;
    uint32_t playing, ended;
    uint64_t signals_dropped;
};

void updates_add_secret(void *out, const char *text, size_t size);
void updates_add_finding(struct buffer *out, const struct finding *finding, bool in_full);
void updates_add_step(struct buffer *out, const struct past_step *step);
void updates_add_signal(void *out, const st_signal *signal);
void updates_add_pulse(struct buffer *out, const struct pulse *pulse);
/* `told` is what the coordinator has, and is brought up to date. */
void updates_add_tally(struct buffer *out, const struct observed *now, struct observed *told);
void updates_add_coverage(struct buffer *out, const struct coverage *coverage);

/* All that one worker has said, but for what goes straight into the session. Starts zeroed. */
struct updates {
    struct pulse pulse;
    struct observed observed;
    struct buffer samples;
    uint32_t sample_number;
    int64_t sampled_us;
    int64_t heard_us, drift_us; /* on our steady clock; and of its clock, since the start */
    bool is_ready, is_done;
    struct error failure, farewell;
};

/* False if the message makes no sense. */
bool updates_take(struct updates *news, struct session *session, struct wire *message);
void updates_free(struct updates *news);
