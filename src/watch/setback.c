#include "setback.h"

#include "backoff.h"
#include "progress.h"
#include "table.h"

enum { PATIENCE = 6 }; /* failures before giving up, where that is allowed: about three seconds */

static bool is_refusal(const struct kube_reply *reply)
{
    return reply->misconfigured || (reply->status >= 400 && reply->status <= 405);
}

/* A server that has just started may answer 401, 403 or 404 for a moment, but none of these. */
static bool is_final(const struct kube_reply *reply)
{
    return reply->misconfigured || reply->status == 400;
}

static const char *advice(const struct kube_reply *reply)
{
    return reply->status == 403 ? "; grant that in a Role or ClusterRole" : "";
}

int64_t setbacks_delay_ms(struct setbacks *setbacks)
{
    return backoff_ms(++setbacks->failures, BACKOFF_SERVER_MS);
}

int64_t setbacks_add(struct setbacks *setbacks, const struct setback *setback)
{
    const struct kube_reply *reply = setback->reply;
    const int64_t delay_ms = setbacks_delay_ms(setbacks);
    const uint64_t sort =
        hash_text((uint64_t)reply->status * 2 + reply->misconfigured, setback->what);

    progress_wipe();
    setbacks->refusals = is_refusal(reply) ? setbacks->refusals + 1 : 0;
    if (setback->starting && (is_final(reply) || setbacks->refusals >= PATIENCE))
        diag_die(EXIT_CONFIG, "%s: %s%s", setback->what, setback->reason, advice(reply));
    if (++setbacks->strikes > PATIENCE && setback->once)
        diag_die(EXIT_TEMPORARY, "%s: %s", setback->what, setback->reason);
    if (sort != setbacks->complaint && !(setback->starting && is_refusal(reply))) {
        diag_warn("%s: %s%s; trying again", setback->what, setback->reason, advice(reply));
        setbacks->complaint = sort;
    }
    return delay_ms > reply->retry_after_ms ? delay_ms : reply->retry_after_ms;
}

void setbacks_end(struct setbacks *setbacks, const char *title)
{
    if (setbacks->complaint) {
        progress_wipe();
        diag_warn("%s: in touch again", title);
    }
    *setbacks = (struct setbacks){ .failures = setbacks->failures };
}
