#include "apply/plan/outcome.h"

#include "base/backoff.h"

enum { SLOW_RETRY_MS = 5000, REJECTED_RETRY_MS = 60000 };

static const char *const names[OUTCOME_COUNT] = {
    [OUTCOME_OK] = "ok",
    [OUTCOME_PLANNED] = "planned",
    [OUTCOME_GONE] = "gone",
    [OUTCOME_CONFLICT] = "conflict",
    [OUTCOME_TERMINATING] = "namespace-terminating",
    [OUTCOME_NO_REPLY] = "no-reply",
    [OUTCOME_THROTTLED] = "throttled",
    [OUTCOME_SERVER_ERROR] = "server-error",
    [OUTCOME_FORBIDDEN] = "forbidden",
    [OUTCOME_REJECTED] = "rejected",
};

const char *outcome_name(enum write_outcome outcome)
{
    return names[outcome];
}

static bool has_cause(const cJSON *status, const char *reason)
{
    const cJSON *causes = json_array(json_get(status, "details"), "causes"), *cause;

    cJSON_ArrayForEach(cause, causes)
        if (text_equal(json_string(cause, "reason"), reason))
            return true;
    return false;
}

/* When etcd refuses an object as too large, the API server answers with a plain 500, so only the
 * message tells. */
static bool is_too_large(const cJSON *status)
{
    const char *message = json_text(status, "message");

    return strstr(message, "request is too large") || strstr(message, "larger than max");
}

enum write_outcome outcome_of(enum action action, const struct client_reply *reply)
{
    switch (reply->status) {
    case 0:
        return OUTCOME_NO_REPLY;
    case 401:
        return OUTCOME_FORBIDDEN;
    case 403:
        return has_cause(client_status(reply), "NamespaceTerminating") ? OUTCOME_TERMINATING
                                                                       : OUTCOME_FORBIDDEN;
    case 404:
        /* A 404 without a Status comes from a proxy or an API that is not served, and does not show
         * that the object is gone. */
        return action == ACTION_CREATE || !client_status(reply) ? OUTCOME_FORBIDDEN : OUTCOME_GONE;
    case 408:
        return OUTCOME_SERVER_ERROR;
    case 409:
        return OUTCOME_CONFLICT;
    case 429:
        /* A webhook may answer 429 too, which does not mean that the whole server is busy. */
        return span_starts_with(span_of(json_text(client_status(reply), "message")),
                                "admission webhook")
                   ? OUTCOME_SERVER_ERROR
                   : OUTCOME_THROTTLED;
    default:
        if (client_ok(reply))
            return OUTCOME_OK;
        return reply->status >= 500 && !is_too_large(client_status(reply)) ? OUTCOME_SERVER_ERROR
                                                                           : OUTCOME_REJECTED;
    }
}

bool outcome_is_final(enum write_outcome outcome)
{
    return outcome == OUTCOME_OK || outcome == OUTCOME_GONE || outcome == OUTCOME_TERMINATING;
}

bool outcome_is_refusal(enum write_outcome outcome)
{
    return outcome == OUTCOME_FORBIDDEN || outcome == OUTCOME_REJECTED;
}

int64_t outcome_delay_ms(enum write_outcome outcome, unsigned failures)
{
    if (outcome == OUTCOME_REJECTED)
        return REJECTED_RETRY_MS;
    if (outcome == OUTCOME_FORBIDDEN || outcome == OUTCOME_SERVER_ERROR)
        return backoff_ms(failures, SLOW_RETRY_MS);
    return backoff_ms(failures, BACKOFF_SERVER_MS);
}
