/* The apiservers job: the addresses of the cluster's API servers, as one sorted list. */
#include "base/texts.h"
#include "compute/job.h"
#include "k8s/labels.h"
#include "k8s/subsets.h"

#define NONE_FOUND                                                                                 \
    "no API server was found: no kube-apiserver pod is ready, and the Service default/kubernetes " \
    "has no ready https address"

/* What one pod, Endpoints or slice contributes. */
struct server_source {
    UT_hash_handle hh;
    char *key;
    char **servers; /* HOST:PORT */
    size_t count;
};

struct apiservers {
    struct job job;
    struct server_source *sources;
    char *emitted; /* the last list that was not empty */
    bool stale, empty;
};

static int64_t pod_port;

static const struct opt options[] = { { "apiserver-port", "PORT",
                                        "where kube-apiserver pods listen", "6443",
                                        .number = &pod_port, .min = 1, .max = UINT16_MAX },
                                      { 0 } };

/* Only an address that parses gets through, since the list is pasted into other programs' files. */
static void add_server(struct server_source *source, const char *host, int64_t port)
{
    struct buf server = { 0 };
    struct ip addr;

    if (!host || !ip_parse(host, &addr) || port < 1 || port > UINT16_MAX)
        return;
    buf_printf(&server, addr.family == FAMILY_IPV6 ? "[%s]:%d" : "%s:%d", ip_format(&addr).text,
               (int)port);
    source->servers = xreallocarray(source->servers, source->count + 1, sizeof(char *));
    source->servers[source->count++] = buf_take(&server);
}

static void read_pod(struct server_source *source, const struct pod *pod)
{
    if (pod->ready && pod->families)
        add_server(source, ip_format(&pod->ips[pod->first_family]).text, pod_port);
}

/* The port named "https", or 0. The server allows no name twice. */
static int64_t https_port(struct ports ports)
{
    for (size_t i = 0; i < ports.count; i++)
        if (text_equal(ports.items[i].name, "https"))
            return ports.items[i].number;
    return 0;
}

static void read_endpoints(struct server_source *source, const cJSON *json)
{
    const struct offers offers = offers_read(json);

    for (const struct offer *offer = offers.items; offer < offers.items + offers.count; offer++)
        if (endpoint_is_ready(&offer->endpoint))
            add_server(source, offer->endpoint.address, https_port(offer->ports));
}

static void read_slice(struct server_source *source, const cJSON *json)
{
    const cJSON *endpoints = json_array(json, "endpoints"), *endpoint, *address;
    const int64_t port = https_port(ports_read(json_array(json, "ports")));

    cJSON_ArrayForEach(endpoint, endpoints) {
        const cJSON *addresses = json_array(endpoint, "addresses");

        if (json_tristate(json_get(endpoint, "conditions"), "ready") == TRI_FALSE)
            continue;
        cJSON_ArrayForEach(address, addresses)
            add_server(source, cJSON_GetStringValue(address), port);
    }
}

static bool is_source(const struct change *change)
{
    const cJSON *labels = json_at(change->json, "metadata.labels");

    if (change->id.kind == KIND_POD)
        return text_equal(change->id.namespace, "kube-system") &&
               text_equal(json_string(labels, "component"), "kube-apiserver") &&
               text_equal(json_string(labels, "tier"), "control-plane");
    if (!change->json || !text_equal(change->id.namespace, "default"))
        return false;
    if (change->id.kind == KIND_SLICE)
        return text_equal(json_string(labels, LABEL_SERVICE_NAME), "kubernetes");
    return text_equal(change->id.name, "kubernetes");
}

static void forget(struct apiservers *apiservers, struct server_source *source)
{
    HASH_DEL(apiservers->sources, source);
    for (size_t i = 0; i < source->count; i++)
        free(source->servers[i]);
    free(source->servers);
    free(source->key);
    free(source);
    apiservers->stale = true;
}

static void seen(struct job *job, const struct change *change)
{
    struct apiservers *apiservers = OWNER_OF(job, struct apiservers, job);
    const char *key = object_key(&change->id);
    struct server_source *source;

    HASH_FIND_STR(apiservers->sources, key, source);
    if (source)
        forget(apiservers, source);
    if (!is_source(change))
        return;
    source = xcalloc(1, sizeof *source);
    source->key = xstrdup(key);
    TABLE_ADD(apiservers->sources, source->key, source);
    if (change->id.kind == KIND_POD)
        read_pod(source, change->pod);
    else
        (change->id.kind == KIND_SLICE ? read_slice : read_endpoints)(source, change->json);
    apiservers->stale = true;
}

/* A JSON array in scratch, or NULL if it would be empty. */
static const char *sorted_union(const struct server_source *sources)
{
    struct buf list = { 0 };
    const char **all;
    size_t count = 0;

    for (const struct server_source *source = sources; source; source = source->hh.next)
        count += source->count;
    if (count == 0)
        return NULL;
    all = scratch_array(count, sizeof *all);
    count = 0;
    for (const struct server_source *source = sources; source; source = source->hh.next)
        for (size_t i = 0; i < source->count; i++)
            all[count++] = source->servers[i];
    qsort(all, count, sizeof *all, texts_compare);
    json_open(&list, NULL, '[');
    for (size_t i = 0; i < count; i++)
        if (i == 0 || strcmp(all[i - 1], all[i]) != 0)
            json_add_string(&list, all[i]);
    json_close(&list, ']');
    return buf_to_scratch(&list);
}

static void flush(struct job *job)
{
    struct apiservers *apiservers = OWNER_OF(job, struct apiservers, job);
    struct emitter *emitter = job->context.emitter;
    const char *list;

    if (!apiservers->stale)
        return;
    list = sorted_union(apiservers->sources);
    if (!list && !apiservers->empty) {
        const struct identity service = object_named(KIND_SERVICE, "default", "kubernetes", NULL);

        emit_event(emitter, &service, &(struct event_text){ true, "NoAPIServers", NONE_FOUND });
    } else if (list && text_replace(&apiservers->emitted, list)) {
        json_put_raw(emit_begin(emitter, RECORD_APISERVERS), "addresses", span_of(list));
        emit_end(emitter);
    }
    apiservers->empty = !list;
    apiservers->stale = false;
}

static bool finish(struct job *job, struct error *err)
{
    return !OWNER_OF(job, struct apiservers, job)->empty ||
           error_set(err, "the list of API servers is empty");
}

static struct job *create(const struct job_context *context, struct error *err)
{
    struct apiservers *apiservers = xcalloc(1, sizeof *apiservers);

    (void)context;
    (void)err;
    apiservers->stale = true;
    return &apiservers->job;
}

static void destroy(struct job *job)
{
    struct apiservers *apiservers = OWNER_OF(job, struct apiservers, job);
    struct server_source *source, *next;

    HASH_ITER(hh, apiservers->sources, source, next)
        forget(apiservers, source);
    free(apiservers->emitted);
    free(apiservers);
}

const struct job_type apiservers_job = {
    .name = "apiservers",
    .summary = "the sorted list of the API servers' addresses",
    .reads = KIND_BIT(KIND_POD) | KIND_BIT(KIND_ENDPOINTS) | KIND_BIT(KIND_SLICE),
    .options = options,
    .create = create,
    .seen = seen,
    .flush = flush,
    .finish = finish,
    .destroy = destroy,
};
