/* The runtime's calls to the game's codec. */
#include "host_calls.h"
#include "values.h"

struct listed_packet {
    st_packet packet;
    struct listed_packet *next;
};

/* Packets are collected first and handled later, so that a Lua error never unwinds a codec. */
struct coding {
    st_wire wire; /* must be first: callbacks cast it to the whole struct */
    st_ctx *ctx;
    struct listed_packet **end;
    uint32_t flags;
};

static void list_packet(st_wire *wire, const st_packet *packet)
{
    struct coding *coding = (struct coding *)wire;
    struct listed_packet *listed = st_scratch(coding->ctx, sizeof *listed);
    *listed = (struct listed_packet){0};
    memcpy(&listed->packet, packet,
           packet->struct_size < sizeof *packet ? packet->struct_size : sizeof *packet);
    *coding->end = listed;
    coding->end = &listed->next;
}

static void send_frame(st_wire *wire, const char *data, uint64_t size, bool binary)
{
    struct coding *coding = (struct coding *)wire;
    st_send(coding->ctx, data, size, coding->flags | (binary ? ST_MESSAGE_BINARY : 0));
}

static struct coding coding_for(lua_State *lua, bool from_client, struct listed_packet **first)
{
    return (struct coding){
        {sizeof(st_wire), from_client, luaL_checkstring(lua, 1), list_packet, send_frame},
        context_of(lua),
        .end = first};
}

/* decode(settings, held) decodes the held frames followed by the current one. All held frames but
 * the first are binary. Returns the first packet, for packet(). */
static int decode(lua_State *lua)
{
    struct listed_packet *first = NULL;
    struct coding coding = coding_for(lua, false, &first);
    uint64_t held = lua_istable(lua, 2) ? lua_rawlen(lua, 2) : 0;
    const st_message **frames = st_scratch(coding.ctx, (held + 1) * sizeof(const st_message *));
    for (uint64_t i = 0; i < held; i++) {
        st_message *frame = st_scratch(coding.ctx, sizeof *frame);
        lua_rawgeti(lua, 2, (lua_Integer)i + 1);
        *frame = (st_message){sizeof *frame, i ? ST_MESSAGE_BINARY : 0, lua_tostring(lua, -1),
                              .size = lua_rawlen(lua, -1)};
        frames[i] = frame;
        lua_pop(lua, 1);
    }
    frames[held] = vm_of(lua)->message;
    st_decode(coding.ctx, &coding.wire, frames, held + 1);
    return push_handle(lua, first);
}

/* Returns the next packet, and this one's kind, value, data, id, channel and type. */
static int packet(lua_State *lua)
{
    const struct listed_packet *listed = lua_touserdata(lua, 1);
    const st_packet *is = &listed->packet;
    push_handle(lua, listed->next);
    lua_pushinteger(lua, is->kind);
    push_handle(lua, is->value);
    if (is->data)
        lua_pushlstring(lua, is->data, is->size);
    else
        lua_pushnil(lua);
    value_push(lua, is->id);
    lua_pushstring(lua, is->channel);
    lua_pushstring(lua, is->type);
    return 7;
}

/* encode(settings, heartbeat, kind, value, data, id, channel) sends a packet, or returns why the
 * codec cannot. */
static int encode(lua_State *lua)
{
    struct listed_packet *refusal = NULL;
    struct coding coding = coding_for(lua, true, &refusal);
    size_t size = 0;
    const char *data = lua_tolstring(lua, 5, &size);
    lua_settop(lua, 7);
    coding.flags = lua_toboolean(lua, 2) ? ST_MESSAGE_HEARTBEAT : 0;
    st_encode(coding.ctx, &coding.wire,
              ST_PACKET(.kind = (uint32_t)luaL_checkinteger(lua, 3), .value = value_take(lua, 4),
                        .data = data, .size = size, .id = value_take(lua, 6),
                        .channel = lua_tostring(lua, 7)));
    if (!refusal || refusal->packet.kind != ST_PACKET_MALFORMED)
        return 0;
    lua_pushlstring(lua, refusal->packet.data, refusal->packet.size);
    return 1;
}

const luaL_Reg codec_calls[] = {{"decode", decode}, {"packet", packet}, {"encode", encode}, {0}};
