#include "apply/lease/election.h"

#include "base/clock.h"
#include "base/mem.h"
#include "json/scan.h"

bool election_see(struct election *election, struct span lease, int64_t now_ms)
{
    const struct span spec = span_member(lease, "spec");
    const bool changed =
        !election->lease || !span_equal(spec, span_member(span_of(election->lease), "spec"));
    const cJSON *record = json_tree(spec);
    const int64_t seconds = json_int(record, "leaseDurationSeconds", 0);

    if (changed)
        election->expires_ms = now_ms + (seconds > 0 && seconds <= INT32_MAX ? seconds * 1000 : 0);
    text_replace(&election->holder, json_text(record, "holderIdentity"));
    free(election->lease);
    election->lease = span_dup(lease);
    return changed;
}

void election_see_none(struct election *election)
{
    text_replace(&election->lease, NULL);
}

bool election_names_us(const struct election *election)
{
    return text_equal(election->holder, election->identity);
}

bool election_is_open(const struct election *election, int64_t now_ms)
{
    return !election->holder || !*election->holder || election_names_us(election) ||
           now_ms >= election->expires_ms;
}

/* The server takes exactly six digits of a fraction. */
static cJSON *micro_time(int64_t wall_ms)
{
    const char *text = time_format(wall_ms);

    return cJSON_CreateString(scratch_printf("%.*s000Z", (int)strlen(text) - 1, text));
}

/* Built on what was seen, so that the write carries its version and uid, and keeps its labels. */
static cJSON *draft(const struct election *election, int64_t wall_ms)
{
    cJSON *lease = election->lease ? json_tree(span_of(election->lease)) : NULL, *metadata;

    if (!cJSON_IsObject(lease))
        lease = cJSON_CreateObject();
    json_set(lease, "apiVersion", cJSON_CreateString("coordination.k8s.io/v1"));
    json_set(lease, "kind", cJSON_CreateString("Lease"));
    metadata = json_ensure_object(lease, "metadata");
    json_set(metadata, "name", cJSON_CreateString(election->name));
    json_set(metadata, "namespace", cJSON_CreateString(election->namespace));
    json_set(metadata, "managedFields", NULL);
    json_set(json_ensure_object(lease, "spec"), "renewTime", micro_time(wall_ms));
    return lease;
}

static const char *text_of(const cJSON *lease)
{
    struct buf text = { 0 };

    json_add_tree(&text, lease);
    return buf_to_scratch(&text);
}

const char *election_claim(const struct election *election, int64_t wall_ms)
{
    cJSON *lease = draft(election, wall_ms), *spec = json_get(lease, "spec");
    const int64_t seconds = (election->duration_ms + 999) / 1000;

    if (!election->lease || !election_names_us(election)) {
        const int64_t before = json_int(spec, "leaseTransitions", 0);
        const int64_t transitions = election->lease && before < INT32_MAX ? before + 1 : 0;

        json_set(spec, "acquireTime", micro_time(wall_ms));
        json_set(spec, "leaseTransitions", cJSON_CreateNumber((double)transitions));
    }
    json_set(spec, "holderIdentity", cJSON_CreateString(election->identity));
    json_set(spec, "leaseDurationSeconds", cJSON_CreateNumber((double)seconds));
    return text_of(lease);
}

const char *election_resignation(const struct election *election, int64_t wall_ms)
{
    cJSON *lease = draft(election, wall_ms), *spec = json_get(lease, "spec");

    json_set(spec, "acquireTime", micro_time(wall_ms));
    json_set(spec, "holderIdentity", cJSON_CreateString(""));
    json_set(spec, "leaseDurationSeconds", cJSON_CreateNumber(1));
    return text_of(lease);
}
