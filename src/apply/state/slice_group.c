#include "apply/state/slice_group.h"

#include "k8s/labels.h"

static const char *service_of(const struct object_state *item)
{
    if (item->id.kind != KIND_SLICE || item->want.kind == DESIRED_PATCH)
        return NULL;
    return object_label(item, LABEL_SERVICE_NAME);
}

bool slice_group_fits(const struct object_state *item)
{
    if (!item->group)
        return false;
    if (item->want.kind != DESIRED_APPLY && !item->live.manifest.frame)
        return true;
    return text_equal(item->group->service, service_of(item));
}

void slice_group_changed(struct slice_groups *slice_groups, struct slice_group *group)
{
    group->version = ++slice_groups->versions;
}

void slice_group_join(struct slice_groups *slice_groups, struct object_state *item)
{
    const char *service = service_of(item);
    const char *key = service ? table_key(item->id.namespace, service) : object_key(&item->id);
    struct slice_group *group;

    HASH_FIND_STR(slice_groups->table, key, group);
    if (!group) {
        group = xcalloc(1, sizeof *group + strlen(key) + 1);
        stpcpy(group->key, key);
        group->service = service ? strchr(group->key, '/') + 1 : NULL;
        TABLE_ADD(slice_groups->table, group->key, group);
    }
    DL_APPEND2(group->items, item, prev_in_group, next_in_group);
    group->count++;
    item->group = group;
    slice_group_changed(slice_groups, group);
}

void slice_group_leave(struct slice_groups *slice_groups, struct object_state *item)
{
    struct slice_group *group = item->group;

    if (!group)
        return;
    DL_DELETE2(group->items, item, prev_in_group, next_in_group);
    item->group = NULL;
    slice_group_changed(slice_groups, group);
    if (--group->count == 0) {
        HASH_DEL(slice_groups->table, group);
        free(group);
    }
}

const char *object_service_name(const struct object_state *item)
{
    return item->group && item->group->service ? item->group->service : item->id.name;
}

const struct slice_group *slice_group_find(const struct slice_groups *slice_groups, const char *key)
{
    struct slice_group *group;

    HASH_FIND_STR(slice_groups->table, key, group);
    return group;
}
