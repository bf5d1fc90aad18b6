#include "why/print/scan.h"

#include "why/path/walker.h"
#include "why/print/json.h"
#include "why/print/terminal.h"
#include "why/print/text.h"

enum { CAUSES_SHOWN = 3, VICTIMS_NAMED = 6 };

struct scan_entry {
    UT_hash_handle hh;
    struct scan_entry *prev, *next;
    struct scan_entry *group; /* the first that has the same root, perhaps itself */
    uint64_t root;
    int harm;       /* higher for worse */
    size_t victims; /* in its group, if it is the first */
    size_t index;
    bool is_service;
    struct buf title, body;
};

/* Equal for walks whose most harmful causes come from the same things. */
static uint64_t root_of(const struct walk *walk)
{
    uint64_t root = worst_level(walk);

    for (const struct cause *c = walk->causes; c && c->level == worst_level(walk); c = c->next)
        root = hash_text(hash_text(root, c->word),
                         c->root ? c->root
                                 : scratch_printf("%s/%s/%s", c->namespace, c->name, c->kind));
    return root;
}

/* Within a level, a Service that takes no traffic comes first, and then one with outside
 * clients. */
static int harm_of(const struct walk *walk)
{
    const struct subject *subject = walk->path->subject;
    const bool faces_outward =
        !subject || HAS_ANY_PART(json_text(subject->spec, "type"), "LoadBalancer", "NodePort");

    return 4 * (int)worst_level(walk) + 2 * (walk->path->outcome == OUTCOME_FAILS) + faces_outward;
}

static void join_group(struct scan_result *result, struct scan_entry *entry, bool may_fold)
{
    if (may_fold)
        HASH_FIND(hh, result->groups, &entry->root, sizeof entry->root, entry->group);
    if (!entry->group) {
        entry->group = entry;
        if (may_fold)
            HASH_ADD(hh, result->groups, root, sizeof entry->root, entry);
    }
    entry->group->victims++;
    if (entry->harm > entry->group->harm)
        entry->group->harm = entry->harm;
}

void scan_result_add(struct scan_result *result, const struct question *question,
                     const struct walk *walk)
{
    const enum level level = worst_level(walk);
    const bool is_service = walk->path->kind == API_SERVICE;
    struct scan_tally *tally = is_service ? &result->services : &result->routes;
    struct scan_entry *entry;

    tally->scanned++;
    tally->counts[level]++;
    if (level == LEVEL_NOTE && !question->all)
        return;
    entry = xcalloc(1, sizeof *entry);
    *entry = (struct scan_entry){ .root = root_of(walk),
                                  .harm = harm_of(walk),
                                  .index = result->services.scanned + result->routes.scanned,
                                  .is_service = is_service };
    DL_APPEND(result->entries, entry);
    join_group(result, entry, level != LEVEL_NOTE && !question->all);
    add_printable(&entry->title, is_service ? table_key(walk->path->namespace, walk->path->name)
                                            : step_title(walk->path));
    if (question->format == OUTPUT_TEXT) {
        text_put_verdict(&entry->body, question, walk);
        buf_add_char(&entry->body, '\n');
        text_put_causes(&entry->body, question, walk, CAUSES_SHOWN);
    } else {
        json_open(&entry->body, NULL, '{');
        report_put_walk(&entry->body, walk);
        json_close(&entry->body, '}');
    }
}

