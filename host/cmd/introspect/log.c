#include "cmd/introspect/log.h"

#include "base/memory.h"
#include "base/text.h"
#include "cmd/introspect/records.h"

#include <inttypes.h>
#include <stdlib.h>

#define AUTOGEN_BANNER "Started new session with Session ID"

enum { VALUES_IN_A_RECORD = 2000000 };

static const struct reader *const readers[] = {&otel_reader, &autogen_reader, &signals_reader,
                                               &chat_reader};

const struct reader *reader_named(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (strcmp(name, readers[i]->name) == 0)
            return readers[i];
    error_set(error, "expected signals, chat, autogen or otel, not \"%.60s\"", name);
    return NULL;
}

static const struct reader *reader_for(const struct log *log, const st_value *record)
{
    if (value_type(record) == ST_ARRAY)
        record = value_at(record, 0);
    if (log->context.session->setup.signal_mapping->renames_fields)
        return &signals_reader;
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i]->recognises(record))
            return readers[i];
    return NULL;
}

/* Adds the line to the error. Returns true if --skip-bad lets reading go on. */
static bool skip_bad_record(struct log *log, uint64_t line, struct error *error)
{
    error_prefix(error, "%s:%" PRIu64, log->input.name, line);
    if (log->skip_bad && !log->skipped++)
        log->first_skipped = *error;
    return log->skip_bad;
}

static bool read_list(struct log *log, const struct reader *reader, const st_value *list,
                      uint64_t line, struct error *error)
{
    for (uint64_t i = 0; i < list->size; i++) {
        log->records++;
        if (reader->read(&log->context, value_at(list, i), error))
            continue;
        error_prefix(error, "item %" PRIu64, i + 1);
        if (!skip_bad_record(log, line, error))
            return false;
    }
    if (reader->end_list)
        reader->end_list(&log->context);
    return true;
}

/* Unrecognised records are read as signals, whose errors say how to map the fields. */
static bool read_value(struct log *log, const st_value *value, uint64_t line, struct error *error)
{
    if (!log->reader)
        log->reader = reader_for(log, value);
    if (log->reader && !log->context.state)
        log->context.state = must_zalloc(1, log->reader->state_size);
    const struct reader *reader = log->reader ? log->reader : &signals_reader;
    const st_value *list = value->type == ST_ARRAY ? value : first_array(value, reader->lists);
    if (list)
        return read_list(log, reader, list, line, error);
    log->records++;
    return reader->read(&log->context, value, error) || skip_bad_record(log, line, error);
}

static const st_value *read_as_windows_1252(struct log *log, struct json_reader *json,
                                            struct record *record)
{
    struct buffer text = {0};
    buffer_add(&text, record->text, record->size);
    if (encoding_mend(&text) && !log->first_converted_line)
        log->first_converted_line = record->line;
    record->size = text.size;
    record->text = arena_take(&log->context.scratch, &text);
    return json_read(json, &log->context.scratch, record->text, record->size);
}

static bool read_record(struct log *log, struct json_reader *json, struct record *record,
                        struct error *error)
{
    const st_value *value = json_read(json, &log->context.scratch, record->text, record->size);
    if (!value && json->status == JSON_NOT_UTF8)
        value = read_as_windows_1252(log, json, record);
    if (value)
        return read_value(log, value, record->line, error);
    if (text_starts_with(record->text, AUTOGEN_BANNER) &&
        (!log->reader || log->reader == &autogen_reader)) {
        log->reader = &autogen_reader;
        return true;
    }
    log->records++;
    struct text_place place = json_explain(json, record->text, record->size, error);
    return skip_bad_record(log, record->line + place.line - 1, error);
}

bool log_read(struct log *log, struct error *error)
{
    struct records records = {.input = &log->input};
    struct json_reader json = {.max_values = VALUES_IN_A_RECORD};
    struct record record;
    bool ok = input_open(&log->input, error);
    for (enum record_status status = RECORD_WHOLE;
         ok && status != RECORD_NONE && !session_failure(log->context.session);) {
        status = records_next(&records, &record);
        if (status == RECORD_WHOLE) {
            ok = read_record(log, &json, &record, error);
        } else if (status == RECORD_CUT_SHORT) {
            log->cut_line = record.line;
        } else if (status == RECORD_TOO_LARGE) {
            log->records++;
            error_set(error, "the record is larger than the limit of %d MiB", RECORD_LIMIT >> 20);
            ok = skip_bad_record(log, record.line, error);
        }
        arena_reset(&log->context.scratch);
    }
    if (log->input.failure)
        ok = fail(error, "%s: cannot be read: %s", log->input.name, strerror(log->input.failure));
    if (log->context.state && log->reader->finish)
        log->reader->finish(&log->context);
    free(log->context.state);
    arena_free(&log->context.scratch);
    json_reader_free(&json);
    records_free(&records);
    input_close(&log->input);
    return ok;
}
