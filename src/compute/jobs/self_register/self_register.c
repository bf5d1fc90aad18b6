/* The self-register job: a pod stands behind a Service before Kubernetes calls it ready. */
#include "compute/job.h"
#include "compute/jobs/self_register/publish.h"
#include "k8s/endpoint.h"
#include "k8s/labels.h"

#define UPSTREAM_MANAGER "endpointslice-controller.k8s.io"

enum object_role {
    ROLE_NONE,
    ROLE_OURS,       /* has one of the names that we write */
    ROLE_OTHER_JOBS, /* has such a name, but belongs to another job or Service */
    ROLE_OUTDATED,   /* a slice that a controller made from the selector */
};

/* A live slice or Endpoints object whose role is not ROLE_NONE. */
struct existing_object {
    UT_hash_handle hh;
    char *key, *name, *uid;
    enum kind kind;
    enum object_role role;
    enum family family; /* of a slice */
    struct pod_claim claim;
};

struct self_register {
    struct job job;
    struct registration registration;
    struct claimant us;
    struct existing_object *lives;
    bool settled;  /* this pod has owned a slice, or has given way to another pod */
    bool blocked;  /* a name that we need is taken, or the ports do not fit */
    char *emitted; /* the records of the last flush */
    char *warned;  /* the last warning, while its cause lasts */
};

/* A slice has the Service's name, unless that is taken by a slice of the other family. */
static const char *slice_name(const struct self_register *self, enum family family)
{
    const char *service = self->registration.service;

    if (family == FAMILY_COUNT)
        return service;
    return scratch_printf("%s-%s", service, family == FAMILY_IPV4 ? "ipv4" : "ipv6");
}

static struct identity named(const struct self_register *self, enum kind kind, const char *name,
                             const char *uid)
{
    return object_named(kind, self->registration.namespace, name, uid);
}

static struct existing_object *find(const struct self_register *self, enum kind kind,
                                    const char *name)
{
    const char *key = table_key(kinds[kind].name, name);
    struct existing_object *live;

    HASH_FIND_STR(self->lives, key, live);
    return live;
}

static bool is_outdated(const struct self_register *self, const cJSON *metadata)
{
    const cJSON *labels = json_get(metadata, "labels");
    const char *service = json_string(labels, LABEL_SERVICE_NAME);
    const char *manager = json_string(labels, LABEL_SLICE_MANAGER);

    if (json_get(labels, LABEL_JOB))
        return false;
    if (!service)
        return self->registration.deckhouse && text_equal(manager, UPSTREAM_MANAGER) &&
               text_equal(json_string(labels, "app"), "deckhouse") &&
               text_equal(json_string(labels, "heritage"), "deckhouse");
    return text_equal(service, self->registration.service) &&
           (text_equal(manager, UPSTREAM_MANAGER) ||
            (text_equal(manager, self->job.context.manager) &&
             text_equal(json_string(object_controller(metadata), "kind"), "Service")));
}

static enum object_role role_of(const struct self_register *self, const struct change *change)
{
    const cJSON *metadata = json_get(change->json, "metadata"),
                *labels = json_get(metadata, "labels");
    const char *job = json_string(labels, LABEL_JOB), *name = change->id.name;
    const char *service = json_string(labels, LABEL_SERVICE_NAME);
    const bool is_slice = change->id.kind == KIND_SLICE;
    const bool foreign = (job && !text_equal(job, self->job.type->name)) ||
                         (is_slice && service && !text_equal(service, self->registration.service));

    if (text_equal(name, self->registration.service) ||
        (is_slice && (text_equal(name, slice_name(self, FAMILY_IPV4)) ||
                      text_equal(name, slice_name(self, FAMILY_IPV6)))))
        return foreign ? ROLE_OTHER_JOBS : ROLE_OURS;
    return is_slice && is_outdated(self, metadata) ? ROLE_OUTDATED : ROLE_NONE;
}

static void forget(struct self_register *self, struct existing_object *live)
{
    HASH_DEL(self->lives, live);
    claim_clear(&live->claim);
    free(live->key);
    free(live->name);
    free(live->uid);
    free(live);
}

static void seen(struct job *job, const struct change *change)
{
    struct self_register *self = OWNER_OF(job, struct self_register, job);
    const struct identity *id = &change->id;
    struct existing_object *live;

    if ((id->kind != KIND_SLICE && id->kind != KIND_ENDPOINTS) ||
        !text_equal(id->namespace, self->registration.namespace))
        return;
    live = find(self, id->kind, id->name);
    if (live)
        forget(self, live);
    if (!change->json || role_of(self, change) == ROLE_NONE)
        return;
    live = xmalloc(sizeof *live);
    *live = (struct existing_object){ .key = xstrdup(table_key(id->kind_name, id->name)),
                                      .name = xstrdup(id->name),
                                      .uid = xstrdup(id->uid),
                                      .kind = id->kind,
                                      .role = role_of(self, change),
                                      .family =
                                          family_named(json_string(change->json, "addressType")) };
    if (live->role == ROLE_OURS)
        claim_read(&live->claim, json_at(change->json, "metadata.annotations"));
    TABLE_ADD(self->lives, live->key, live);
}

