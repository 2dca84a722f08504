/* What every command that plays a server has in common. */
#pragma once

#include "app/inputs.h"
#include "engine/beliefs.h"
#include "run/swarm.h"

/* The keys of [run] that say how to reach the server, as a packed list. */
#define SERVER_FLAGS                                                                               \
    "url\0bind\0game\0server\0server_timeout\0server_probe\0header\0subprotocol\0origin\0"         \
    "framing\0no_deflate\0ca_file\0insecure\0credentials\0secret_columns\0plugin_path\0"           \
    "connect_timeout\0"

/* Leaves out the policy, the server and when to stop. */
struct swarm_setup live_setup(struct workspace *workspace, struct endpoint *endpoint);

/* For --server. Leaves out the log. */
struct server_setup live_server_setup(struct workspace *workspace, const struct endpoint *endpoint);

/* Adds what the adapter declares or denies. */
bool workspace_declare_beliefs(const struct workspace *workspace, struct beliefs *beliefs,
                               struct error *error);
