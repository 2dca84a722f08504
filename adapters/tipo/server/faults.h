/* Bugs that --fault switches on. Each is placed in the game's logic where a real one would be. */
#pragma once

#include <stdbool.h>

enum fault {
    FLEE_CRASH,
    SLOT_LEAK,
    TRAVEL_KICK,
    CAPTURE_FREEZE,
    HEAL_FAINTED_ERROR,
    NAME_PREFIX_CLASH,
    RATE_LIMIT_NO_REFILL,
    CHAT_UNESCAPED,
    SKIP_JOIN_NOTICE,
    SLOW_TRAVEL_SAVE,
    HISTORY_SLOWDOWN,
    DAMAGE_NOT_CLAMPED,
    CAPTURE_UNCHECKED,
    HEAL_KEEPS_FAINTED,
    HEAL_NOT_CAPPED,
    BATTLE_END_RESENT,
    ARRIVAL_STORM,
    DROP_SKIPS_LEAVE,
    TRAVEL_JOINS_TWICE,
    CHAT_SKIPS_BATTLERS,
    DROP_REUSES_SEQ,
    PICK_UP_RACE,
    TRAVEL_IGNORES_CAPACITY,
    STALE_ROOM_ITEMS,
    HEAL_AFTER_FLEE_IGNORED,
    MOVE_INDEX_UNCHECKED,
    TRAVEL_PANICS,
    MESSAGE_LOG_LEAK,
    FAULT_COUNT,
};

bool fault(enum fault which);
/* Returns false for an unknown name. */
bool fault_enable(const char *name);
void faults_print(void);
