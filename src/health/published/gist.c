#include "health/published/gist.h"

#include "base/hash.h"
#include "k8s/labels.h"

/* The probes of one dead server may end now in a timeout and now as unreachable, or now refused and
 * now reset. Such reasons count as one. */
uint64_t gist_of_reason(const char *address, enum reason reason)
{
    const enum evidence evidence = reason_evidence(reason);
    const bool is_vague = evidence == EVIDENCE_SILENT || evidence == EVIDENCE_BROKEN;

    return hash_text(is_vague ? (uint64_t)REASON_COUNT + evidence : reason, address);
}

uint64_t gist_of_problems(const char *problems)
{
    return problems && strcmp(problems, "[]") != 0 ? hash_text(1, problems) : 0;
}

struct gist gist_read(const cJSON *annotations)
{
    const cJSON *reasons = json_parse(span_of(json_text(annotations, ANNOTATION_REASONS)), NULL),
                *item;
    struct gist gist = { .problems =
                             gist_of_problems(json_string(annotations, ANNOTATION_PROBLEMS)) };

    cJSON_ArrayForEach(item, reasons)
        if (item->string && cJSON_IsString(item))
            gist.reasons += gist_of_reason(
                item->string,
                reason_named(scratch_copy(item->valuestring, strcspn(item->valuestring, ":"))));
    return gist;
}
