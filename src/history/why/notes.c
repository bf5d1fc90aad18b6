/* What an answer says of the Service as a whole. */
#include "history/diagnosis/wording.h"
#include "history/why/answer.h"

static void note_service(cJSON *notes, const struct history *history)
{
    const struct service *service = history->service;
    struct request request = request_read(service, history->preset);

    for (size_t i = 0; i < request.problem_count; i++)
        names_add(notes, request.problems[i].message);
    request_free(&request);
    if (service->external_name)
        names_add(notes, "The Service is of type ExternalName, so it has no endpoints.");
    else if (!service->selector.count && !history->checked)
        names_add(notes, "The Service has no selector and has not opted in to checks.");
    if (service->terminating)
        names_add(notes, "The Service is being deleted.");
}

/* A live listing leaves out only what it was refused. */
static const char *lacks(enum input_kind input, const char *what)
{
    return scratch_printf(input == INPUT_LIVE ? "You may not list %s" : "The input has no %s",
                          what);
}

static void note_workloads(cJSON *notes, unsigned covered, enum input_kind input)
{
    cJSON *unseen = cJSON_CreateArray();

    for (enum kind kind = KIND_DEPLOYMENT; kind <= KIND_REPLICATION_CONTROLLER; kind++)
        if (!(covered & KIND_BIT(kind)))
            names_add(unseen, kinds[kind].resource);
    if (input == INPUT_LIVE && unseen->child)
        names_add(notes, scratch_printf("%s, so faults in those are not seen.",
                                        lacks(input, names_in_brief(unseen))));
}

static void note_input(cJSON *notes, const struct answer *answer, enum input_kind input)
{
    const struct history *history = answer->history;
    const struct diagnosis *diagnosis = answer->diagnosis;
    const bool selects = service_selects_pods(history->service);

    if (diagnosis->basis == BASIS_ALIAS || (diagnosis->basis == BASIS_TEMPLATES && selects))
        return;
    if ((selects || history->checked_pods.count) && !(history->kinds & KIND_BIT(KIND_POD))) {
        if (input != INPUT_DUMP || !diagnosis->faults)
            names_add(notes, scratch_printf("%s.", lacks(input, "pods")));
    } else if (selects && !(history->kinds & KIND_BIT(KIND_NODE)) &&
               history->source_kind.kind == KIND_SLICE) {
        names_add(notes, scratch_printf("%s, so each pod's node is taken to exist.",
                                        lacks(input, "Nodes")));
    }
    if (!(history->kinds & KIND_BIT(history->source_kind.kind)))
        names_add(notes, scratch_printf("%s, so what is published is unknown.",
                                        lacks(input, "EndpointSlices")));
    else if (input == INPUT_LIVE && !(history->kinds & KIND_BIT(KIND_SLICE)))
        names_add(notes, "You may not list EndpointSlices, so the Endpoints stand in for them.");
    if (selects)
        note_workloads(notes, history->kinds, input);
}

static bool lacks_probes(const struct history *history)
{
    for (const struct endpoint_history *endpoint = history->endpoints; endpoint;
         endpoint = endpoint->hh.next)
        for (const struct check_result *claim = endpoint->claims; claim; claim = claim->next)
            if (claim->probed)
                return false;
    return history->checked;
}

cJSON *answer_notes(const struct answer *answer, enum input_kind input, size_t hidden)
{
    const struct history *history = answer->history;
    cJSON *notes = answer->diagnosis ? answer->diagnosis->notes : cJSON_CreateArray();

    if (history->service && answer->diagnosis) {
        note_service(notes, history);
        note_input(notes, answer, input);
    } else if (history->runs && !history->stream.listing) {
        names_add(notes, "The Service does not exist at this time.");
    }
    if (lacks_probes(history))
        names_add(
            notes,
            input == INPUT_RECORDING ? "The input has no probe results."
            : input == INPUT_LIVE
                ? "Nothing was probed from here; --allow does that."
                : "The input has no probe results. Ask a recording, or ask live with --allow.");
    for (const struct document *d = history->documents; d; d = d->hh.next)
        if (d->failure && (d->kind != history->source_kind.kind || !d->listings[SIDE_WANTED]))
            names_add(notes,
                      scratch_printf("The last write of %s failed: %s", d->title, d->failure));
    if (hidden && answer->diagnosis && !answer->diagnosis->ready)
        names_add(notes,
                  scratch_printf("The selector misses %zu other pod%s of the namespace; see --all.",
                                 hidden, hidden == 1 ? "" : "s"));
    return notes;
}

cJSON *scan_notes(const struct inventory *inventory)
{
    static const enum kind consulted[] = { KIND_POD, KIND_NODE, KIND_SLICE };
    cJSON *notes = cJSON_CreateArray(), *unseen = cJSON_CreateArray();
    const struct service *first = inventory->cluster.services;

    for (size_t i = 0; i < COUNT_OF(consulted); i++)
        if (!(inventory->kinds & KIND_BIT(consulted[i])))
            names_add(unseen, kinds[consulted[i]].resource);
    if (unseen->child && first && *first->uid) /* manifests never have them */
        names_add(notes, scratch_printf("%s, so faults in those are not seen.",
                                        lacks(inventory->input, names_in_brief(unseen))));
    note_workloads(notes, inventory->kinds, inventory->input);
    return notes;
}
