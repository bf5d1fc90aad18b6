/* The public-endpoints job: keeps Rancher's annotation that says how each object is reached from
 * outside. When an object changes, only the vertices linked to its old or new version are
 * queued. */
#include "compute/job.h"
#include "compute/jobs/public_endpoints/annotation.h"
#include "compute/jobs/public_endpoints/edges.h"
#include "compute/jobs/public_endpoints/nodes.h"
#include "k8s/validate.h"

struct public_endpoints {
    struct job job;
    struct graph graph;
    struct node_ips nodes;
    struct work_queue queue;
    bool flushed; /* before the first flush, every vertex is queued anyway */
};

static const char *cluster_name = "", *ingress_ip_domain;
static bool table;

static const struct opt options[] = {
    { "cluster-name", "NAME", "what precedes the colon in nodeName", .text = &cluster_name },
    { "ingress-ip-domain", "HOST", "skip Ingress rules for this host", "sslip.io",
      .text = &ingress_ip_domain },
    { "table", NULL, "write nothing, and report what is exposed", .flag = &table },
    { 0 }
};

static void enqueue(struct public_endpoints *self, struct vertex *vertex)
{
    work_add(&self->queue, &vertex->work);
}

/* Queues the workloads that list the vertex's entries. */
static void enqueue_workloads(struct public_endpoints *self, const struct vertex *vertex)
{
    struct vertices partners = { 0 };

    if (!self->flushed)
        return;
    if (vertex->kind == KIND_INGRESS)
        partners = graph_partners(vertex, RELATION_BACKEND);
    else if (vertex->kind == KIND_SERVICE)
        partners = graph_partners(vertex, RELATION_WORKLOAD);
    else if (vertex->kind == KIND_POD)
        partners = graph_partners(vertex, RELATION_POD);
    for (size_t i = 0; i < partners.count; i++)
        if (vertex->kind == KIND_INGRESS)
            enqueue_workloads(self, partners.items[i]);
        else
            enqueue(self, partners.items[i]);
}

static void set_entries(struct public_endpoints *self, struct vertex *vertex,
                        struct public_entries entries)
{
    if (!entries_equal(entries, vertex->entries)) {
        enqueue_workloads(self, vertex);
        if (vertex->kind != KIND_POD)
            enqueue(self, vertex);
    }
    entries_free(&vertex->entries);
    vertex->entries = entries;
}

static void refresh_pod(struct public_endpoints *self, struct vertex *vertex, const struct pod *pod)
{
    const char *address = node_ip_of(&self->nodes, pod->node);

    set_entries(self, vertex,
                address ? entries_of_pod(pod, cluster_name, address)
                        : (struct public_entries){ 0 });
}

static void refresh_service(struct public_endpoints *self, struct vertex *vertex)
{
    const struct scratch_mark mark = scratch_mark();
    const struct service *service =
        cluster_service(self->job.context.cluster, vertex->namespace, vertex->name);

    set_entries(self, vertex, entries_of_service(service, self->nodes.all_nodes));
    scratch_release(mark);
}

static void node_changed(struct public_endpoints *self, const struct change *change)
{
    struct pod_list pods;

    if (!node_ips_update(&self->nodes, change->id.name, change->json))
        return;
    pods = pods_on_node(&self->job.context.cluster->pods, change->id.name);
    for (size_t i = 0; i < pods.count; i++) {
        const struct pod *pod = pods.items[i];
        const struct identity id = object_named(KIND_POD, pod->namespace, pod->name, NULL);

        if (pod_has_host_ports(pod))
            refresh_pod(self, graph_find(&self->graph, &id), pod);
    }
}

static void forget(struct public_endpoints *self, struct vertex *vertex)
{
    work_remove(&self->queue, &vertex->work);
    entries_free(&vertex->entries);
    free(vertex->uid);
    graph_remove(&self->graph, vertex);
}

static bool is_vertex(const struct change *change)
{
    const cJSON *metadata = json_get(change->json, "metadata");

    if (change->id.kind == KIND_POD)
        return pod_has_host_ports(change->pod);
    if (change->json && KIND_BIT(change->id.kind) & WORKLOAD_KINDS)
        return !json_get(metadata, "deletionTimestamp") && !object_controller(metadata);
    return change->json != NULL;
}

