#include "why/compare/connections.h"

#include "k8s/derived.h"
#include "why/path/parties.h"
#include "why/path/reliance.h"
#include "why/path/resolver.h"
#include "why/path/routing.h"

/* A Service that a client's settings name, and the states in which they do. */
struct named_service {
    struct named_service *next;
    const struct item *service;
    int32_t port;
    bool is_named[STATES];
};

/* A custom resource cannot be asked about, so the workloads that it controls stand for it. */
static bool is_topmost(const struct model *model, const struct item *item)
{
    const struct item *owner = item->pod ? model_owner(model, item) : NULL;

    return item->pod && item->kind != API_OTHER && (!owner || owner->kind == API_OTHER) &&
           !pod_is_leaving(item->pod) && !item_is_hook(item) &&
           (item->kind != API_REPLICA_SET || json_int(parsed_of(item).spec, "replicas", 1) > 0);
}

static const char *represented_key(const struct item *pod)
{
    return scratch_printf("a workload has %s", pod->key);
}

/* A dump may lack the ReplicaSets that tie pods to their Deployment. The selector still does. */
static void index_represented_pods(struct survey *survey)
{
    const struct scratch_mark mark = scratch_mark();
    struct walk walk = { survey, survey->model };

    for (const struct item *item = walk.model->items; item; item = item->hh.next) {
        const struct item_array pods = item->kind != API_POD && is_topmost(walk.model, item)
                                           ? client_pods(&walk, item)
                                           : (struct item_array){ 0 };

        for (size_t i = 0; i < pods.count; i++)
            item_index_add(&survey->index, represented_key(pods.items[i]),
                           (struct indexed_item){ .item = item });
        scratch_release(mark);
    }
}

bool is_client_workload(struct survey *survey, const struct item *item)
{
    if (item_index_begin(&survey->index, "pods of workloads"))
        index_represented_pods(survey);
    return is_topmost(survey->model, item) &&
           (item->kind != API_POD || !item_index_find(&survey->index, represented_key(item)));
}

enum impact compare_connection(struct comparison *c, const struct item *client,
                               const struct item *service, const char *port, struct path_plan plan)
{
    const char *target = scratch_printf("%s/%s%s%s", service->namespace, service->name,
                                        port ? ":" : "", port ? port : "");
    const struct connection to = {
        scratch_printf("%s.%s.svc." CLUSTER_DOMAIN, service->name, service->namespace),
        .port = port, .needs_tcp = comparison_loses_tcp(c, service, port)
    };

    plan.type = "connection";
    plan.title = scratch_printf("%s to Service %s", full_title(client), target);
    plan.first = (struct path_step){ client->kind,     client->namespace, client->name, NULL, 1,
                                     .connection = &to };
    return item_index_begin(&c->surveys[AFTER].index, plan.title) ? compare_path(c, plan).impact
                                                                  : IMPACT_NONE;
}

static void add_named(struct named_service **list, struct named_service added, enum state state)
{
    struct named_service *named;

    LL_FOREACH(*list, named)
        if (named->service == added.service && named->port == added.port)
            break;
    if (!named) {
        named = scratch_alloc(sizeof *named);
        *named = added;
        LL_APPEND(*list, named);
    }
    named->is_named[state] = true;
}

/* A pod's own Service is left out: the members of a database cluster name it to find each other. */
static void read_named(struct named_service **list, const struct comparison *c,
                       const struct item_index *hosts, const struct item *client, enum state state)
{
    const cJSON *containers = json_array(json_get(pod_json_of(client), "spec"), "containers");
    const cJSON *container;

    cJSON_ArrayForEach(container, containers) {
        for (const cJSON *host = container_hosts(container)->child; host; host = host->next) {
            const struct item *item = service_of_host(hosts, client->namespace, host);
            const struct service *service =
                item ? cluster_service(&c->models[state]->cluster, item->namespace, item->name)
                     : NULL;

            if (item && !(service && service_has_pod(service, client)))
                add_named(list,
                          (struct named_service){ NULL, item, (int32_t)json_int(host, "port", 0) },
                          state);
        }
    }
}

/* A client that ran before breaks if its new settings name a connection that fails. */
static void compare_client(struct comparison *c, const struct item_index *hosts,
                           const struct item *versions[STATES])
{
    struct named_service *list = NULL;

    for (enum state state = BEFORE; state < STATES; state++)
        if (versions[state] && versions[state]->pod && text_may_name_hosts(versions[state]->text))
            read_named(&list, c, hosts, versions[state], state);
    for (const struct named_service *n = list; n; n = n->next)
        compare_connection(
            c, versions[AFTER], n->service, n->port ? scratch_printf("%d", n->port) : NULL,
            (struct path_plan){ .is_absent = { !n->is_named[BEFORE], !n->is_named[AFTER] },
                                .breaks_callers = versions[BEFORE] != NULL });
}

/* Hosts are looked up among the Services of both states, so that a Service which has gone is still
 * found. Pods and Jobs come and go by themselves, so a new one is no change. */
void compare_named_connections(struct comparison *c)
{
    const struct scratch_mark mark = scratch_mark();
    const struct model *before = c->models[BEFORE];
    struct item_index hosts = { 0 };

    if (before)
        hosts_index_services(&hosts, before);
    hosts_index_services(&hosts, c->models[AFTER]);
    for (const struct item *item = c->models[AFTER]->items; item; item = item->hh.next) {
        const struct item *versions[STATES] = { before ? model_counterpart(before, item) : NULL,
                                                item };
        const bool is_passing =
            before && !versions[BEFORE] && (item->kind == API_POD || item->kind == API_JOB);

        if (!is_passing && is_client_workload(&c->surveys[AFTER], item) &&
            (!c->question.namespace || strcmp(item->namespace, c->question.namespace) == 0))
            compare_client(c, &hosts, versions);
        scratch_release(mark);
    }
    item_index_free(&hosts);
}
