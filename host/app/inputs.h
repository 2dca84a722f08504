/* From the settings to what a run needs: its server, its secrets and its trees. */
#pragma once

#include "app/workspace.h"
#include "net/endpoint.h"
#include "policy/tree_pool.h"
#include "run/load_shape.h"

bool load_endpoint(struct workspace *workspace, struct endpoint *endpoint, struct error *error);
/* The part of that which is --bind. */
bool load_sources(struct workspace *workspace, struct endpoint *endpoint, struct error *error);
bool load_trees(struct workspace *workspace, struct session *session, struct tree_pool *pool,
                struct error *error);
/* A bit for each misbehaviour that --chaos names. */
bool load_chaos(const struct workspace *workspace, uint32_t *chaos, struct error *error);
/* Draws a seed, unless one is given. */
void settle_seed(struct workspace *workspace);
/* Fills in the options whose default depends on others. */
bool settle_defaults(struct workspace *workspace, struct shape *shape, struct error *error);
/* After that, since it needs the number of agents. */
bool load_credentials(struct workspace *workspace, const struct endpoint *endpoint,
                      struct error *error);