static int compare_entries(const struct scan_entry *a, const struct scan_entry *b)
{
    if (a->group->harm != b->group->harm)
        return b->group->harm - a->group->harm;
    if (a->group->victims != b->group->victims)
        return a->group->victims > b->group->victims ? -1 : 1;
    if (a->group != b->group)
        return a->group->index < b->group->index ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static void put_tally(struct buf *out, const struct scan_tally *tally, const char *noun)
{
    buf_printf(out, "%zu of %zu %s broken, %zu suspect, %zu degraded", tally->counts[LEVEL_FAULT],
               tally->scanned, noun, tally->counts[LEVEL_SUSPECT], tally->counts[LEVEL_DEGRADED]);
}

static void put_headline(struct buf *out, const struct scan_result *result, const char *namespace)
{
    const struct scan_tally *services = &result->services, *routes = &result->routes;
    const char *where = namespace ? scratch_printf(" in %s", namespace) : "";
    const char *noun = scratch_printf("Service%s%s", services->scanned == 1 ? "" : "s", where);
    const char *route_noun = routes->scanned == 1 ? "route or webhook" : "routes and webhooks";

    if (!services->scanned)
        buf_printf(out, "No Service%s", where);
    else if (services->counts[LEVEL_NOTE] == services->scanned)
        buf_printf(out, "Nothing is wrong with the %zu %s", services->scanned, noun);
    else
        put_tally(out, services, noun);
    if (!routes->scanned)
        return;
    buf_add(out, "; ");
    if (routes->counts[LEVEL_NOTE] == routes->scanned)
        buf_printf(out, "nothing is wrong with the %zu %s", routes->scanned, route_noun);
    else
        put_tally(out, routes, route_noun);
}

static void put_victims(struct buf *out, const struct scan_entry *first)
{
    size_t named = 0;

    buf_printf(out, "  The same cause hits %zu more:", first->victims - 1);
    for (const struct scan_entry *e = first->next; e && e->group == first && named < VICTIMS_NAMED;
         e = e->next)
        buf_printf(out, "%s %s", named++ ? "," : "", e->title.p);
    buf_add(out, named < first->victims - 1 ? " and others; see --all\n" : "\n");
}

static void put_text(struct buf *out, const struct scan_result *result,
                     const struct why_report *report)
{
    put_headline(out, result, report->question->namespace);
    text_put_instant(out, report);
    for (const struct scan_entry *entry = result->entries; entry; entry = entry->next) {
        if (entry->group != entry)
            continue;
        buf_printf(out, "\n%s", entry->body.p);
        if (entry->victims > 1)
            put_victims(out, entry);
    }
    if (result->entries && report->not_checked->child)
        buf_add_char(out, '\n');
    text_put_not_checked(out, report);
}

static void put_counts(struct buf *out, const char *key, const struct scan_tally *tally)
{
    json_put_int(out, key, (int64_t)tally->scanned);
    json_put_int(out, "broken", (int64_t)tally->counts[LEVEL_FAULT]);
    json_put_int(out, "suspect", (int64_t)tally->counts[LEVEL_SUSPECT]);
    json_put_int(out, "degraded", (int64_t)tally->counts[LEVEL_DEGRADED]);
}

static void put_entries(struct buf *out, const struct scan_result *result, bool of_services)
{
    json_open(out, of_services ? "services" : "routes", '[');
    for (const struct scan_entry *entry = result->entries; entry; entry = entry->next)
        if (entry->is_service == of_services)
            json_add_raw(out, buf_span(&entry->body));
    json_close(out, ']');
}

static void put_json(struct buf *out, const struct scan_result *result,
                     const struct why_report *report)
{
    json_open(out, NULL, '{');
    json_put_string(out, "namespace", report->question->namespace);
    json_open(out, "summary", '{');
    put_counts(out, "services", &result->services);
    json_close(out, '}');
    json_open(out, "routeSummary", '{');
    put_counts(out, "routes", &result->routes);
    json_close(out, '}');
    put_entries(out, result, true);
    put_entries(out, result, false);
    json_put_raw(out, "notes", span_of("[]"));
    report_put_instant(out, report);
    record_close(out);
}

void scan_result_put(struct buf *out, struct scan_result *result, const struct why_report *report)
{
    DL_SORT(result->entries, compare_entries);
    (report->question->format == OUTPUT_TEXT ? put_text : put_json)(out, result, report);
}

void scan_result_free(struct scan_result *result)
{
    struct scan_entry *entry, *next;

    HASH_CLEAR(hh, result->groups);
    DL_FOREACH_SAFE(result->entries, entry, next) {
        buf_free(&entry->title);
        buf_free(&entry->body);
        free(entry);
    }
}
