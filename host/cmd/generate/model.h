/* A conversation with a language model, over Anthropic's API or an OpenAI-compatible one. */
#pragma once

#include "base/secrets.h"
#include "net/endpoint.h"

#include <stdint.h>

struct model_options {
    const char *provider, *name, *endpoint;
    int64_t timeout_us;
    int64_t max_tokens; /* 0 leaves it to the provider, where that is allowed */
};

struct model {
    struct arena arena;
    struct model_options options;
    bool is_anthropic;
    struct endpoint endpoint;
};

/* Reads the key from the environment, and adds it to `secrets`. */
bool model_open(struct model *model, const struct model_options *options, const char *ca_file,
                struct secrets *secrets, struct error *error);
/* `turns` are the user's and the model's in turn, starting with the user's. NULL on failure. */
const char *model_ask(struct model *model, const char *system, const char *const *turns,
                      size_t count, struct error *error);
void model_close(struct model *model);
