/* The functions behind the host's table that are more than a line. Private to this folder. */
#pragma once

#include "engine/call.h"

extern const st_host host_table;

void service_report(st_ctx *ctx, const st_finding *finding);
bool service_is_cooling_down(st_ctx *ctx, const st_finding *finding);
const void *service_analysis(st_ctx *ctx, uint32_t which);
bool service_violations(st_ctx *ctx, st_violation_fn each);

uint64_t service_random(st_ctx *ctx, uint64_t below);
void service_send(st_ctx *ctx, const void *data, uint64_t size, uint32_t flags);
void service_send_value(st_ctx *ctx, const st_value *value, uint32_t flags);
void service_deliver(st_ctx *ctx, const void *data, uint64_t size, const st_value *value);
void service_mark(st_ctx *ctx, uint32_t flags);
void service_pong(st_ctx *ctx, int64_t id);
void service_error(st_ctx *ctx, uint32_t kind, const char *code, const char *text);
void service_secret(st_ctx *ctx, const char *text);
void service_playing(st_ctx *ctx);
void service_set_player_id(st_ctx *ctx, const char *id);
void service_enter_room(st_ctx *ctx, const char *room);
void service_clear_players(st_ctx *ctx);
void service_add_player(st_ctx *ctx, const char *id);
void service_remove_player(st_ctx *ctx, const char *id);
uint32_t service_emit_signal(st_ctx *ctx, const st_value *record, const char **why);

const st_value *service_credentials(st_ctx *ctx);
void service_connect(st_ctx *ctx, const st_handshake *handshake);
void service_http(st_ctx *ctx, const st_request *request);
void service_timer(st_ctx *ctx, int64_t delay_us, int64_t id);
void service_tell_group(st_ctx *ctx, const char *key, const st_value *value);
void service_rejoin(st_ctx *ctx, int64_t delay_us, bool resume);
void service_expect_close(st_ctx *ctx);
void service_leave(st_ctx *ctx, bool dismissed);

void service_sequence(st_ctx *ctx, const char *stream, int64_t number, bool starts);
void service_name_message(st_ctx *ctx, const char *type);
void service_answers(st_ctx *ctx, const char *action);
uint32_t service_confirm(st_ctx *ctx, const char *suspicion, int64_t *lasted_us);
