/* What an answer says of the Service as a whole. */
#include "history/why/answer.h"

static void add(cJSON *notes, const char *sentence)
{
    cJSON_AddItemToArray(notes, cJSON_CreateString(sentence));
}

static void note_service(cJSON *notes, const struct history *history)
{
    const struct service *service = history->service;
    struct request request = request_read(service, history->preset);

    for (size_t i = 0; i < request.problem_count; i++)
        add(notes, request.problems[i].message);
    request_free(&request);
    if (service->external_name)
        add(notes, "The Service is of type ExternalName, so it has no endpoints.");
    else if (!service->selector.count && !history->checked)
        add(notes, "The Service has no selector and has not opted in to checks.");
    if (service->terminating)
        add(notes, "The Service is being deleted.");
}

static void note_input(cJSON *notes, const struct history *history)
{
    const bool selects = service_selects_pods(history->service);

    if ((selects || history->checked_pods.count) && !(history->kinds & KIND_BIT(KIND_POD)))
        add(notes, "The input has no pods.");
    else if (selects && !(history->kinds & KIND_BIT(KIND_NODE)) &&
             history->source_kind.kind == KIND_SLICE)
        add(notes, "The input has no Nodes, so each pod's node is taken to exist.");
    if (!(history->kinds & KIND_BIT(history->source_kind.kind)))
        add(notes, "The input has no EndpointSlices, so what is published is unknown.");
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

cJSON *answer_notes(const struct history *history, size_t hidden)
{
    cJSON *notes = cJSON_CreateArray();

    if (history->service) {
        note_service(notes, history);
        note_input(notes, history);
    } else if (history->runs && !history->stream.listing) {
        add(notes, "The Service does not exist at this time.");
    }
    if (lacks_probes(history))
        add(notes, "The input has no probe results. Ask a recording, or ask live with --allow.");
    for (const struct document *d = history->documents; d; d = d->hh.next)
        if (d->failure && (d->kind != history->source_kind.kind || !d->listings[SIDE_WANTED]))
            add(notes, scratch_printf("The last write of %s failed: %s", d->title, d->failure));
    if (hidden)
        add(notes,
            scratch_printf("The selector misses %zu other pod%s of the namespace; see --all.",
                           hidden, hidden == 1 ? "" : "s"));
    return notes;
}
