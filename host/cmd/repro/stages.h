/* The stages of the search for fewer steps. */
#pragma once

#include "cmd/repro/search.h"

/* Runs them all. Returns false if the fault never comes back. The best so far is in `output`. */
bool search_run(struct search *search);
/* For a crash: new agents each do one earlier action, and then one of the last misbehaviours. */
bool search_try_last_misbehaviours(struct search *search);
/* If no agent can be dropped, looks for the fault with the steps given to a few new agents. */
bool search_resynthesize(struct search *search, unsigned attempts);
/* If the server's random numbers make every step needed, looks for other steps that are fewer. */
void search_vary(struct search *search);
