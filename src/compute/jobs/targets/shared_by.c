#include "compute/jobs/targets/shared_by.h"

#include "k8s/subsets.h"
#include "k8s/validate.h"

enum { MAX_NAMESPACES = 256 };

struct namespaces {
    const char *own;
    struct buf json;
    size_t count;
};

static void add(struct namespaces *found, const char *namespace)
{
    if (!namespace || strcmp(namespace, found->own) == 0 || !dns_label_valid(namespace) ||
        found->count == MAX_NAMESPACES ||
        strstr(found->json.p, scratch_printf("\"%s\"", namespace)))
        return;
    json_add_string(&found->json, namespace);
    found->count++;
}

static void add_lender(struct namespaces *found, const struct directory *directory, const char *key)
{
    const struct scratch_mark mark = scratch_mark();
    const struct seen_slice *slice;

    add(found, scratch_copy(key, strcspn(key, "/")));
    DL_FOREACH(directory_slices(directory, key), slice) {
        const struct offers offers = offers_read(json_tree(span_of(slice->text)));

        for (size_t i = 0; i < offers.count; i++)
            add(found, offers.items[i].endpoint.target.namespace);
        scratch_release(mark);
    }
}

/* Searching the text first saves parsing the annotations of nearly every Service. */
static bool is_foreign_and_shared(const struct service *lender, const char *namespace)
{
    const struct scratch_mark mark = scratch_mark();
    const bool is_shared = strcmp(lender->namespace, namespace) != 0 &&
                           strstr(lender->text, "share-with") &&
                           service_is_shared_with(lender, namespace);

    scratch_release(mark);
    return is_shared;
}

void shared_by_assume_lenders(const struct others *others)
{
    struct target_list lenders = { 0 };

    if (!directory_slices(others->directory, others->service->key))
        return;
    lenders.items = scratch_array(MAX_TARGETS, sizeof *lenders.items);
    for (const struct service *lender = others->cluster->services;
         lender && lenders.count < MAX_TARGETS; lender = lender->hh.next)
        if (is_foreign_and_shared(lender, others->service->namespace))
            lenders.items[lenders.count++] = (struct target){ .service = lender->key };
    others->request->targets = lenders;
    others->request->backups = (struct target_list){ 0 };
}

const char *shared_by_of(const struct others *others)
{
    const bool is_published = directory_slices(others->directory, others->service->key) != NULL;
    struct namespaces found = { .own = others->service->namespace };
    const struct target *target;
    const char *json;

    json_open(&found.json, NULL, '[');
    for (size_t i = 0; (target = request_target(others->request, i)); i++) {
        const char *key = target->service ? others_shared_lender(others, target) : NULL;

        if (key && is_published)
            add_lender(&found, others->directory, key);
        else if (key)
            add(&found, scratch_copy(key, strcspn(key, "/")));
    }
    json_close(&found.json, ']');
    json = buf_to_scratch(&found.json);
    return found.count > 0 ? json : NULL;
}
