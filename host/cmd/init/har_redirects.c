/* Merges each chain of same-host redirects into its first call, which a draft makes only once. */
#include "base/memory.h"
#include "base/text.h"
#include "cmd/init/requests.h"
#include "model/evidence.h"

#include <curl/curl.h>

enum { MOST_HOPS = 20 }; /* as in a browser */

static bool succeeded(const struct har_entry *entry)
{
    return entry->status >= 200 && entry->status < 400;
}

/* Returns the URL that the response redirects to, if that is on the same host; otherwise NULL. */
static const char *redirect_target(struct arena *arena, const struct har_entry *call)
{
    const char *location = har_header(call, "response", "Location"), *target = NULL, *rest = NULL;
    location = location ? location : har_text(call->json, "response.redirectURL");
    bool is_redirect =
        (call->status >= 301 && call->status <= 303) || call->status == 307 || call->status == 308;
    if (!is_redirect || !*location)
        return NULL;
    CURLU *url = or_out_of_memory(curl_url());
    char *resolved = NULL;
    if (!curl_url_set(url, CURLUPART_URL, call->url, 0) &&
        !curl_url_set(url, CURLUPART_URL, location, 0) &&
        !curl_url_get(url, CURLUPART_URL, &resolved, CURLU_NO_DEFAULT_PORT) &&
        strcasecmp(url_authority(arena, resolved, &rest), url_authority(arena, call->url, &rest)) ==
            0)
        target = arena_copy(arena, resolved, strcspn(resolved, "#"));
    curl_free(resolved);
    curl_url_cleanup(url);
    return target;
}

/* Players in one file may be sent to the same URL, so a call with the new cookie is preferred. */
static struct har_entry *find_next_hop(struct har *har, struct har_entry *call, const char *target)
{
    struct har_entry *first = NULL;
    size_t size = strlen(target);
    EACH (later, call + 1, har->entries + har->count - (call + 1)) {
        if (later->file != call->file || later->frames || later->is_hop ||
            !text_starts_with(later->url, target) || !strchr("#", later->url[size]))
            continue;
        if (call_sets_cookie_of(call, later))
            return later;
        first = first ? first : later;
    }
    return first;
}

static void merge_chain(struct har *har, struct har_entry *call)
{
    struct har_entry *chain[MOST_HOPS + 1] = {call};
    const char *target = redirect_target(&har->arena, call);
    if (!target)
        return;
    uint32_t last = 0;
    while (target && last < MOST_HOPS &&
           (chain[last + 1] = find_next_hop(har, chain[last], target)))
        target = redirect_target(&har->arena, chain[++last]);
    /* The player went on after a chain that failed, but an agent that followed it would stop. */
    if (!succeeded(chain[last]))
        return;
    EACH (hop, chain + 1, last) {
        hop->is_hop = true;
        ARENA_APPEND(&har->arena, call->hops, call->hop_count) = *hop;
    }
    call->follows = true;
    call->response_body = chain[last]->response_body;
    call->end = MAX(call->end, chain[last]->end);
}

void har_merge_redirects(struct har *har)
{
    uint32_t kept = 0;
    EACH (entry, har->entries, har->count) {
        if (entry->is_hop || !succeeded(entry))
            continue;
        merge_chain(har, entry);
        har->entries[kept++] = *entry;
    }
    har->count = kept;
}
