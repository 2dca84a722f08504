#include "cmd/introspect/log.h"

#include "base/file.h"
#include "base/memory.h"
#include "cmd/introspect/log_files.h"
#include "cmd/introspect/other_files.h"
#include "cmd/introspect/records.h"
#include "value/json_read.h"

#include <inttypes.h>
#include <stdlib.h>

enum { VALUES_IN_A_RECORD = 2000000 };

static const struct reader *const readers[READERS] = {
    &otel_reader,    &jaeger_reader,      &langfuse_reader, &autogen_reader,
    &signals_reader, &claude_code_reader, &chat_reader};

const struct reader *reader_named(const char *name, struct error *error)
{
    for (size_t i = 0; i < READERS; i++)
        if (strcmp(name, readers[i]->name) == 0)
            return readers[i];
    error_set(
        error,
        "expected signals, chat, claude-code, autogen, otel, jaeger or langfuse, not \"%.60s\"",
        name);
    return NULL;
}

static void use_reader(struct log *log, const struct reader *reader)
{
    size_t index = 0;
    while (readers[index] != reader)
        index++;
    if (!log->states[index])
        log->states[index] = must_zalloc(1, reader->state_size);
    log->context.reader = reader;
    log->context.state = log->states[index];
}

static void note_reader(struct log *log)
{
    const struct reader *reader = log->context.reader;
    bool is_another = log->facts.reader && log->facts.reader != reader->name;
    log->facts.reader = is_another ? "several" : reader->name;
    log->facts.title = is_another ? "logs of several kinds" : reader->title;
}

/* A record that no reader knows may still be a signal, with its keys in another case. */
static const struct reader *reader_for(struct log *log, const st_value *record)
{
    struct read_context *context = &log->context;
    if (value_type(record) == ST_ARRAY)
        record = value_at(record, 0);
    for (size_t i = 0; !context->mapping->renames_fields && i < READERS; i++)
        if (readers[i]->recognises(record))
            return readers[i];
    return !record || context->mapping->renames_fields ||
                   signal_from_value(context->mapping, &context->scratch, record, &(st_signal){0},
                                     &(struct error){0}) == ST_SIGNAL_TAKEN
               ? &signals_reader
               : NULL;
}

/* Adds the line to the error. Returns true if --skip-bad lets reading go on. */
static bool skip_bad_record(struct log *log, uint64_t line, struct error *error)
{
    error_prefix(error, "%s:%" PRIu64, log->input.name, line);
    if (log->skip_bad && !log->facts.skipped++)
        log->first_skipped = *error;
    if (log->context.run)
        log->context.run->facts.skipped++;
    if (!log->skip_bad && !log->is_no_log) {
        struct error cause = *error;
        error_set(error, "%s (--skip-bad skips such records)", cause.text);
    }
    return log->skip_bad;
}

/* For a first record that no reader knows. `error` has why it is not a signal. */
static bool refuse_unknown(struct log *log, const struct record *record, const st_value *value,
                           uint64_t line, struct error *error)
{
    const char *kind =
        log->records_in_file > 1
            ? NULL
            : other_file_kind(&log->context.scratch, record->text, record->size, value);
    struct error cause = *error;
    log->is_no_log = kind && (!log->skip_bad || log->is_in_folder);
    if (log->is_no_log)
        error_set(error, "it seems to be %s. swarmtest reads " KNOWN_LOGS "%s%.200s", kind,
                  value && value->type != ST_OBJECT ? "; " : "",
                  value && value->type != ST_OBJECT ? cause.text : "");
    if (log->is_no_log && log->is_in_folder)
        return fail_in(error, "%s", log->input.name);
    return skip_bad_record(log, line, error);
}

static void count_record(struct log *log)
{
    log->records_in_file++;
    log->facts.records++;
}

static bool read_one(struct log *log, const st_value *value, struct error *error)
{
    struct read_context *context = &log->context;
    bool ok = context->reader->read(context, value, error);
    count_record(log);
    if (context->run)
        context->run->facts.records++;
    return ok;
}

static bool read_value(struct log *log, const struct record *record, const st_value *value,
                       struct error *error)
{
    struct read_context *context = &log->context;
    const struct reader *reader = context->reader ? context->reader : reader_for(log, value);
    if (!reader) {
        count_record(log);
        signal_from_value(context->mapping, &context->scratch, value, &(st_signal){0}, error);
        return refuse_unknown(log, record, value, record->line, error);
    }
    if (!context->reader)
        use_reader(log, reader);
    const st_value *list = value->type == ST_ARRAY ? value
                           : reader->list_in       ? reader->list_in(value)
                                                   : NULL;
    if (!list)
        return read_one(log, value, error) || skip_bad_record(log, record->line, error);
    if (reader->lists_are_runs)
        read_new_run(context);
    for (uint64_t i = 0; i < list->size; i++) {
        context->place.item = i + 1;
        if (read_one(log, value_at(list, i), error))
            continue;
        error_prefix(error, "item %" PRIu64, i + 1);
        if (!skip_bad_record(log, record->line, error))
            return false;
    }
    return true;
}

