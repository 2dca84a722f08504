/* Passes signals from an adapter or a log to the analyses and the detectors. Serial. */
#pragma once

#include "engine/session_state.h"

/* Returns false if the signal was dropped because the memory limit is reached. */
bool session_signal(struct session *session, const st_signal *signal);
/* Passes on the signals that the adapter has emitted. */
void session_take_signals(struct session *session, int64_t now_us);
/* Runs the on_analysis hooks. session_check() and session_end() call it. */
void session_analyse(struct session *session, int64_t now_us, bool last);
void session_call(struct session *session, const st_call *made);
