/* The files that people write and swarmtest stores. */
#include "app/module.h"
#include "base/memory.h"
#include "cmd/replay/file.h"
#include "config/credentials.h"
#include "engine/lifecycle.h"
#include "fuzz.h"
#include "policy/cursor.h"
#include "policy/repro.h"

#include <stdlib.h>
#include <unistd.h>

static struct error error;

/* Whatever a file holds, the command must never end as an error of our own. */
static void run(const char *module, const char *const *words)
{
    int count = 0;
    while (words[count])
        count++;
    if (module_open(module, &error)->command(count, (char **)words) == EXIT_ERROR)
        abort();
}

#define RUN(module, ...) run(module, (const char *const[]){__VA_ARGS__, NULL})

void fuzz_ini(const char *data, size_t size)
{
    struct workspace workspace = {.line.config = as_file(data, size)};
    if (workspace_load(&workspace, &error))
        workspace_check_sections(&workspace, &error);
    workspace_free(&workspace);
}

void fuzz_csv(const char *data, size_t size)
{
    struct arena arena = {0};
    struct secrets *secrets = secrets_new();
    const st_value *rows = credentials_load(&arena, as_file(data, size), 1, NULL, secrets, &error);
    credentials_fill(&arena, "/{{name}}?{{token}}", value_at(rows, 0), 0, true, &error);
    secrets_mask_json(secrets, arena_copy(&arena, data, size), size);
    secrets_free(secrets);
    arena_free(&arena);
}

static struct session *session_of(bool is_raw)
{
    static struct workspace workspaces[2];
    if (!workspaces[is_raw].session)
        open_workspace(&workspaces[is_raw], is_raw ? "raw" : "tipo");
    return workspaces[is_raw].session;
}

static void play(struct tree *tree, struct session *session)
{
    struct agent agent;
    struct cursor cursor = {.random = random_stream(1, 1)};
    if (!tree)
        return;
    agent_init(&agent, session->serial, NULL, 0);
    agent_prepare(&agent);
    agent_open(&agent);
    agent_greet(&agent);
    cursor_set_tree(&cursor, tree);
    for (int tick = 0; tick < 30; tick++, session->serial->now_us += ST_SECONDS(1))
        cursor_tick(&cursor, &agent);
    cursor_free(&cursor);
    agent_free(&agent);
    tree_free(tree);
}

void fuzz_tree(const char *data, size_t size)
{
    for (int is_raw = 0; is_raw < 2; is_raw++)
        play(tree_load(as_file(data, size), session_of(is_raw), &error), session_of(is_raw));
}

void fuzz_repro(const char *data, size_t size)
{
    struct session *session = session_of(false);
    struct repro repro = {0};
    struct buffer tree = {0};
    const st_value *json = repro_read_head(&repro, as_file(data, size), &error);
    if (json && repro_read_steps(&repro, json, "repro", session->setup.adapter, &error)) {
        repro_write_as_tree(&repro, repro.steps[0].agent, true, &tree);
        play(tree_parse("repro", tree.data, session->setup.adapter, session, &error), session);
    }
    buffer_free(&tree);
    repro_free(&repro);
}

void fuzz_signals(const char *data, size_t size)
{
    static const char *const formats[] = {"text", "json", "dot", "mermaid"};
    RUN("introspect", "introspect", as_file(data, size), "--skip-bad", "--format",
        formats[size % COUNT_OF(formats)]);
}

void fuzz_har(const char *data, size_t size)
{
    RUN("init", "init", "draft", "--from", as_file(data, size));
    unlink("draft/swarmtest.ini");
    unlink("draft/game.lua");
}

void fuzz_report(const char *data, size_t size)
{
    const char *path = as_file(data, size);
    RUN("formats", "compare", path, path, size % 2 ? "--json=on" : "--json=off");
}

/* The parts are blocks before compression, or else no change would get past their checksums. */
void fuzz_recording(const char *data, size_t size)
{
    struct buffer file = {0}, part = {0};
    if (size && *data == *RECORDING_MAGIC)
        buffer_add(&file, data, size);
    else
        buffer_add(&file, RECORDING_MAGIC "\1\0\0", sizeof RECORDING_MAGIC + 3);
    for (bool is_whole = size && *data == *RECORDING_MAGIC;
         !is_whole && next_part(&data, &size, &part);) {
        size_t room = ZSTD_compressBound(part.size);
        char *block = buffer_extend(&file, 8 + room);
        uint32_t packed = (uint32_t)ZSTD_compress(block + 8, room, part.data, part.size, -5);
        memcpy(block, (uint32_t[]){packed, ~packed}, 8);
        buffer_truncate(&file, file.size - room + packed);
    }
    RUN("record", "replay", as_file(file.data, file.size), "--out", "replayed");
    buffer_free(&file);
    buffer_free(&part);
}
