#include "watch/retry.h"

#include "base/backoff.h"
#include "base/hash.h"
#include "watch/progress.h"

enum { PATIENCE = 6 }; /* failures before giving up, where that is allowed: about three seconds */
enum { OPTIONAL_PAUSE_MS = 3000 };

static bool is_refusal(const struct client_reply *reply)
{
    return reply->misconfigured || (reply->status >= 400 && reply->status <= 405);
}

/* Whether the failure is certain to last. A 401, 403 or 404 is not, since a server that has just
 * started may send one for a moment. */
static bool is_final(const struct client_reply *reply)
{
    return reply->misconfigured || reply->status == 400;
}

static const char *advice(const struct client_reply *reply)
{
    return reply->status == 403 ? "; grant that in a Role or ClusterRole" : "";
}

int64_t retry_delay_ms(struct retry_state *retry_state)
{
    return backoff_ms(++retry_state->failures, BACKOFF_SERVER_MS);
}

int64_t retry_after_failure(struct retry_state *retry_state, const struct failure *failure)
{
    const struct client_reply *reply = failure->reply;
    int64_t delay_ms = retry_delay_ms(retry_state);
    const uint64_t failure_hash =
        hash_text((uint64_t)reply->status * 2 + reply->misconfigured, failure->what);

    progress_wipe();
    retry_state->refusals = is_refusal(reply) ? retry_state->refusals + 1 : 0;
    if (failure->starting && (is_final(reply) || retry_state->refusals >= PATIENCE))
        diag_die(EXIT_CONFIG, "%s: %s%s", failure->what, failure->reason, advice(reply));
    if (++retry_state->consecutive_failures > PATIENCE && failure->once)
        diag_die(EXIT_TEMPORARY, "%s: %s", failure->what, failure->reason);
    if (failure_hash != retry_state->last_reported && !(failure->starting && is_refusal(reply))) {
        diag_warn("%s: %s%s; trying again", failure->what, failure->reason, advice(reply));
        retry_state->last_reported = failure_hash;
    }
    if (failure->optional && retry_state->refusals >= PATIENCE)
        delay_ms += OPTIONAL_PAUSE_MS;
    return delay_ms > reply->retry_after_ms ? delay_ms : reply->retry_after_ms;
}

void retry_reset(struct retry_state *retry_state, const char *title)
{
    if (retry_state->last_reported) {
        progress_wipe();
        diag_warn("%s: in touch again", title);
    }
    *retry_state = (struct retry_state){ .failures = retry_state->failures };
}
