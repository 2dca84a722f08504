/* What an agent asks for and gets later: timers, HTTP calls, and its group's values. */
#pragma once

#include "run/shard_state.h"

struct async_request {
    struct async_request *next, **link;
    struct player *player;
    int64_t id;
    struct timer timer;
    /* The rest is for an HTTP call. */
    struct route *route;
    struct http_call *call; /* NULL while it is not under way */
    struct arena arena;
    st_request asked;
    int64_t due_awake_us;
    unsigned redirects_left;
};

struct async_request *request_new(struct player *player, int64_t id, int64_t delay_us,
                                  void (*fire)(struct timer *), struct error *error);
void request_free(struct async_request *pending);
bool requests_start_timer(struct agent *agent, int64_t delay_us, int64_t id, struct error *error);
void requests_cancel(struct player *player);

void requests_tell_group(struct agent *agent, const char *key, const char *json);
/* Called from the shard's beat, so that no agent's hook runs inside another's. */
void requests_deliver_group_values(struct shard *shard);
