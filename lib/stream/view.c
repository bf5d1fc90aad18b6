#include "stream/view.h"

#include "base/hash.h"
#include "json/scan.h"

/* A watch that is not running. Watches of one scope differ by their selectors. */
struct view_gap {
    struct view_gap *next;
    uint64_t selectors; /* a hash */
    enum view_state state;
    char *reason;
    int64_t since_ms;
};

/* One kind in one namespace, or in all of them. */
struct view_scope {
    UT_hash_handle hh;
    bool is_declared, is_on_demand, is_filtered;
    struct view_gap *gaps;
    int64_t resumed_ms;
    char key[];
};

/* Every version of a group serves the same objects. */
static const char *scope_key(const char *api_version, const char *kind, const char *namespace)
{
    const int group_len = strchr(api_version, '/') ? (int)strcspn(api_version, "/") : 0;

    return scratch_printf("%.*s %s %s", group_len, api_version, kind, namespace ? namespace : "");
}

static struct view_scope *find(const struct view *view, const char *key)
{
    struct view_scope *scope;

    HASH_FIND_STR(view->scopes, key, scope);
    return scope;
}

static struct view_scope *scope_for(struct view *view, const cJSON *resource)
{
    const char *key = scope_key(json_text(resource, "apiVersion"), json_text(resource, "kind"),
                                json_string(resource, "namespace"));
    struct view_scope *scope = find(view, key);

    if (!scope) {
        scope = xcalloc(1, sizeof *scope + strlen(key) + 1);
        stpcpy(scope->key, key);
        TABLE_ADD(view->scopes, scope->key, scope);
    }
    return scope;
}

static void close_gap(struct view *view, struct view_scope *scope, struct view_gap *gap)
{
    view->gaps[gap->state]--;
    LL_DELETE(scope->gaps, gap);
    free(gap->reason);
    free(gap);
}

static void drop_scope(struct view *view, struct view_scope *scope)
{
    while (scope->gaps)
        close_gap(view, scope, scope->gaps);
    HASH_DEL(view->scopes, scope);
    free(scope);
}

static bool is_set(const cJSON *object, const char *key)
{
    return json_tristate(object, key) == TRI_TRUE;
}

static void start(struct view *view, const cJSON *members)
{
    const cJSON *resources = json_array(members, "resources"), *resource;

    view_free(view);
    view->has_resources = resources != NULL;
    cJSON_ArrayForEach(resource, resources) {
        struct view_scope *scope = scope_for(view, resource);
        const bool is_first = !scope->is_declared;

        scope->is_declared = true;
        scope->is_on_demand = (is_first || scope->is_on_demand) && is_set(resource, "onDemand");
        scope->is_filtered =
            (is_first || scope->is_filtered) &&
            (json_filled(resource, "selector") || json_filled(resource, "fieldSelector"));
    }
}

static enum view_state state_after(const struct record *record, const cJSON *members)
{
    return record->type == RECORD_RESUMED ? VIEW_KNOWN
           : is_set(members, "forbidden") ? VIEW_FORBIDDEN
           : is_set(members, "pending")   ? VIEW_PENDING
                                          : VIEW_STALE;
}

static bool read_gap(struct view *view, const struct record *record, int64_t now_ms)
{
    const cJSON *members = record_extras(record);
    const enum view_state state = state_after(record, members);
    const uint64_t selectors = hash_text(hash_text(0, json_string(members, "selector")),
                                         json_string(members, "fieldSelector"));
    struct view_scope *scope = scope_for(view, members);
    enum view_state before;
    struct view_gap *gap;
    int64_t since_ms;

    LL_SEARCH_SCALAR(scope->gaps, gap, selectors, selectors);
    before = gap ? gap->state : VIEW_KNOWN;
    since_ms = gap ? gap->since_ms : now_ms;
    if (gap)
        close_gap(view, scope, gap);
    if (before == VIEW_STALE && state != VIEW_STALE)
        view->resumed_ms = now_ms;
    view->losses += state == VIEW_STALE && before != VIEW_STALE;
    if (state == VIEW_KNOWN) {
        scope->resumed_ms = now_ms;
    } else {
        gap = xmalloc(sizeof *gap);
        *gap = (struct view_gap){ NULL, selectors, state, xstrdup(json_text(members, "reason")),
                                  since_ms };
        LL_PREPEND(scope->gaps, gap);
        view->gaps[state]++;
    }
    return state != before;
}

bool view_update(struct view *view, const struct record *record, int64_t now_ms)
{
    const cJSON *restart = record->type == RECORD_RELIST
                               ? json_tree(span_member(record->line, "start"))
                               : NULL; /* in a replay, the START of the next run */

    if (record->type == RECORD_GAP || record->type == RECORD_RESUMED)
        return read_gap(view, record, now_ms);
    if (record->type != RECORD_START && !restart)
        return false;
    start(view, restart ? restart : record_extras(record));
    return true;
}

static void add_scope(struct coverage *coverage, const struct view_scope *scope)
{
    if (!scope)
        return;
    if (scope->is_declared && !coverage_is_whole(*coverage)) {
        coverage->is_declared = true;
        coverage->is_on_demand = scope->is_on_demand;
        coverage->is_filtered = scope->is_filtered;
    }
    if (scope->resumed_ms > coverage->resumed_ms)
        coverage->resumed_ms = scope->resumed_ms;
    for (const struct view_gap *gap = scope->gaps; gap; gap = gap->next) {
        if (gap->state <= coverage->state)
            continue;
        coverage->state = gap->state;
        coverage->reason = gap->reason;
        coverage->since_ms = gap->since_ms;
    }
}

struct coverage view_of_object(const struct view *view, const struct identity *id)
{
    struct coverage coverage = { VIEW_KNOWN };

    add_scope(&coverage, find(view, scope_key(id->api_version, id->kind_name, NULL)));
    if (id->namespace && *id->namespace)
        add_scope(&coverage, find(view, scope_key(id->api_version, id->kind_name, id->namespace)));
    if (view->has_resources && !coverage.is_declared && coverage.state == VIEW_KNOWN)
        coverage.state = VIEW_UNWATCHED;
    return coverage;
}

struct coverage view_of(const struct view *view, enum kind kind, const char *namespace)
{
    return view_of_object(
        view, &(struct identity){ .api_version = kinds[kind].api_version,
                                  .kind_name = kinds[kind].name,
                                  .namespace = kinds[kind].namespaced ? namespace : NULL });
}

struct scopes view_scopes(const struct view *view, enum kind kind)
{
    const char *prefix = scope_key(kinds[kind].api_version, kinds[kind].name, NULL);
    struct scopes found = { scratch_array(HASH_COUNT(view->scopes) + 1, sizeof *found.items) };

    for (const struct view_scope *scope = view->scopes; scope; scope = scope->hh.next) {
        if (span_starts_with(span_of(scope->key), prefix)) {
            const char *namespace = scope->key + strlen(prefix);

            found.items[found.count++] =
                (struct scope){ namespace, view_of(view, kind, namespace) };
        }
    }
    return found;
}

void view_free(struct view *view)
{
    while (view->scopes)
        drop_scope(view, view->scopes);
    *view = (struct view){ .losses = view->losses };
}
