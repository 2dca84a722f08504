#include "cmd/init/decoding.h"

#include "base/text.h"
#include "cmd/init/requests.h"
#include "model/evidence.h"

#include <stdlib.h>

enum { SAMPLE_FRAMES = 200, MOST_SETTINGS = 12 };

/* One player's exchanges, as they are decoded. */
struct player_decoding {
    struct decoded *decoded;
    struct arena *arena;
    struct exchange *all;
    uint32_t count;
    /* These describe the frame or call being decoded. */
    bool sent, is_call;
    double seconds;
    uint32_t connection;
    /* What the codec's own packets said of this connection. */
    st_member settings[MOST_SETTINGS];
    size_t setting_count;
    const st_value *granted; /* the value of the server's join packet */
    const st_value *join_id, *greeting_id;
};

static void add_exchange(struct player_decoding *player, struct exchange exchange,
                         const st_value *only_argument)
{
    exchange.connection = player->connection;
    if (!exchange.args)
        exchange.args = value_of_items(player->arena, &only_argument, only_argument != NULL);
    exchange.index = player->count;
    APPEND(player->all, player->count) = exchange;
}

static void add_setting(struct player_decoding *player, const char *key, const st_value *value)
{
    st_member *known =
        FIND(one, player->settings, player->setting_count, strcmp(one->key, key) == 0);
    if (known)
        known->value = value ? value : known->value;
    else if (player->setting_count < MOST_SETTINGS)
        player->settings[player->setting_count++] = (st_member){key, value};
}

static void take_join(struct player_decoding *player, const st_packet *packet)
{
    if (!player->sent) {
        player->granted = player->granted && !player->is_call ? player->granted : packet->value;
        player->join_id = packet->id ? packet->id : player->join_id;
    } else if (packet->channel) {
        add_setting(player, "namespace",
                    strcmp(packet->channel, "/") ? value_of_string(player->arena, packet->channel)
                                                 : NULL);
        add_setting(player, "auth", value_type(packet->value) == ST_OBJECT ? packet->value : NULL);
    } else {
        for (uint64_t i = 0; value_type(packet->value) == ST_OBJECT && i < packet->value->size; i++)
            add_setting(player, value_key_at(packet->value, i), value_at(packet->value, i));
    }
}

static void take_packet(void *user, const st_packet *packet)
{
    struct player_decoding *player = user;
    struct decoded *decoded = player->decoded;
    const st_value *value = packet->value;
    struct exchange exchange = {player->sent, VIA_MESSAGE, .seconds = player->seconds,
                                .packet_id = packet->id};
    if (packet->kind == ST_PACKET_JOIN) {
        take_join(player, packet);
    } else if (packet->kind == ST_PACKET_OPEN) {
        player->greeting_id = packet->id;
    } else if (packet->kind == ST_PACKET_MALFORMED || packet->kind == ST_PACKET_TEXT) {
        decoded->has_bare_text |= packet->kind == ST_PACKET_TEXT && !player->sent;
        if (!decoded->unread++)
            decoded->why_unread = packet->kind == ST_PACKET_TEXT
                                      ? "it is plain text"
                                      : arena_copy(player->arena, packet->data, packet->size);
    } else if (!decoded->plugin->as_codec.names_first && packet->kind <= ST_PACKET_ANSWER &&
               value) {
        add_exchange(player, exchange, value);
    } else if (value && value->type == ST_ARRAY &&
               (packet->kind == ST_PACKET_ANSWER
                    ? !player->sent
                    : packet->kind == ST_PACKET_MESSAGE && value->size)) {
        bool is_named = packet->kind == ST_PACKET_MESSAGE;
        st_value *args = arena_alloc(player->arena, sizeof *args);
        *args =
            (st_value){ST_ARRAY, .size = value->size - is_named, .items = value->items + is_named};
        exchange.name = is_named ? value_at(value, 0) : NULL;
        exchange.packet_id = is_named && !player->sent ? NULL : packet->id;
        exchange.args = args;
        add_exchange(player, exchange, NULL);
    }
}

/* A call that the format makes itself belongs to the socket with its token, or else to the next. */
static bool belongs_to(const struct har *har, const struct har_entry *call,
                       const struct har_entry *socket)
{
    const struct har_entry *next = NULL;
    bool shares_with_another = false;
    EACH (other, har->entries, har->count) {
        if (!other->frames || other->player != call->player)
            continue;
        shares_with_another |= other != socket && har_share_token(call, other);
        next = !next && other > call ? other : next;
    }
    return har_share_token(call, socket) || (next == socket && !shares_with_another);
}