/* Returns the pod that we must give way to. If there is none, returns NULL, and notes in our claim
 * which pods it replaces. */
static const char *resolve_claims(struct self_register *self)
{
    const struct existing_object *live;
    bool holds = false;

    for (live = self->lives; live; live = live->hh.next)
        if (live->kind == KIND_SLICE && text_equal(live->claim.pod, self->us.claim.pod))
            holds = true;
    self->us.displaced = self->settled && !holds;
    self->settled = self->settled || holds;
    for (live = self->lives; live; live = live->hh.next) {
        if (claim_outranks(&live->claim, &self->us)) {
            self->settled = true;
            text_replace(&self->us.claim.replaces, NULL);
            return live->claim.pod;
        }
    }
    for (live = self->lives; live; live = live->hh.next)
        claim_succeed(&self->us.claim, &live->claim);
    return NULL;
}

/* A slice cannot change its family, so one that exists keeps its name. */
static const char *choose_slice(const struct self_register *self, size_t index)
{
    const enum family family = self->registration.ips[index].family;
    const struct existing_object *plain = find(self, KIND_SLICE, slice_name(self, FAMILY_COUNT));

    if (plain ? plain->family == family
              : index == 0 && !find(self, KIND_SLICE, slice_name(self, family)))
        return slice_name(self, FAMILY_COUNT);
    return slice_name(self, family);
}

static bool publishes(const struct registered_objects *publication, const char *slice)
{
    return text_equal(publication->slice_names[0], slice) ||
           text_equal(publication->slice_names[1], slice);
}

static void clean_up(const struct self_register *self, struct emitter *emitter,
                     const struct registered_objects *publication, bool outdated_too)
{
    for (const struct existing_object *live = self->lives; live; live = live->hh.next) {
        const struct identity id = named(self, live->kind, live->name, live->uid);

        if (live->kind == KIND_SLICE && !publishes(publication, live->name) &&
            (live->role == ROLE_OUTDATED ? outdated_too : live->claim.pod != NULL))
            publish_removal(emitter, publication, &id);
    }
}

static const struct existing_object *first_obstacle(const struct self_register *self,
                                                    const struct registered_objects *publication)
{
    for (const struct existing_object *live = self->lives; live; live = live->hh.next)
        if (live->role == ROLE_OTHER_JOBS &&
            (live->kind == KIND_ENDPOINTS || publishes(publication, live->name)))
            return live;
    return NULL;
}

static bool serves(struct ports ports, const struct service_port *port)
{
    for (size_t i = 0; i < ports.count; i++)
        if (text_equal(ports.items[i].name, port->name) &&
            text_equal(ports.items[i].protocol, port->protocol))
            return true;
    return false;
}

/* Proxies match ports by name and protocol. Returns a port of the Service that --ports lacks, if
 * that is a reason not to register: either --ports lacks every port, or we would remove the
 * selector and leave that port with no pods. */
static const struct service_port *missing_port(const struct registration *own,
                                               const struct service *service)
{
    const struct ports ports = ports_read(json_tree(span_of(own->ports)));
    const struct service_port *missing = NULL;
    bool some = false;

    if (!service || own->deckhouse)
        return NULL;
    for (size_t i = 0; i < service->port_count; i++) {
        if (serves(ports, &service->ports[i]))
            some = true;
        else if (!missing)
            missing = &service->ports[i];
    }
    return some && !(own->remove_selector && service->selector.count > 0) ? NULL : missing;
}

/* The Event that says why nothing may be written, or { 0 }. */
static struct event_text refusal(const struct self_register *self,
                                 const struct registered_objects *publication,
                                 const struct service *service)
{
    const struct existing_object *obstacle = first_obstacle(self, publication);
    const struct service_port *port = missing_port(&self->registration, service);
    const char *pod = self->registration.pod;

    if (obstacle)
        return (
            struct event_text){ true, "NameTaken",
                                scratch_printf("pod %s is not registered: another job or Service "
                                               "has the %s %s",
                                               pod, kinds[obstacle->kind].name, obstacle->name) };
    if (port)
        return (struct event_text){ true, "PortMissing",
                                    scratch_printf("pod %s is not registered: --ports lacks the "
                                                   "Service's %s port named \"%s\"",
                                                   pod, port->protocol, port->name) };
    return (struct event_text){ 0 };
}

