#pragma once

#include <experiment.h>

void check_hang(st_ctx *ctx, const st_history *history);
void check_streams(st_ctx *ctx, const st_experiment *experiment);
void check_first_stream(st_ctx *ctx, const st_experiment *experiment);
void check_stopped_stream(st_ctx *ctx, const st_experiment *experiment);
/* A game that is rightly over after `left` says so: by a type of message, or a word, that the
 * control never has. */
bool may_tell_of_an_end(st_ctx *ctx, const st_history *history, const st_step *left,
                        const st_event *event, const st_history *control);
/* Whether it has a word or a flag that the control's last step does not bring, even an old one. */
bool has_a_word_of_its_own(st_ctx *ctx, const st_event *event, const st_history *control);
/* A game may rightly wait some time for a player who closed in step `left`, and is still listed. */
bool is_awaited(const st_ctx *ctx, const st_history *history, uint64_t left, int64_t now_us);
void learn_gates(st_ctx *ctx, const st_history *history);
void check_stuck(st_ctx *ctx, const st_experiment *experiment);
void check_memory(st_ctx *ctx, const st_experiment *experiment);

/* A hang needs no control, so the hooks below look for one in a run too. */
struct options {
    int64_t hang_us;
};

/* Times are on the clock that leaves out the host's stalls. */
struct agent {
    int64_t heard_us, last_trip_us;
    int64_t trip_gap_us; /* between its last two round trips; 0 until it has had two */
};

struct swarm {
    int64_t silent_us; /* towards every playing agent, at the latest check */
    uint32_t agents;
};

void hang_on_connect(st_ctx *ctx);
void hang_on_received(st_ctx *ctx, const st_message *message);
void hang_on_round_trip(st_ctx *ctx, const st_round_trip *trip);
void hang_on_sample(st_ctx *ctx);
void hang_on_check(st_ctx *ctx, const st_check *check);
void hang_on_end(st_ctx *ctx);
