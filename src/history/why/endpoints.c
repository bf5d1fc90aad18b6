/* The pods and targets that a history knows of. */
#include "history/why/history.h"

void history_mark_dirty(struct history *history, struct endpoint_history *endpoint)
{
    work_add(&history->dirty, &endpoint->work);
}

struct endpoint_history *history_endpoint(struct history *history, const char *name, bool is_pod)
{
    const char *key = table_key(is_pod ? "pod" : "target", name);
    struct endpoint_history *endpoint;

    HASH_FIND_STR(history->endpoints, key, endpoint);
    if (!endpoint) {
        endpoint = xcalloc(1, sizeof *endpoint + strlen(key) + 1);
        endpoint->name = stpcpy(endpoint->key, key) - strlen(name);
        endpoint->is_pod = is_pod;
        TABLE_ADD(history->endpoints, endpoint->key, endpoint);
    }
    history_mark_dirty(history, endpoint);
    return endpoint;
}

void claim_free(struct check_result *claim)
{
    free(claim->address);
    free(claim->uid);
    free(claim->target);
    free(claim->reason);
    free(claim->detail);
    free(claim);
}
