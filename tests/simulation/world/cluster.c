#include "cluster.h"

#include "k8s/subsets.h"

struct cluster_state api;

static int collected_version;

void cluster_clear(void)
{
    for (int number = 1; number <= api.version; number++) {
        free(api.log[number]->text);
        free(api.log[number]);
    }
    FOR_EACH_OBJECT(object) {
        free(object->namespace);
        free(object->name);
    }
    memset(&api, 0, sizeof api);
    collected_version = 0;
}

struct object *cluster_object(enum kind kind, const char *namespace, const char *name)
{
    struct object *added = &api.objects[api.object_count];

    FOR_EACH_OBJECT(object)
        if (object->kind == kind && text_equal(object->name, name) &&
            text_equal(object->namespace, namespace))
            return object;
    if (api.object_count == MAX_OBJECTS)
        diag_die(EXIT_CONFIG, "the model has run out of objects");
    *added = (struct object){ api.object_count++, kind, xstrdup(namespace), xstrdup(name) };
    added->is_service_slice = kind == KIND_SLICE && text_equal(namespace, NAMESPACE) &&
                              span_starts_with(span_of(name), SERVICE "-");
    return added;
}

void endpoints_add(struct endpoints *sum, struct endpoints more)
{
    sum->repeated |= more.repeated | (sum->listed & more.listed);
    sum->listed |= more.listed;
    sum->ready |= more.ready;
}

struct endpoints endpoints_in(const cJSON *manifest)
{
    const struct offers offers = offers_read(manifest);
    struct endpoints endpoints = { 0 };

    for (const struct offer *offer = offers.items; offer < offers.items + offers.count; offer++) {
        struct ip ip = { 0 };
        uint64_t bit;

        ip_parse(offer->endpoint.address, &ip);
        bit = bit_of(address_from_ip(&ip));
        endpoints_add(&endpoints,
                      (struct endpoints){ bit, endpoint_is_ready(&offer->endpoint) ? bit : 0 });
    }
    return endpoints;
}

static void append(struct version version)
{
    struct object *object = version.object;

    if (api.version == MAX_VERSIONS) {
        violate(WRITES_END, "the API server has had %d writes", MAX_VERSIONS);
        free(version.text);
        return;
    }
    version.number = api.latest_of[object->kind] = ++api.version;
    version.previous = object->latest;
    version.written_ms = history.now_ms;
    api.log[api.version] = xmalloc(sizeof version);
    *api.log[api.version] = version;
    object->latest = api.log[api.version];
    api.published = (struct endpoints){ 0 };
    FOR_EACH_OBJECT(slice)
        if (slice->is_service_slice && exists(slice->latest))
            endpoints_add(&api.published, slice->latest->endpoints);
}

void cluster_put(struct object *object, cJSON *manifest)
{
    cJSON *metadata = json_get(manifest, "metadata");
    const cJSON *owner = cJSON_GetArrayItem(json_array(metadata, "ownerReferences"), 0);
    struct version version = {
        .object = object,
        .is_creation = !exists(object->latest),
        .uid = exists(object->latest) ? object->latest->uid : api.version + 1,
        .owner_uid = (int)strtol(json_text(owner, "uid"), NULL, 10),
        .stamp = stamp_parse(json_string(json_get(metadata, "annotations"), ANNOTATION_DECISION)),
    };
    struct buf text = { 0 };

    if (object->is_service_slice ||
        (object->kind == KIND_ENDPOINTS && text_equal(object->name, SERVICE)))
        version.endpoints = endpoints_in(manifest);
    json_set(metadata, "uid", cJSON_CreateString(scratch_printf("%d", version.uid)));
    json_set(metadata, "resourceVersion",
             cJSON_CreateString(scratch_printf("%d", api.version + 1)));
    json_add_tree(&text, manifest);
    version.text = buf_take(&text);
    append(version);
}

void cluster_delete(struct object *object)
{
    if (exists(object->latest))
        append((struct version){ .object = object,
                                 .is_deletion = true,
                                 .text = xstrdup(object->latest->text),
                                 .uid = object->latest->uid });
}

/* A uid is the number of the version that created the object. */
bool is_orphan(const struct version *version)
{
    const struct version *owner;

    if (!exists(version) || !version->owner_uid)
        return false;
    owner = api.log[version->owner_uid]->object->latest;
    return !exists(owner) || owner->uid != version->owner_uid;
}

bool cluster_collect_garbage(void)
{
    const int before = api.version;

    if (collected_version == api.version)
        return false;
    FOR_EACH_OBJECT(object)
        if (is_orphan(object->latest))
            cluster_delete(object);
    collected_version = api.version;
    return api.version != before;
}
