/* The inside of the SDK's test kit. The host's own unit tests use it too. */
#pragma once

#include "engine/call.h"
#include "engine/session.h"

#include <testkit.h>

struct kit_agent {
    struct agent agent;
    struct st_kit *kit;
    const char *last_sent, *last_url;
    int64_t last_request;
};

/* A timer, or with a key a group's value. */
struct kit_request {
    struct agent *agent; /* NULL once it is done */
    int64_t due_us, id;
    const char *key, *json;
};

struct st_kit {
    struct settings settings;
    struct plugin *adapter, *detectors[PLUGIN_LIMIT];
    struct plugin *codec; /* until an adapter takes it */
    size_t detector_count;
    struct signal_mapping signal_mapping;
    struct secrets *secrets;
    struct findings *findings;
    struct session *session;
    struct thread_context *thread;
    struct agent_io io;
    struct kit_agent *agents;
    struct kit_request *requests;
    size_t request_count;
    struct call as_adapter;
    struct error error;
    bool failed, ended;
};

/* Ends the program if the kit has not started or has no such agent: the test itself is wrong. */
struct agent *kit_agent(st_kit *kit, uint32_t agent);
