#include "check/reason.h"

#include <inttypes.h>

#include "base/buf.h"
#include "base/mem.h"

static const struct {
    const char *name, *sentence;
} reasons[REASON_COUNT] = {
    [REASON_OK] = { "ok", "the check passed" },
    [REASON_CONNECTION_REFUSED] = { "connection-refused", "connection refused" },
    [REASON_TIMEOUT] = { "timeout", "timeout" },
    [REASON_UNREACHABLE] = { "unreachable", "unreachable" },
    [REASON_RESET] = { "reset", "the connection ended before the reply did" },
    [REASON_TLS] = { "tls", "TLS failed" },
    [REASON_BAD_REPLY] = { "bad-reply", "the reply is not of the check's protocol" },
    [REASON_TOO_LARGE] = { "too-large", "the reply is too large" },
    [REASON_STATUS] = { "status", "an unwanted status" },
    [REASON_BODY] = { "body", "the body lacks the text of check-body" },
    [REASON_NOT_SERVING] = { "not-serving", "not serving" },
    [REASON_NO_HEIGHT] = { "no-height", "no height could be read" },
    [REASON_CATCHING_UP] = { "catching-up", "the node is catching up" },
    [REASON_NO_PORT] = { "no-port", "it has no TCP port to probe" },
    [REASON_LAG] = { "lag", "it lags behind the others" },
    [REASON_REPLICA] = { "replica", "it is a replica" },
    [REASON_PRIMARY] = { "primary", "it is the primary" },
    [REASON_STARTING] = { "starting", "it is starting or stopping" },
    [REASON_FULL] = { "full", "it takes no more connections" },
    [REASON_NOT_SYNCED] = { "not-synced", "it is not in step with its cluster" },
    [REASON_DNS_ERROR] = { "dns-error", "the name server answered with an error" },
    [REASON_STALE_PRIMARY] = { "stale-primary", "it is a stale primary" },
    [REASON_NOT_MASTER] = { "not-master", "no majority of the Sentinels names it as the master" },
    [REASON_SUPERSEDED] = { "superseded",
                            "it has not passed since another target claimed to be the primary" },
    [REASON_FAILED] = { "failed", "the check failed" },
    [REASON_LOCAL] = { "local", "the probe could not be made" },
    [REASON_AUTH] = { "auth", "our login was refused" },
    [REASON_PROFILE] = { "profile", "the profile cannot be used" },
    [REASON_UNCHECKED] = { "unchecked", "it has no check" },
    [REASON_UNPROBED] = { "unprobed", "it has not been probed yet" },
    [REASON_RISING] = { "rising", "it passes, but not yet as many times as rise" },
    [REASON_FLAPPING] = { "flapping", "it flaps, so it must pass for longer before it returns" },
    [REASON_FALLING] = { "falling", "it fails, but not yet as many times as fall" },
    [REASON_BACKUP] = { "backup", "a backup, not needed while a main target is healthy" },
    [REASON_MAX_READY] = { "max-ready", "healthy, but max-ready is reached" },
    [REASON_TWO_PRIMARIES] = { "two-primaries", "another target also claims to be the primary" },
    [REASON_DRAINED] = { "drained", "the drain annotation names it" },
    [REASON_ALL_DOWN] = { "all-down", "ready only because no target is healthy" },
    [REASON_WAITING] = { "waiting", "healthy, but waiting for further probes" },
    [REASON_NOT_ALLOWED] = { "not-allowed", "refused: --allow does not cover it" },
    [REASON_FORBIDDEN] = { "forbidden", "refused, whatever --allow says" },
    [REASON_POD_NOT_READY] = { "pod-not-ready", "Kubernetes says that the pod is not ready" },
    [REASON_NODE_NOT_READY] = { "node-not-ready", "Kubernetes says that the Node is not ready" },
    [REASON_NOT_READY_AT_SOURCE] = { "not-ready-at-source",
                                     "it is not ready in the Service that it comes from" },
    [REASON_TERMINATING] = { "terminating", "the pod is terminating" },
    [REASON_REMOVED] = { "removed", "it is no longer listed, resolved or selected" },
};

const char *reason_name(enum reason reason)
{
    return reasons[reason].name;
}

const char *reason_sentence(enum reason reason)
{
    return reasons[reason].sentence;
}

const char *role_name(enum role role)
{
    return role == ROLE_NONE ? NULL : role == ROLE_PRIMARY ? "primary" : "replica";
}

enum reason reason_named(const char *name)
{
    enum reason reason = REASON_OK;

    while (reason < REASON_COUNT && !text_equal(reasons[reason].name, name))
        reason++;
    return reason;
}

const char *result_describe(const struct result *result, int64_t max_lag)
{
    struct buf text = { 0 };

    if (result->reason == REASON_LAG)
        return scratch_printf("height %" PRId64 ", reference %" PRId64 ", limit %" PRId64,
                              result->height, result->reference, max_lag);
    if (result->reason == REASON_OK && result->has_height)
        buf_printf(&text, "height %" PRId64, result->height);
    else if (result->status && (result->reason == REASON_OK || result->reason == REASON_STATUS))
        buf_printf(&text, "HTTP status %d", result->status);
    else if (result->status && result->reason == REASON_NOT_SERVING)
        buf_printf(&text, "gRPC status %d", result->status);
    else if (result->reason == REASON_OK && result->role != ROLE_NONE)
        buf_add(&text,
                reason_sentence(result->role == ROLE_PRIMARY ? REASON_PRIMARY : REASON_REPLICA));
    else
        buf_add(&text, reason_sentence(result->reason));
    if (result->port)
        buf_printf(&text, " on port %u", result->port);
    if (result->timeline)
        buf_printf(&text, ", on timeline %" PRIu32, result->timeline);
    if (result->note)
        buf_printf(&text, ": %s", result->note);
    return buf_to_scratch(&text);
}
