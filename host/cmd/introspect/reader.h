/* A reader turns one kind of log into signals. */
#pragma once

#include "engine/session.h"
#include "engine/signals.h"

/* The state that is passed to each of a reader's calls. */
struct read_context {
    struct session *session;
    struct arena scratch; /* emptied after each record */
    void *state;          /* the reader's own, zeroed */
    uint64_t spans, tool_calls;
};

struct reader {
    const char *name, *title;
    size_t state_size;
    bool (*recognises)(const st_value *record);
    /* The members of a record that may hold many records, as a packed list. */
    const char *lists;
    bool (*read)(struct read_context *context, const st_value *record, struct error *error);
    /* Optional: called after each such list. */
    void (*end_list)(struct read_context *context);
    /* Optional: passes on what it held back, and frees what its state points to. */
    void (*finish)(struct read_context *context);
};

extern const struct reader signals_reader, chat_reader, autogen_reader, otel_reader;

/* The first of these members that is a text, and is not empty; or NULL. */
const char *first_text(const st_value *object, const char *keys);
const st_value *first_array(const st_value *object, const char *keys);
bool check_agent_name(const char *name, struct error *error);
/* Hashes a name, ignoring letter case and treating "-", " " and "_" as the same. */
uint64_t folded_name_hash(const char *name);
