#include "kin.h"

#include "names.h"

static const char *service_of(const struct item *item)
{
    if (item->id.kind != KIND_SLICE || item->want.kind == WANT_PATCH)
        return NULL;
    return item_label(item, LABEL_SERVICE_NAME);
}

bool kin_fits(const struct item *item)
{
    if (!item->kin)
        return false;
    if (item->want.kind != WANT_APPLY && !item->live.doc.frame)
        return true;
    return text_equal(item->kin->service, service_of(item));
}

void kin_note_change(struct kins *kins, struct kin *kin)
{
    kin->version = ++kins->versions;
}

void kin_join(struct kins *kins, struct item *item)
{
    const char *service = service_of(item);
    const char *key = service ? table_key(item->id.namespace, service) : object_key(&item->id);
    struct kin *kin;

    HASH_FIND_STR(kins->table, key, kin);
    if (!kin) {
        kin = xcalloc(1, sizeof *kin + strlen(key) + 1);
        stpcpy(kin->key, key);
        kin->service = service ? strchr(kin->key, '/') + 1 : NULL;
        TABLE_ADD(kins->table, kin->key, kin);
    }
    DL_APPEND2(kin->items, item, prev_kin, next_kin);
    kin->count++;
    item->kin = kin;
    kin_note_change(kins, kin);
}

void kin_leave(struct kins *kins, struct item *item)
{
    struct kin *kin = item->kin;

    if (!kin)
        return;
    DL_DELETE2(kin->items, item, prev_kin, next_kin);
    item->kin = NULL;
    kin_note_change(kins, kin);
    if (--kin->count == 0) {
        HASH_DEL(kins->table, kin);
        free(kin);
    }
}

const struct kin *kin_find(const struct kins *kins, const char *key)
{
    struct kin *kin;

    HASH_FIND_STR(kins->table, key, kin);
    return kin;
}
