#include "watch/lookup.h"

#include "base/hash.h"
#include "base/mem.h"
#include "stage/loop.h"
#include "watch/retry.h"

enum { TIMEOUT_MS = 15000 };

/* The server's answer for one path, kept since several names may need it. */
struct discovery_reply {
    UT_hash_handle hh;
    char *path;
    char *body; /* NULL if that API is not being served */
};

enum discovery_result { FOUND, ABSENT, ASKED };

static struct resources *resources;
static bool once;
static void (*done)(void);

static struct discovery_reply *answers;
static char *asked_path;
static const struct resource *asked_for;
static bool may_skip; /* the name may be in another API, so this one may be skipped */
static char *skipped; /* a message about the last API that was down */
static struct client_call call;
static struct timer timer;
static struct retry_state retry_state;

/* NULL if the server has yet to answer. */
static const struct discovery_reply *answer_for(const char *path)
{
    const struct discovery_reply *answer;

    HASH_FIND_STR(answers, path, answer);
    if (answer)
        return answer;
    text_replace(&asked_path, path);
    client_send(&call, &(struct client_request){ "GET", path, .timeout_ms = TIMEOUT_MS });
    return NULL;
}

static void forget_answers(void)
{
    struct discovery_reply *answer, *next;

    HASH_ITER(hh, answers, answer, next) {
        HASH_DEL(answers, answer);
        free(answer->path);
        free(answer->body);
        free(answer);
    }
    text_replace(&skipped, NULL);
}

static enum discovery_result look_in(struct resource *resource, const char *api_version,
                                     const char *name)
{
    struct buf path = { 0 };
    const struct discovery_reply *answer;
    struct discovered found;

    path_add_api(&path, api_version);
    answer = answer_for(buf_to_scratch(&path));
    if (!answer)
        return ASKED;
    if (!answer->body || !discovery_find(json_parse(span_of(answer->body), NULL), name, &found))
        return ABSENT;
    if (!found.listable)
        diag_die(EXIT_CONFIG, "the server cannot list %s", found.resource);
    if (!found.watchable && !once)
        diag_die(EXIT_CONFIG, "the server cannot watch %s; list them with --once", found.resource);
    resource_discovered(resource, api_version, &found);
    return FOUND;
}

/* As in kubectl, a name that several groups have means the one that the server puts first. */
static enum discovery_result look_up(struct resource *resource)
{
    char *ending = scratch_printf("%s", resource->name);
    const char *name = strsep(&ending, ".");
    const struct discovery_reply *groups;
    const cJSON *version;
    enum discovery_result finding;

    asked_for = resource;
    may_skip = resource->may_be_absent;
    if (resource->api_version)
        return look_in(resource, scratch_printf("%s", resource->api_version), resource->name);
    finding = ending ? ABSENT : look_in(resource, "v1", name);
    if (finding != ABSENT)
        return finding;
    groups = answer_for("/apis");
    if (!groups)
        return ASKED;
    may_skip = true;
    version = discovery_versions(json_parse(span_of(groups->body), NULL), ending)->child;
    for (; version && finding == ABSENT; version = version->next)
        finding = look_in(resource, version->valuestring, name);
    return finding;
}

static void try_later(const struct client_reply *reply, const char *reason)
{
    const struct failure failure = { scratch_printf("look up %s", asked_for->name), reply, reason,
                                     .starting = true, .once = once };

    timer_start(&timer, retry_after_failure(&retry_state, &failure));
}

/* A server that has just started may not show its custom resources yet, so an unknown name is
 * retried a few times. While an API group that might have it is down, it is retried without
 * limit. */
static void not_found(void)
{
    if (skipped)
        try_later(&(struct client_reply){ .status = 503 }, skipped);
    else
        try_later(&(struct client_reply){ .status = 404 },
                  "the server has no such resource; see kubectl api-resources");
    forget_answers();
}

static void proceed(struct timer *fired)
{
    (void)fired;
    for (size_t i = 0; i < resources->count;) {
        const enum discovery_result finding =
            resources->items[i].kind_name ? FOUND : look_up(&resources->items[i]);

        if (finding == ABSENT && resources->items[i].may_be_absent && !skipped) {
            resources_drop(resources, i);
            continue;
        }
        if (finding == ABSENT)
            not_found();
        if (finding != FOUND)
            return;
        i++;
    }
    forget_answers();
    retry_reset(&retry_state, "discovery");
    done();
}

static void reply_came(struct client_call *finished, const struct client_reply *reply)
{
    const bool is_down = may_skip && reply->status >= 500;
    struct discovery_reply *answer;

    (void)finished;
    if (!client_ok(reply) && !is_down && !(may_skip && reply->status == 404)) {
        try_later(reply, scratch_printf("%s: %s", asked_path, client_explain(reply)));
        return;
    }
    if (is_down)
        text_replace(&skipped, scratch_printf("not found, but %s is down: %s", asked_path,
                                              client_explain(reply)));
    answer = xmalloc(sizeof *answer);
    *answer = (struct discovery_reply){ .path = xstrdup(asked_path),
                                        .body = client_ok(reply) ? span_dup(reply->body) : NULL };
    TABLE_ADD(answers, answer->path, answer);
    proceed(&timer);
}

void lookup_start(struct resources *given, bool given_once, void (*given_done)(void))
{
    resources = given;
    once = given_once;
    done = given_done;
    call.done = reply_came;
    timer_init(&timer, proceed);
    proceed(&timer);
}
