#include "apply/observe/gaps.h"

#include "base/hash.h"
#include "json/scan.h"

struct gap {
    UT_hash_handle hh;
    enum gap_kind kind;
    char key[];
};

static bool is_set(const cJSON *object, const char *key)
{
    return json_tristate(object, key) == TRI_TRUE;
}

static enum gap_kind kind_of_gap(const cJSON *gap)
{
    if (is_set(gap, "forbidden"))
        return GAP_FORBIDDEN;
    return is_set(gap, "pending") ? GAP_PENDING : GAP_LOST;
}

static void close_gap(struct gaps *gaps, struct gap *gap)
{
    gaps->counts[gap->kind]--;
    HASH_DEL(gaps->open, gap);
    free(gap);
}

static void read_gap(struct gaps *gaps, const struct record *record, int64_t now_ms)
{
    const cJSON *about = record_extras(record);
    const char *key =
        scratch_printf("%s\n%s\n%s\n%s", json_text(about, "kind"), json_text(about, "namespace"),
                       json_text(about, "selector"), json_text(about, "fieldSelector"));
    struct gap *gap;

    HASH_FIND_STR(gaps->open, key, gap);
    if (gap && gap->kind == GAP_LOST)
        gaps->resumed_ms = now_ms;
    if (gap)
        close_gap(gaps, gap);
    if (record->type == RECORD_RESUMED)
        return;
    gap = xcalloc(1, sizeof *gap + strlen(key) + 1);
    stpcpy(gap->key, key);
    gap->kind = kind_of_gap(about);
    gaps->counts[gap->kind]++;
    gaps->total += gap->kind == GAP_LOST;
    TABLE_ADD(gaps->open, gap->key, gap);
}

void gaps_update(struct gaps *gaps, const struct record *record, int64_t now_ms)
{
    if (record->type == RECORD_START) {
        gaps_free(gaps);
    } else if (record->type == RECORD_GAP || record->type == RECORD_RESUMED) {
        read_gap(gaps, record, now_ms);
    } else if (record->type == RECORD_RELIST) {
        gaps->relist = RELIST_LISTING;
    } else if (record->type == RECORD_SYNCED && gaps->relist == RELIST_LISTING) {
        gaps->relist = RELIST_UNCOMMITTED;
    } else if (record->type == RECORD_COMMIT && gaps->relist == RELIST_UNCOMMITTED) {
        gaps->relist = RELIST_NONE;
    }
    if (gaps->counts[GAP_LOST] == 0 && gaps->relist == RELIST_NONE)
        gaps->blind_since_ms = 0;
    else if (!gaps->blind_since_ms)
        gaps->blind_since_ms = now_ms;
}

void gaps_free(struct gaps *gaps)
{
    while (gaps->open)
        close_gap(gaps, gaps->open);
    *gaps = (struct gaps){ .total = gaps->total };
}