static void update(struct public_endpoints *self, struct vertex *vertex,
                   const struct change *change)
{
    const cJSON *metadata = json_get(change->json, "metadata");
    const uint64_t edges_hash_seen = edges_hash(change);
    const bool relinked = edges_hash_seen != vertex->edges_hash_seen;

    if (relinked) {
        enqueue_workloads(self, vertex);
        edges_read(&self->graph, vertex, change->json);
        enqueue_workloads(self, vertex);
        vertex->edges_hash_seen = edges_hash_seen;
    }
    if (vertex->kind == KIND_POD) {
        refresh_pod(self, vertex, change->pod);
        return;
    }
    if (annotation_read(vertex, metadata) || relinked)
        enqueue(self, vertex);
    if (vertex->kind == KIND_SERVICE)
        refresh_service(self, vertex);
    else if (vertex->kind == KIND_INGRESS)
        set_entries(self, vertex, entries_of_ingress(&change->id, change->json, ingress_ip_domain));
}

/* Few pods have a host port, and indexing the rest would be most of this job's time and memory. */
static bool ignores_pod(struct span text)
{
    static const char key[] = "\"hostPort\"";

    return !memmem(text.p, text.len, key, sizeof key - 1);
}

static void seen(struct job *job, const struct change *change)
{
    struct public_endpoints *self = OWNER_OF(job, struct public_endpoints, job);
    const bool wanted = is_vertex(change);
    struct vertex *vertex;

    if (change->id.kind == KIND_NODE) {
        node_changed(self, change);
        return;
    }
    if (change->id.kind == KIND_POD && !wanted && !pod_has_host_ports(change->old_pod))
        return;
    vertex = graph_find(&self->graph, &change->id);
    if (vertex && (!wanted || !text_equal(vertex->uid, change->id.uid))) {
        enqueue_workloads(self, vertex);
        annotation_release(job->context.emitter, vertex);
        forget(self, vertex);
        vertex = NULL;
    }
    if (!wanted)
        return;
    if (!vertex) {
        vertex = graph_add(&self->graph, &change->id);
        vertex->uid = xstrdup(change->id.uid);
    }
    update(self, vertex, change);
}

static void flush(struct job *job)
{
    struct public_endpoints *self = OWNER_OF(job, struct public_endpoints, job);
    struct vertex *vertex;

    if (node_ips_refresh(&self->nodes))
        for (vertex = self->graph.vertices; vertex; vertex = vertex->hh.next)
            if (vertex->kind == KIND_SERVICE && vertex->entries.count > 0)
                refresh_service(self, vertex);
    for (struct work *work; !table && (work = work_next(&self->queue));) {
        const struct scratch_mark mark = scratch_mark();

        annotation_emit(job->context.emitter, OWNER_OF(work, struct vertex, work));
        scratch_release(mark);
        self->flushed = true;
    }
}

static bool finish(struct job *job, struct error *err)
{
    (void)err;
    if (table)
        exposures_report(job->context.emitter, &OWNER_OF(job, struct public_endpoints, job)->graph);
    return true;
}

static struct job *create(const struct job_context *context, struct error *err)
{
    struct public_endpoints *self;

    (void)context;
    if (!label_value_valid(cluster_name)) {
        error_set(err,
                  "--cluster-name: \"%s\" is not up to 63 letters, digits, dots, dashes and "
                  "underscores",
                  cluster_name);
        return NULL;
    }
    self = xcalloc(1, sizeof *self);
    return &self->job;
}

static void destroy(struct job *job)
{
    struct public_endpoints *self = OWNER_OF(job, struct public_endpoints, job);
    struct vertex *vertex, *next;

    HASH_ITER(hh, self->graph.vertices, vertex, next)
        forget(self, vertex);
    node_ips_free(&self->nodes);
    free(self);
}

const struct job_type public_endpoints_job = {
    .name = "public-endpoints",
    .summary = "Rancher's publicEndpoints annotation",
    .needs = KIND_BIT(KIND_SERVICE) | KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE),
    .reads = KIND_BIT(KIND_INGRESS) | WORKLOAD_KINDS,
    .options = options,
    .create = create,
    .ignores_pod = ignores_pod,
    .seen = seen,
    .flush = flush,
    .finish = finish,
    .destroy = destroy,
};