static const st_value *read_as_windows_1252(struct log *log, struct json_reader *json,
                                            struct record *record)
{
    struct buffer text = {0};
    buffer_add(&text, record->text, record->size);
    bool is_mended = encoding_mend(&text);
    size_t size = text.size;
    const char *mended = arena_take(&log->context.scratch, &text);
    const st_value *value = json_read(json, &log->context.scratch, mended, size);
    if (value && is_mended && !log->converted.file)
        log->converted = log->context.place;
    if (*mended == '{' || value)
        *record = (struct record){mended, size, record->line, record->item};
    return value;
}

static bool is_taken_as_a_line(struct log *log, const char *line)
{
    const struct reader *known = log->context.reader;
    if (!known)
        use_reader(log, &autogen_reader);
    bool is_taken =
        log->context.reader->takes_line && log->context.reader->takes_line(&log->context, line);
    log->context.reader = is_taken ? log->context.reader : known;
    return is_taken;
}

static bool read_record(struct log *log, struct json_reader *json, struct record *record,
                        struct error *error)
{
    log->context.place = (st_place){log->input.name, record->line, 0};
    log->context.item_in_file = record->item;
    const st_value *value = json_read(json, &log->context.scratch, record->text, record->size);
    if (!value && json->status == JSON_NOT_UTF8)
        value = read_as_windows_1252(log, json, record);
    if (value)
        return read_value(log, record, value, error);
    if (is_taken_as_a_line(log, record->text))
        return true;
    count_record(log);
    uint64_t line = record->line + json_explain(json, record->text, record->size, error).line - 1;
    return log->context.reader ? skip_bad_record(log, line, error)
                               : refuse_unknown(log, record, NULL, line, error);
}

static bool has_failed(const struct log *log)
{
    const struct session *session = log->context.runs->results->workspace->session;
    return session && session_failure(session);
}

static bool read_file(struct log *log, struct error *error)
{
    struct records records = {.input = &log->input};
    struct json_reader json = {.max_values = VALUES_IN_A_RECORD};
    struct record record;
    bool ok = input_open(&log->input, error);
    for (enum record_status status = RECORD_WHOLE;
         ok && status != RECORD_NONE && !has_failed(log);) {
        status = records_next(&records, &record);
        bool may_be_no_log = !log->context.reader && record.size && *record.text != '{';
        if (status == RECORD_WHOLE || (status == RECORD_CUT_SHORT && may_be_no_log)) {
            ok = read_record(log, &json, &record, error);
        } else if (status == RECORD_CUT_SHORT && !log->facts.is_cut_short) {
            log->facts.is_cut_short = true;
            log->cut_short = (st_place){log->input.name, record.line, 0};
        } else if (status == RECORD_TOO_LARGE) {
            count_record(log);
            error_set(error, "the record is larger than the limit of %d MiB", RECORD_LIMIT >> 20);
            ok = skip_bad_record(log, record.line, error);
        }
        arena_reset(&log->context.scratch);
    }
    if (log->input.failure)
        ok = fail(error, "%s: cannot be read: %s", log->input.name, strerror(log->input.failure));
    if (log->context.reader)
        note_reader(log);
    json_reader_free(&json);
    records_free(&records);
    input_close(&log->input);
    return ok;
}

/* In a folder, a file that is no log is left out, unless none is one. */
static bool read_files(struct log *log, const struct log_files *files, struct error *error)
{
    struct input model = log->input;
    for (size_t i = 0; i < files->count; i++) {
        log->input = model;
        log->input.path = files->paths[i];
        log->context.reader = NULL;
        log->context.run = NULL;
        log->context.runs_in_file = log->records_in_file = 0;
        log->is_no_log = false;
        if (log->given_reader)
            use_reader(log, log->given_reader);
        if (read_file(log, error))
            continue;
        if (!log->is_no_log || !log->is_in_folder || log->files_left_out + 1 == files->count)
            return false;
        if (!log->files_left_out++)
            log->first_left_out = *error;
    }
    return true;
}

bool log_read(struct log *log, struct error *error)
{
    struct log_files files = {0};
    struct runs *runs = log->context.runs;
    const char *path = log->input.path;
    log->facts.name = strcmp(path, "-") == 0 ? "standard input" : path;
    log->is_in_folder = log->facts.name == path && folder_exists(path);
    bool ok = (!log->is_in_folder || !log->input.follow ||
               fail(error, "%s: --follow takes one file, not a folder", path)) &&
              log_files_find(&log->arena, path, &files, error);
    files.count = log->input.follow ? 1 : files.count;
    runs->has_several_files = files.count > 1;
    runs->is_followed = log->input.follow;
    ok = ok && read_files(log, &files, error);
    for (size_t i = 0; i < READERS; i++) {
        if (log->states[i] && readers[i]->finish) {
            use_reader(log, readers[i]);
            readers[i]->finish(&log->context);
        }
    }
    for (size_t i = 0; i < runs->count; i++)
        log->facts.spans += runs->all[i]->facts.spans;
    return ok;
}

void log_free(struct log *log)
{
    for (size_t i = 0; i < READERS; i++)
        free(log->states[i]);
    arena_free(&log->context.scratch);
    arena_free(&log->arena);
}