static bool is_codecs_call(struct decoded *decoded, const struct har_entry *call)
{
    struct player_decoding ignored = {&(struct decoded){.plugin = decoded->plugin},
                                      .arena = decoded->codec.arena};
    struct decoder decoder = {&decoded->codec, true, take_packet, .user = &ignored};
    return decoder_add_http(&decoder, call->url, &(st_message){.data = ""});
}

static void add_socket(struct player_decoding *player, const struct har *har,
                       const struct har_entry *socket)
{
    struct decoded *decoded = player->decoded;
    struct decoder decoders[] = {{&decoded->codec, false, take_packet, .user = player},
                                 {&decoded->codec, true, take_packet, .user = player}};
    st_traffic traffic = {.url = socket->url};
    codec_recognize(&decoded->codec, &traffic, &(const st_message *){&socket->frames[0].frame}, 1);
    player->setting_count = REQUEST_PARTS;
    player->granted = player->join_id = player->greeting_id = NULL;
    request_parts(player->arena, traffic.plain_url, socket, player->settings);
    add_setting(
        player, "subprotocols",
        request_list(player->arena, har_header(socket, "request", "Sec-WebSocket-Protocol")));
    size_t opening = player->count;
    add_exchange(player, (struct exchange){true, VIA_CONNECT, .seconds = socket->seconds}, NULL);
    add_exchange(player, (struct exchange){false, VIA_CONNECT, .seconds = socket->seconds}, NULL);
    EACH (call, har->entries, decoded->plugin->as_codec.decode_http ? har->count : 0) {
        if (call->frames || call->player != socket->player || !is_codecs_call(decoded, call) ||
            !belongs_to(har, call, socket))
            continue;
        st_member parts[REQUEST_PARTS];
        request_parts(player->arena, call->url, call, parts);
        add_setting(player, "headers", parts[2].value);
        decoded->codec_sets_cookie |= call_sets_cookie_of(call, socket);
        player->is_call = true;
        decoded->frames++;
        for (int sent = 1; sent >= 0; sent--) {
            player->sent = sent;
            player->seconds = sent ? call->seconds : call->end;
            decoder_add_http(&decoders[sent], call->url,
                             sent ? &call->request_body : &call->response_body);
        }
        if (call->seconds && call->seconds < player->all[opening].seconds)
            player->all[opening].seconds = player->all[opening + 1].seconds = call->seconds;
    }
    player->is_call = false;
    EACH (one, socket->frames, socket->frame_count) {
        player->sent = one->sent;
        player->seconds = one->seconds;
        decoder_add_frame(&decoders[one->sent], &one->frame);
    }
    decoded->frames += socket->frame_count;
    /* The id's key is its name in Lua's `agent` table. */
    const st_value *socket_id = player->join_id ? player->join_id : player->greeting_id;
    const st_value *parts[] = {
        value_of_members(player->arena, player->settings, player->setting_count),
        socket_id ? value_of_members(player->arena, &(st_member){"socket_id", socket_id}, 1)
                  : player->granted};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        player->all[opening + i].args = value_of_items(player->arena, &parts[i], parts[i] != NULL);
}

static void add_call(struct player_decoding *player, const struct har *har,
                     const struct har_entry *call)
{
    struct json_reader *reader = &player->decoded->codec.reader;
    struct exchange request = {true, VIA_HTTP, .seconds = call->seconds, .follows = call->follows};
    const char *method = har_text(call->json, "request.method");
    bool is_games_host = strcmp(strstr(har->endpoint, "://"), strstr(call->origin, "://")) == 0;
    const st_value *reply =
        json_read(reader, player->arena, call->response_body.data, call->response_body.size);
    request.sets_cookie = ANY(later, har->entries, har->count,
                              later > call && later->frames && later->player == call->player &&
                                  call_sets_cookie_of(call, later));
    if (!st_list_has("GET\0POST\0PUT\0PATCH\0DELETE\0", method) ||
        (!reply && !request.sets_cookie && strcmp(method, "GET") == 0))
        return;
    st_member parts[REQUEST_PARTS + 3] = {
        [REQUEST_PARTS] = {"method", value_of_string(player->arena, method)},
        {"body", request_body(player->arena, reader, call, &request.encoding)},
        {"origin", is_games_host ? NULL : value_of_string(player->arena, call->origin)}};
    request_parts(player->arena, call->url, call, parts);
    add_exchange(player, request, value_of_members(player->arena, parts, COUNT_OF(parts)));
    bool is_token = !reply && call->response_body.size && !strpbrk(call->response_body.data, " \n");
    add_exchange(player, (struct exchange){false, VIA_HTTP, .seconds = call->seconds},
                 is_token ? value_of_string(player->arena, call->response_body.data) : reply);
}

static int by_time(const void *a, const void *b)
{
    const struct exchange *first = a, *second = b;
    int order = ORDER(first->seconds, second->seconds);
    return order ? order : ORDER(first->index, second->index);
}

