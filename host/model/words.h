/* What a name or a value looks like. Learning uses these as hints beside what the players did. */
#pragma once

#include "value/value.h"

#define ID_WORDS "id\0ids\0uid\0uuid\0guid\0sid\0pid\0code\0key\0token\0"
#define NAME_WORDS "name\0username\0nick\0nickname\0user\0login\0email\0handle\0alias\0title\0"
/* What looks random under such a name is part of the protocol, and no secret. */
#define PUBLIC_WORDS "version\0build\0hash\0digest\0"
#define LOGIN_WORDS "login\0auth\0authenticate\0signin\0register\0signup\0identify\0"
#define TOKEN_WORDS "token\0tokens\0credential\0credentials\0"
#define ROOM_WORDS                                                                                 \
    "room\0roomid\0lobby\0match\0table\0game\0gameid\0channel\0arena\0world\0zone\0instance\0"     \
    "party\0"

/* "roomId" and "room-id" become "room_id". The result is a name in Lua, and never empty. */
const char *identifier_from(struct arena *arena, const char *text);
/* Whether one of the words of a name such as "nextPlayerId" is in the packed list. */
bool name_has_word(const char *name, const char *words);
bool name_is_lua_keyword(const char *name);
/* Whether a text is letters, with single separators between words and no random mix of cases. */
bool text_is_word(const char *text);
/* Whether a text is long and mixed enough to be a token. */
bool text_looks_random(const char *text);
/* Whether any part of the text looks random, or follows a label such as "password=". */
bool text_may_hold_secret(const char *text);
bool text_is_digits(const char *text);
/* A text or a whole number, as text; otherwise NULL. */
const char *value_as_id(struct arena *arena, const st_value *value);
/* Whether meeting this value twice is unlikely to be chance. */
bool value_is_distinctive(const st_value *value);
