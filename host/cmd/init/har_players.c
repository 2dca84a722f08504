/* Assigns each socket and call to a player. Within one file, only their tokens tell whose. */
#include "base/hash.h"
#include "base/text.h"
#include "cmd/init/har.h"
#include "model/evidence.h"

#include <math.h>

enum { SHORTEST_TOKEN = 5, LONGEST_TOKEN = 200, FIRST_FRAMES = 24, LONGEST_SEARCHED = 8192 };
/* Where a token was seen. One in an HTTP request or a handshake is both SENT and IN_REQUEST. */
enum { SENT = 1, RECEIVED = 2, IN_REQUEST = 4 };

static void add_tokens(struct map *tokens, const char *text, size_t size, int64_t side)
{
    char token[LONGEST_TOKEN + 1];
    size = MIN(size, LONGEST_SEARCHED);
    for (size_t at = 0; at < size; at++) {
        size_t length =
            strspn(text + at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
        snprintf(token, sizeof token, "%.*s", (int)length, text + at);
        at += length;
        if (length < SHORTEST_TOKEN ||
            !value_is_distinctive(
                &(st_value){ST_TEXT, .size = (uint32_t)strlen(token), .text = token}))
            continue;
        map_put(tokens, hash_text(0, token), side | map_get(tokens, hash_text(0, token)));
    }
}

static void find_tokens(struct arena *arena, struct har_entry *entry)
{
    struct map *tokens = &entry->tokens;
    const char *path = NULL;
    url_authority(arena, entry->url, &path);
    add_tokens(tokens, path, strlen(path), SENT | IN_REQUEST);
    const st_value *headers = value_at_path(entry->json, "request.headers");
    for (uint64_t i = 0; i < value_size(headers); i++) {
        const char *name = har_text(value_at(headers, i), "name"),
                   *value = har_text(value_at(headers, i), "value");
        if (name_has_word(name, "cookie\0authorization\0x\0protocol\0"))
            add_tokens(tokens, value, strlen(value), SENT | IN_REQUEST);
    }
    for (uint32_t i = 0; i <= entry->hop_count; i++) {
        const struct har_entry *hop = i ? &entry->hops[i - 1] : entry;
        const char *cookie = or_empty(har_header(hop, "response", "Set-Cookie"));
        add_tokens(tokens, cookie, strlen(cookie), RECEIVED);
    }
    add_tokens(tokens, entry->request_body.data, entry->request_body.size, SENT | IN_REQUEST);
    add_tokens(tokens, entry->response_body.data, entry->response_body.size, RECEIVED);
    EACH (one, entry->frames, MIN(entry->frame_count, FIRST_FRAMES))
        add_tokens(tokens, one->frame.data, one->frame.size, one->sent ? SENT : RECEIVED);
}

bool har_share_token(const struct har_entry *call, const struct har_entry *socket)
{
    struct map other = {0};
    bool shares = false;
    const char *query = or_empty(strchr(socket->url, '?'));
    add_tokens(&other, query, strlen(query), SENT);
    uint32_t place = 0;
    for (uint64_t hash = 0; (hash = map_next(&other, &place));)
        shares |= map_find(&call->tokens, hash) != NULL;
    map_free(&other);
    return shares;
}

/* The entries of one HAR file. */
struct file {
    struct har_entry *entries;
    uint32_t count;
};

/* Returns whichever is nearer in time to `entry`. `best` may be NULL, and wins a tie. */
static const struct har_entry *nearer_in_time(const struct har_entry *entry,
                                              const struct har_entry *best,
                                              const struct har_entry *other)
{
    bool is_nearer =
        !best || fabs(other->seconds - entry->seconds) < fabs(best->seconds - entry->seconds);
    return is_nearer ? other : best;
}

/* Returns the only player with one of the entry's tokens (with `may_share`, the nearest), or -1. */
static int32_t owner_by_token(const struct file *file, const struct har_entry *entry,
                              int64_t own_side, int64_t their_side, bool may_share)
{
    const struct har_entry *best = NULL;
    uint32_t place = 0;
    for (uint64_t hash = 0; (hash = map_next(&entry->tokens, &place));) {
        if (!(map_get(&entry->tokens, hash) & own_side))
            continue;
        const struct har_entry *nearest = NULL;
        bool is_shared = false;
        EACH (other, file->entries, file->count) {
            if (other->player < 0 || !(map_get(&other->tokens, hash) & their_side) ||
                (own_side == RECEIVED && other->end < entry->seconds))
                continue;
            is_shared |= nearest && nearest->player != other->player;
            nearest = nearer_in_time(entry, nearest, other);
        }
        if (nearest && (may_share || !is_shared))
            best = nearer_in_time(entry, best, nearest);
    }
    return best ? best->player : -1;
}

static bool is_connected_at(const struct file *file, int32_t player, double seconds)
{
    return ANY(entry, file->entries, file->count,
               entry->frames && entry->player >= 0 && (player < 0 || entry->player == player) &&
                   entry->end > seconds);
}

/* Merges two players if one reconnected, as its call with the other's token shows. */
static void merge_by_calls(struct har *har, struct file *file)
{
    EACH (call, file->entries, file->count) {
        int32_t own = call->player;
        if (call->frames || own < 0)
            continue;
        call->player = -1;
        int32_t other = owner_by_token(file, call, SENT, SENT, false);
        call->player = own;
        if (other < 0 || other >= own || is_connected_at(file, other, call->end))
            continue;
        EACH (entry, file->entries, file->count)
            entry->player = entry->player == own ? other : entry->player - (entry->player > own);
        har->player_count--;
    }
}

static bool is_game_socket(struct har *har, const struct har_entry *entry)
{
    return entry->frames && strcmp(entry->origin, har->endpoint) == 0;
}

static void find_players_in(struct har *har, struct file *file)
{
    int32_t first = (int32_t)har->player_count;
    bool has_several = false;
    EACH (entry, file->entries, file->count) {
        has_several |= is_game_socket(har, entry) && is_connected_at(file, -1, entry->seconds);
        entry->player = is_game_socket(har, entry) ? first : -1;
    }
    if (!has_several) {
        bool has_socket = is_connected_at(file, -1, -1);
        EACH (entry, file->entries, file->count)
            entry->player = entry->frames || !has_socket ? entry->player : first;
        har->player_count += has_socket;
        return;
    }
    EACH (entry, file->entries, file->count)
        entry->player = -1;
    EACH (socket, file->entries, file->count) {
        if (!is_game_socket(har, socket))
            continue;
        int32_t earlier = owner_by_token(file, socket, SENT, SENT | RECEIVED, false);
        bool is_return = earlier >= 0 && !is_connected_at(file, earlier, socket->seconds);
        socket->player = is_return ? earlier : (int32_t)har->player_count++;
    }
    /* A call belongs to the player whose token it sends, or else to the one who used its reply. */
    static const struct {
        int64_t own_side, their_side;
        bool may_share;
    } passes[] = {{SENT, SENT, false},     {RECEIVED, IN_REQUEST, false},
                  {SENT, SENT, false},     {RECEIVED, IN_REQUEST, false},
                  {RECEIVED, SENT, false}, {SENT, SENT | RECEIVED, false},
                  {RECEIVED, SENT, true}};
    EACH (pass, passes, COUNT_OF(passes)) {
        EACH (call, file->entries, file->count)
            if (!call->frames && call->player < 0)
                call->player =
                    owner_by_token(file, call, pass->own_side, pass->their_side, pass->may_share);
        merge_by_calls(har, file);
    }
}

/* The game's socket is the one with most frames sent; others may only reload the page's code. */
static void find_endpoint(struct har *har)
{
    struct map weights = {0};
    int64_t most = -1;
    EACH (entry, har->entries, har->count) {
        if (!entry->frames)
            continue;
        int64_t weight = map_get(&weights, hash_text(0, entry->origin)) +
                         ((int64_t)entry->sent_count << 24) + entry->frame_count;
        map_put(&weights, hash_text(0, entry->origin), weight);
        har->endpoint = weight > most ? entry->origin : har->endpoint;
        most = weight > most ? weight : most;
    }
    map_free(&weights);
    EACH (entry, har->entries, har->count)
        if (entry->frames && !is_game_socket(har, entry))
            har->left_out = entry->origin;
}

void har_find_players(struct har *har)
{
    find_endpoint(har);
    EACH (entry, har->entries, har->count)
        find_tokens(&har->arena, entry);
    for (uint32_t start = 0, end = 0; start < har->count; start = end) {
        while (end < har->count && har->entries[end].file == har->entries[start].file)
            end++;
        find_players_in(har, &(struct file){har->entries + start, .count = end - start});
    }
}
