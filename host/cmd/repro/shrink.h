/* The search for fewer steps. */
#pragma once

#include "cmd/repro/search.h"

/* False if the fault does not come back at all. The best so far is always in `output`. */
bool search_run(struct search *search);
/* A crash follows its cause at once. Newcomers each do one earlier action, and then one of these.
 */
bool search_try_last_misbehaviours(struct search *search);
/* Where a crowd will not thin out, looks for the fault with its steps given to a few agents. */
bool search_resynthesize(struct search *search, unsigned attempts);
/* Where the server's dice stop any one step from going, looks for other steps that are fewer. */
void search_vary(struct search *search);
