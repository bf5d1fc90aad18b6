/* From the API server to the Services that it calls: admission webhooks, and APIServices. */
#include "why/path/reliance.h"
#include "why/path/routing.h"

/* A scan of one namespace keeps to the calls that end there. */
static bool is_in_scope(const struct walk *walk, const cJSON *service)
{
    const struct question *question = walk->survey->question;

    if (!walk_wants(walk, json_text(service, "namespace"), json_text(service, "name")))
        return false;
    return !question_is_scan(question) || !question->namespace ||
           strcmp(json_text(service, "namespace"), question->namespace) == 0;
}

/* By default the API server dials the cluster IP. With --enable-aggregator-routing, which cannot be
 * seen from outside, it dials an endpoint. */
static void check_cluster_ip(struct walk *walk, const cJSON *reference, enum harm harm)
{
    const struct service *service = cluster_service(
        &walk->model->cluster, json_text(reference, "namespace"), json_text(reference, "name"));

    if (!service || !service->headless)
        return;
    walk->step->doubt = scratch_printf("the Service %s/%s is headless, and the API server can call "
                                       "it only with --enable-aggregator-routing",
                                       service->namespace, service->name);
    walk_blame(walk, (struct cause){ CAUSE_NO_CLUSTER_IP, NULL, walk->step->doubt, harm });
}

static struct path_step *call_service(struct walk *walk, const cJSON *service, const char *detail)
{
    return walk_to(
        walk, (struct path_step){
                  API_SERVICE, json_text(service, "namespace"), json_text(service, "name"),
                  scratch_printf("%d", (int)json_int(service, "port", 443)), 1, .detail = detail });
}

/* Manifests leave the bundle to an injector. Without one the API server uses its system's roots,
 * which can vouch for a Service only if an administrator has added to them. A lone newline, which
 * is "Cg==" in base64, is a common placeholder. */
static void check_bundle(struct walk *walk, const cJSON *holder, const char *caller, enum harm harm)
{
    const char *bundle = json_filled(holder, "caBundle");

    if (!walk->step->item->is_deployed || (bundle && strcmp(bundle, "Cg==") != 0) ||
        json_tristate(holder, "insecureSkipTLSVerify") == TRI_TRUE)
        return;
    walk_blame(walk, (struct cause){ CAUSE_NO_CA_BUNDLE, NULL,
                                     scratch_printf("%s has no caBundle, so the API server is "
                                                    "unlikely to trust the Service's certificate",
                                                    caller),
                                     harm });
    walk->step->doubt = scratch_printf("%s has no caBundle", caller);
}

static void follow_webhook(struct walk *walk, const cJSON *webhook)
{
    const cJSON *config = json_get(webhook, "clientConfig"), *service = json_get(config, "service");
    const char *policy = text_or(webhook, "failurePolicy", "Fail"),
               *name = json_text(webhook, "name");
    const bool is_ignorable = strcmp(policy, "Ignore") == 0;

    if (json_is_empty(json_get(webhook, "rules")) || !is_in_scope(walk, service))
        return;
    if (!service) {
        walk_doubts(walk, NULL, scratch_printf("its webhook %s calls a URL, and no Service", name));
        walk_ends(walk, OUTCOME_UNKNOWN);
        return;
    }
    check_bundle(walk, config, scratch_printf("its webhook %s", name),
                 is_ignorable ? HARM_DEGRADED : HARM_USUAL);
    check_cluster_ip(walk, service, is_ignorable ? HARM_DEGRADED : HARM_USUAL);
    call_service(walk, service, scratch_printf("webhook %s, failurePolicy %s", name, policy))
        ->is_dispensable = is_ignorable;
}

bool hop_webhooks(struct walk *walk, struct path_step *step)
{
    const cJSON *webhooks = json_array(item_json(step->item), "webhooks"), *webhook;
    const struct path_step *last = walk->path->prev;

    cJSON_ArrayForEach(webhook, webhooks)
        follow_webhook(walk, webhook);
    walk_share_out(last->next);
    if (last->next)
        walk_mark_unchecked(walk,
                            "the certificates of webhooks, and the network from the API server");
    else if (!step->onward)
        step->verdict = "none of its webhooks has a rule, so they are never called";
    return true;
}

bool hop_api_service(struct walk *walk, struct path_step *step)
{
    const struct parsed api = parsed_of(step->item);
    const cJSON *service = json_get(api.spec, "service");
    const cJSON *available = condition_of(api.json, "Available");

    if (!service) {
        step->answer = "the API server serves it itself";
        walk_ends(walk, OUTCOME_ANSWERED);
        return true;
    }
    if (!is_in_scope(walk, service))
        return true;
    check_bundle(walk, api.spec, "it", HARM_USUAL);
    if (!condition_is_true(available))
        check_cluster_ip(walk, service, HARM_USUAL);
    call_service(walk, service, NULL);
    if (condition_is_false(available)) {
        walk_blame(walk, (struct cause){ CAUSE_REJECTED, NULL, condition_quoted(available),
                                         .advice = "repair its Service, or delete the APIService: "
                                                   "until then, discovery is incomplete" });
        step->outcome = OUTCOME_FAILS;
        step->verdict = "the API server finds it unavailable";
    }
    return true;
}
