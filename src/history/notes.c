/* What an answer says of the Service as a whole. */
#include "answer.h"

static void add(cJSON *notes, const char *sentence)
{
    cJSON_AddItemToArray(notes, cJSON_CreateString(sentence));
}

static void note_service(cJSON *notes, const struct dossier *dossier)
{
    const struct service *service = dossier->service;
    struct request request = request_read(service, dossier->preset);

    for (size_t i = 0; i < request.problem_count; i++)
        add(notes, request.problems[i].message);
    request_free(&request);
    if (service->external_name)
        add(notes, "The Service is of type ExternalName, so it has no endpoints.");
    else if (!service->selector.count && !dossier->checked)
        add(notes, "The Service has no selector and has not opted in to checks.");
    if (service->terminating)
        add(notes, "The Service is being deleted.");
}

static void note_input(cJSON *notes, const struct dossier *dossier)
{
    const bool selects = service_selects_pods(dossier->service);

    if ((selects || dossier->checked_pods.count) && !(dossier->kinds & KIND_BIT(KIND_POD)))
        add(notes, "The input has no pods.");
    else if (selects && !(dossier->kinds & KIND_BIT(KIND_NODE)) &&
             dossier->regime.kind == KIND_SLICE)
        add(notes, "The input has no Nodes, so each pod's node is taken to exist.");
    if (!(dossier->kinds & KIND_BIT(dossier->regime.kind)))
        add(notes, "The input has no EndpointSlices, so what is published is unknown.");
}

static bool lacks_probes(const struct dossier *dossier)
{
    for (const struct subject *subject = dossier->subjects; subject; subject = subject->hh.next)
        for (const struct claim *claim = subject->claims; claim; claim = claim->next)
            if (claim->probed)
                return false;
    return dossier->checked;
}

cJSON *answer_notes(const struct dossier *dossier, size_t hidden)
{
    cJSON *notes = cJSON_CreateArray();

    if (dossier->service) {
        note_service(notes, dossier);
        note_input(notes, dossier);
    } else if (dossier->runs && !dossier->listing) {
        add(notes, "The Service does not exist at this time.");
    }
    if (lacks_probes(dossier))
        add(notes, "The input has no probe results. Ask a recording, or ask live with --allow.");
    for (const struct document *d = dossier->documents; d; d = d->hh.next)
        if (d->failure && (d->kind != dossier->regime.kind || !d->listings[SIDE_WANTED]))
            add(notes, scratch_printf("The last write of %s failed: %s", d->title, d->failure));
    if (hidden)
        add(notes,
            scratch_printf("The selector misses %zu other pod%s of the namespace; see --all.",
                           hidden, hidden == 1 ? "" : "s"));
    return notes;
}
