#include "worklist.h"

struct work *worklist_find(const struct worklist *list, const char *namespace, const char *name)
{
    const char *key = table_key(namespace, name);
    struct work *work;

    HASH_FIND_STR(list->by_key, key, work);
    return work;
}

void worklist_add(struct worklist *list, struct work *work, const struct identity *id)
{
    work->key = xstrdup(table_key(id->namespace, id->name));
    work->namespace = xstrdup(id->namespace);
    work->name = work->key + strlen(id->namespace) + 1;
    TABLE_ADD(list->by_key, work->key, work);
}

static void dequeue(struct worklist *list, struct work *work)
{
    if (work->queued)
        DL_DELETE(list->queue, work);
    work->queued = false;
}

void worklist_remove(struct worklist *list, struct work *work)
{
    dequeue(list, work);
    HASH_DEL(list->by_key, work);
    free(work->key);
    free(work->namespace);
}

void worklist_enqueue(struct worklist *list, struct work *work)
{
    if (!work->queued)
        DL_APPEND(list->queue, work);
    work->queued = true;
}

void worklist_run(struct worklist *list, void (*sync)(struct work *work))
{
    while (list->queue) {
        const struct scratch_mark mark = scratch_mark();
        struct work *work = list->queue;

        dequeue(list, work);
        sync(work);
        scratch_release(mark);
    }
}
