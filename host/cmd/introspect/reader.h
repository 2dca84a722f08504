/* A reader turns one kind of log into entries. */
#pragma once

#include "cmd/introspect/runs.h"

/* The state that is passed to each of a reader's calls. */
struct read_context {
    struct runs *runs;
    const struct signal_mapping *mapping;
    const struct reader *reader;
    struct arena scratch; /* emptied after each record */
    void *state;          /* the reader's own, zeroed. It lasts through all the files */
    st_place place;       /* of the record */
    struct run *run;      /* to which entries go; NULL for the file's own, until it has one */
    uint64_t runs_in_file;
    uint64_t item_in_file; /* the record's number in the file's array, if one line holds several */
};

struct reader {
    const char *name, *title;
    size_t state_size;
    bool (*recognises)(const st_value *record);
    /* Optional: returns the array of records that a record holds, or NULL. */
    const st_value *(*list_in)(const st_value *record);
    bool (*read)(struct read_context *context, const st_value *record, struct error *error);
    /* Optional: returns whether a line that is not JSON belongs to the format. */
    bool (*takes_line)(struct read_context *context, const char *line);
    /* Optional, after the last file: passes on what it held back, and frees what its state has. */
    void (*finish)(struct read_context *context);
    bool lists_are_runs;
    bool is_streamed; /* a file's own run is analysed as it is read, and is not kept */
};

extern const struct reader signals_reader, chat_reader, claude_code_reader, autogen_reader,
    otel_reader, jaeger_reader, langfuse_reader;

/* Gives the entry the record's place, unless it has one. */
void read_entry(struct read_context *context, struct entry entry);
/* Later entries go to the run with this id, which with `in_any_file` may go on in other files. */
void read_run_named(struct read_context *context, const char *id, bool in_any_file);
/* Later entries go to a new run. */
void read_new_run(struct read_context *context);
/* Returns the run to which entries go. */
struct run *read_run(struct read_context *context);

/* The first of these members that is a text, and is not empty; or NULL. */
const char *first_text(const st_value *object, const char *keys);
const st_value *first_array(const st_value *object, const char *keys);
/* The first of these paths that leads to anything but null; or NULL. */
const st_value *first_value(const st_value *root, const char *paths);
/* Returns what a text holds if that is JSON, and any other value as it is. */
const st_value *opened(struct arena *arena, const st_value *value);
bool check_agent_name(const char *name, struct error *error);
/* Returns AGENT for a tool named like "transfer_to_AGENT"; otherwise NULL. */
const char *receiver_of_transfer(const char *tool);