/* Emits every desired object. Returns an Event for the Service's owner, or { 0 }. */
static struct event_text emit_wanted(struct self_register *self, struct emitter *emitter,
                                     const struct service *service)
{
    const struct registration *own = &self->registration;
    struct registered_objects publication = { own, &self->us.claim, self->job.context.manager };
    const bool selects = service && service->selector.count > 0;
    const char *successor = resolve_claims(self);
    struct event_text refused;

    self->blocked = false;
    if (successor)
        return (struct event_text){
            true, "Superseded", scratch_printf("pod %s gives way to pod %s", own->pod, successor)
        };
    for (size_t i = 0; i < own->ip_count; i++)
        publication.slice_names[i] = choose_slice(self, i);
    refused = refusal(self, &publication, service);
    self->blocked = refused.message != NULL;
    if (self->blocked)
        return refused;
    for (size_t i = 0; i < own->ip_count; i++)
        publish_slice(emitter, &publication, i);
    if (selects && !own->remove_selector) {
        clean_up(self, emitter, &publication, false);
        return (
            struct event_text){ true, "HasSelector",
                                "it has a selector, so only a slice is added, and the Endpoints "
                                "stay with Kubernetes; --remove-selector takes them over" };
    }
    if (selects)
        publish_no_selector(emitter, &publication, service->uid);
    publish_endpoints(emitter, &publication);
    clean_up(self, emitter, &publication, true);
    return (struct event_text){ 0 };
}

/* Reads the next of the records that emit_wanted wrote. */
static bool next_want(struct span *rest, struct record *record, struct identity *id)
{
    const char *newline = rest->len > 0 ? memchr(rest->p, '\n', rest->len) : NULL;
    const struct span line = { rest->p, newline ? (size_t)(newline - rest->p) : 0 };
    struct error err;

    if (!newline)
        return false;
    *rest = (struct span){ newline + 1, rest->len - line.len - 1 };
    return record_parse(line, record, &err) && object_identify(record->object, id, &err);
}

/* Releases the objects that were wanted before, and then emits the new records. An object that is
 * still wanted is unaffected, since its new record replaces the RELEASE. */
static void replace_wants(struct self_register *self, const struct buf *wants)
{
    struct emitter *emitter = self->job.context.emitter;
    struct record record;
    struct identity id;

    for (struct span rest = span_of(self->emitted); next_want(&rest, &record, &id);) {
        id.uid = "";
        emit_release(emitter, &id);
    }
    for (struct span rest = buf_span(wants); next_want(&rest, &record, &id);) {
        record_pass_on(emitter->out, &record);
        emitter_track(emitter, &record, emitter->author);
        emitter->uncommitted = true;
    }
    text_replace(&self->emitted, wants->p);
}

static void flush(struct job *job)
{
    struct self_register *self = OWNER_OF(job, struct self_register, job);
    const struct registration *own = &self->registration;
    const struct service *service =
        cluster_service(job->context.cluster, own->namespace, own->service);
    const struct identity id =
        named(self, KIND_SERVICE, own->service, service ? service->uid : NULL);
    struct emitter *emitter = job->context.emitter;
    struct buf records = { 0 };
    const struct event_text notice = emit_wanted(
        self, &(struct emitter){ .out = &records, .may_remove = emitter->may_remove }, service);

    if (!text_equal(self->emitted, records.p))
        replace_wants(self, &records);
    if (text_replace(&self->warned, notice.message) && notice.message)
        emit_event(emitter, &id, &notice);
    buf_free(&records);
}

static bool finish(struct job *job, struct error *err)
{
    struct self_register *self = OWNER_OF(job, struct self_register, job);

    return !self->blocked || error_set(err, "%s", self->warned);
}

static void destroy(struct job *job)
{
    struct self_register *self = OWNER_OF(job, struct self_register, job);
    struct existing_object *live, *next;

    HASH_ITER(hh, self->lives, live, next)
        forget(self, live);
    registration_clear(&self->registration);
    claim_clear(&self->us.claim);
    free(self->emitted);
    free(self->warned);
    free(self);
}

static struct job *create(const struct job_context *context, struct error *err)
{
    struct self_register *self = xcalloc(1, sizeof *self);

    if (!registration_read(&self->registration, err)) {
        destroy(&self->job);
        return NULL;
    }
    self->us = (struct claimant){ .claim.pod = xstrdup(self->registration.pod),
                                  .pods = &context->cluster->pods,
                                  .namespace = self->registration.namespace };
    return &self->job;
}

const struct job_type self_register_job = {
    .name = "self-register",
    .summary = "one pod, published as ready from its start",
    .needs = KIND_BIT(KIND_SERVICE),
    .reads = KIND_BIT(KIND_ENDPOINTS) | KIND_BIT(KIND_SLICE) | KIND_BIT(KIND_POD),
    .options = registration_options,
    .create = create,
    .seen = seen,
    .flush = flush,
    .finish = finish,
    .destroy = destroy,
};
