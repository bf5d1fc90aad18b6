#include "health/emit/slices.h"

#include "health/emit/refresh.h"

enum { MAX_NOTE_BYTES = 32 << 10 };

struct endpoint backend_endpoint(const struct backend *backend, enum hints hints)
{
    const struct choice *choice = &backend->choice;
    struct endpoint endpoint = listing_endpoint(backend->listings);

    if (!backend->listings->endpoint)
        endpoint.terminating = TRI_FALSE;
    for (const struct listing *one = backend->listings; one && !endpoint.hostname; one = one->next)
        endpoint.hostname = one->hostname;
    if (choice->ready && hints != HINTS_NONE)
        endpoint.hint_zone = endpoint.zone;
    if (choice->ready && hints == HINTS_NODE)
        endpoint.hint_node = endpoint.node;
    endpoint.address = scratch_printf("%s", ip_format(&backend->addr).text);
    endpoint.ready = tristate_of(choice->ready);
    endpoint.serving = tristate_of(choice->serving && endpoint.serving != TRI_FALSE);
    return endpoint;
}

const char *slices_drained_note(struct backends *backends)
{
    struct buf addresses = { 0 };

    backends_sort(backends);
    for (const struct backend *backend = backends->table; backend && addresses.len < MAX_NOTE_BYTES;
         backend = backend->hh.next)
        if (backend->drained && backend->seen.up)
            buf_printf(&addresses, "%s%s", addresses.len ? "," : "",
                       ip_format(&backend->addr).text);
    return buf_to_scratch(&addresses);
}

static const char *timeline_note(const char *memory)
{
    const struct lineage last = lineage_read(json_tree(span_of(memory)));
    struct buf note = { 0 };

    if (!last.timeline)
        return NULL;
    json_open(&note, NULL, '{');
    lineage_put(&note, &(struct lineage){ last.cluster, last.timeline });
    json_close(&note, '}');
    return buf_to_scratch(&note);
}

static void annotate(cJSON *annotations, const char *key, const char *value)
{
    json_set(annotations, key, value ? cJSON_CreateString(value) : NULL);
}

void slices_set_template(struct slice_set *slices, const struct service_spec *spec,
                         struct slice_notes notes)
{
    const struct check *check = &spec->targets.check;
    cJSON *annotations = cJSON_CreateObject();

    annotate(annotations, ANNOTATION_RESOLVED, notes.answers);
    annotate(annotations, ANNOTATION_DRAINED, notes.drained);
    annotate(annotations, ANNOTATION_PROBLEMS, notes.problems);
    annotate(annotations, ANNOTATION_REFRESHED, notes.refreshed);
    if (check->role == ROLE_PRIMARY) {
        annotate(annotations, ANNOTATION_PRIMARY, timeline_note(notes.memory));
        annotate(annotations, ANNOTATION_MEMORY, notes.memory);
    }
    slice_set_want(slices, &(struct slice_template){
                               .owner_uid = spec->uid,
                               .labels = json_tree(span_of(spec->labels)),
                               .annotations = annotations,
                               .placeholders = spec->targets.families,
                               .terminating = spec->terminating,
                               .demote_first = check->max_ready > 0 || check->role == ROLE_PRIMARY,
                           });
}

void slices_put(struct slice_set *slices, const struct backend *backend, enum hints hints,
                const char *drained)
{
    if (backend_is_published(backend)) {
        const struct endpoint endpoint = backend_endpoint(backend, hints);
        const enum connections word = backend->choice.connections;
        const bool is_implied =
            word == connections_word((struct connection_notes){ NULL, drained }, &endpoint);

        slice_set_put(slices, backend->id, &endpoint, backend_ports(backend));
        slice_set_note_connections(slices, backend->id, is_implied ? NULL : connections_name(word));
    } else {
        slice_set_drop(slices, backend->id);
    }
}