static void decode_player(struct decoded *decoded, struct har *har, int32_t number)
{
    struct player_decoding player = {decoded, .arena = &har->arena};
    EACH (entry, har->entries, har->count) {
        if (entry->player == number && entry->frames) {
            add_socket(&player, har, entry);
            player.connection++;
        } else if (entry->player == number && !is_codecs_call(decoded, entry)) {
            add_call(&player, har, entry);
        }
    }
    if (player.count)
        qsort(player.all, player.count, sizeof *player.all, by_time);
    /* A call belongs to the connection that is open, or that it leads to. */
    uint32_t connection = player.connection - 1;
    for (size_t i = player.count; i--;) {
        connection = player.all[i].via == VIA_HTTP ? connection : player.all[i].connection;
        player.all[i].connection = connection;
    }
    struct recorded_player *done = &decoded->recording.players[number];
    add_exchange(&player, (struct exchange){0}, NULL);
    *done = (struct recorded_player){player.all, &player.all[player.count - 1], player.count - 1};
    EACH (one, player.all, player.count) {
        one->player = done;
        one->index = (uint32_t)(one - player.all);
    }
}

/* Opens the schema again, with the settings that the codec found in the frames. */
static bool settle_schema(struct decoded *decoded, const char *path, struct error *error)
{
    st_schema schema = decoded->plugin->schema;
    schema.settings = decoded->codec.settings;
    if (!path)
        return fail(error, "--codec %s needs --proto", decoded->plugin->is.name);
    return schema.settings
               ? plugin_open_schema(decoded->plugin, schema, error)
               : fail(error, "%s: none of its messages fits what the players sent and received",
                      path);
}

static bool choose_codec(struct decoded *decoded, struct har *har, struct catalog *catalog,
                         const char *name, const char *schema_path, struct error *error)
{
    const struct har_entry *socket = decoded->first_socket;
    const st_message *sample[SAMPLE_FRAMES];
    size_t count = 0;
    EACH (entry, har->entries, har->count)
        EACH (one, entry->frames, entry->player >= 0 ? entry->frame_count : 0)
            if (count < SAMPLE_FRAMES)
                sample[count++] = &one->frame;
    const struct catalog_entry *named = name ? catalog_find(catalog, ST_CODEC, name, error) : NULL;
    if (name && !named)
        return fail_in(error, "--codec");
    uint32_t most = 0;
    EACH (entry, catalog->entries, catalog->count) {
        if (entry->kind != ST_CODEC || (named ? entry != named : !entry->on_by_default))
            continue;
        struct plugin *plugin = catalog_open(catalog, entry, NULL, error);
        if (!plugin ||
            (schema_path && !plugin_open_schema(plugin, (st_schema){.path = schema_path}, error))) {
            plugin_free(plugin);
            return false;
        }
        struct codec codec = {plugin, .arena = &har->arena};
        st_traffic traffic = {.url = socket->url};
        uint32_t confidence = codec_recognize(&codec, &traffic, sample, count) + (named != NULL);
        codec_free(&codec);
        plugin_free(confidence > most ? decoded->plugin : plugin);
        if (confidence <= most)
            continue;
        most = confidence;
        decoded->plugin = plugin;
        decoded->codec = (struct codec){plugin, &har->arena, .settings = traffic.settings};
    }
    if (decoded->plugin && decoded->plugin->as_codec.open_schema)
        return settle_schema(decoded, schema_path, error);
    return decoded->plugin || fail(error,
                                   "no codec recognizes the %zu frames that were tried, which are "
                                   "binary and not MessagePack. "
                                   "For Protobuf, give --proto. Otherwise write one, as "
                                   "docs/plugins.md shows, and name it with --codec",
                                   count);
}

bool decoded_make(struct decoded *decoded, struct har *har, struct catalog *catalog,
                  const char *name, const char *schema_path, struct error *error)
{
    decoded->first_socket = FIND(one, har->entries, har->count, one->frames && one->player >= 0);
    if (!decoded->first_socket)
        return fail(error, "no player's connection opened in the recordings");
    if (!choose_codec(decoded, har, catalog, name, schema_path, error))
        return false;
    decoded->recording = (struct recording){
        arena_alloc(&har->arena, har->player_count * sizeof(struct recorded_player)),
        har->player_count,
        st_setting(&(st_wire){.settings = decoded->codec.settings}, "separator", NULL)};
    for (uint32_t i = 0; i < har->player_count; i++)
        decode_player(decoded, har, (int32_t)i);
    return true;
}

void decoded_free(struct decoded *decoded)
{
    EACH (player, decoded->recording.players, decoded->recording.player_count)
        free(player->all);
    codec_free(&decoded->codec);
    plugin_free(decoded->plugin);
}
