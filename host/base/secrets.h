/* Values that must reach no report. Safe to use from any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct secrets *secrets_new(void);
void secrets_free(struct secrets *secrets);
void secrets_add(struct secrets *secrets, const char *text, size_t size);
/* A value that is only guessed to be secret must be this long, or it would match ordinary words. */
enum { SHORTEST_SECRET = 8 };
void secrets_add_if_long(struct secrets *secrets, const char *text, size_t size);
/* Calls `each` for every spelling of the secrets from index `*next` on, and advances `*next`. */
void secrets_since(struct secrets *secrets, size_t *next,
                   void (*each)(void *user, const char *text, size_t size), void *user);
/* Adds one spelling, as secrets_since() gave it, without deriving others. */
void secrets_add_spelling(struct secrets *secrets, const char *text, size_t size);
void secrets_add_all(struct secrets *into, struct secrets *from);
/* Whether a field of this name probably holds a secret. */
bool secrets_name_suggests_one(const char *name);

/* Overwrites each secret with a mask of the same length. A secret under 8 bytes matches only as a
 * whole word. A truncated one matches from 16 bytes on, or from 8 at the end of `data`. */
void secrets_mask(struct secrets *secrets, char *data, size_t size);
/* Masks JSON without changing its structure: a short secret such as "1" or "team" is masked only
 * within a string, or as the number under a key that suggests a secret. */
void secrets_mask_json(struct secrets *secrets, char *data, size_t size);
bool secrets_include_a_short_one(struct secrets *secrets);
