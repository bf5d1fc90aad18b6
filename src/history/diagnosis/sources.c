/* Nodes and other Services as a checked Service's targets. The targets job's own rules say what is
 * left out; this only weighs that against what the input can show. */
#include "check/other_services.h"
#include "history/diagnosis/subject.h"

static bool is_unseen_lender(const struct subject *s, const struct target *target)
{
    const char *slash = strchr(target->service, '/');
    const char *namespace = slash ? scratch_copy(target->service, (size_t)(slash - target->service))
                                  : s->item->namespace;

    if (inventory_find(s->inventory, "Service", namespace, slash ? slash + 1 : target->service))
        return false;
    return !*s->service->uid || (slash && !inventory_covers(s->inventory, KIND_SERVICE, namespace));
}

static void need_lender(struct subject *s, const struct target *target)
{
    const int length = (int)strcspn(target->service, "/");

    if (!target->service[length])
        return;
    subject_need(s, scratch_printf("services?namespace=%.*s", length, target->service));
    subject_need(s, scratch_printf("endpointslices?namespace=%.*s", length, target->service));
}

/* Each problem with a lender starts with its item. */
static void drop_problems_of(struct request *request, const struct target *target)
{
    const char *start = scratch_printf("%s ", target_format(target));
    size_t kept = 0;

    for (size_t i = 0; i < request->problem_count; i++)
        if (!span_starts_with(span_of(request->problems[i].message), start))
            request->problems[kept++] = request->problems[i];
    request->problem_count = kept;
}

void diagnose_sources(struct subject *s)
{
    const struct inventory *inventory = s->inventory;
    const struct others others = { inventory->directory, &inventory->cluster, &inventory->view,
                                   s->service, &s->request };
    const struct target *target;

    if (s->request.mode != REQUEST_WANT)
        return;
    subject_need(s, "services?namespace="); /* a circle, or a cluster IP, may be anywhere */
    others_borrow(&others);
    others_note_hazards(&others);
    for (size_t i = 0; (target = request_target(&s->request, i)); i++) {
        if (!target->service)
            continue;
        need_lender(s, target);
        if (!is_unseen_lender(s, target))
            continue;
        drop_problems_of(&s->request, target);
        subject_add_note(s,
                         scratch_printf("The input does not show %s, so what it lends is unknown.",
                                        target_format(target)));
    }
    if (s->request.has_nodes && inventory->nodes)
        nodes_selected(inventory->seen_nodes, s->service, &s->request);
}
