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
