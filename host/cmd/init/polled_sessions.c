#include "cmd/init/polled_sessions.h"

#include "base/hash.h"
#include "model/evidence.h"

/* Returns "sid=..." from the URL of one of Socket.IO's calls or sockets, or NULL. */
static const char *session_in(struct arena *arena, const char *url)
{
    const char *id = strstr(url, "EIO=") ? strstr(url, "&sid=") : NULL;
    return id ? arena_copy(arena, id, 1 + strcspn(id + 1, "&#")) : NULL;
}

/* Socket.IO adds the time to each URL. Two players who call at once would seem to share a token. */
static const char *without_time(struct arena *arena, const char *url)
{
    const char *time = strstr(url, "EIO=") ? strstr(url, "&t=") : NULL;
    return time ? arena_printf(arena, "%.*s%s", (int)(time - url), url,
                               time + 1 + strcspn(time + 1, "&#"))
                : url;
}

void har_add_polled_sessions(struct har *har, uint32_t first)
{
    struct map sockets = {0};
    const char *origin = NULL;
    for (uint32_t i = first; i < har->count; i++) {
        har->entries[i].url = without_time(&har->arena, har->entries[i].url);
        const char *session = session_in(&har->arena, har->entries[i].url);
        if (session && har->entries[i].frames) {
            map_put(&sockets, hash_text(0, session), -1);
            origin = har->entries[i].origin;
        }
    }
    for (uint32_t i = first; i < har->count; i++) {
        struct har_entry call = har->entries[i];
        const char *session = call.frames ? NULL : session_in(&har->arena, call.url);
        const int64_t *index = session ? map_find(&sockets, hash_text(0, session)) : NULL;
        if (index && *index >= 0)
            har->entries[*index].end = MAX(har->entries[*index].end, call.end);
        if (index || !session)
            continue;
        /* Its one frame is a pong, which says nothing about the game. */
        struct har_frame *pong = arena_alloc(&har->arena, sizeof *pong);
        *pong =
            (struct har_frame){true, call.seconds, {sizeof(st_message), .data = "3", .size = 1}};
        (void)APPEND(har->entries, har->count);
        memmove(har->entries + i + 1, har->entries + i, (har->count - i - 1) * sizeof call);
        har->entries[i] =
            (struct har_entry){call.json,      call.url,         origin ? origin : call.origin,
                               call.file,      call.seconds,     call.end,
                               .frames = pong, .frame_count = 1, .sent_count = 1,
                               .player = -1,   .status = 200};
        map_put(&sockets, hash_text(0, session), i);
    }
    map_free(&sockets);
}
