#include "compute/jobs/trigger.h"

#include "base/clock.h"

void trigger_add_pod(struct trigger *trigger, const struct pod *before, const struct pod *after)
{
    if (!after || after->ready_since_ms <= (before ? before->ready_since_ms : 0))
        return;
    if (!trigger->ms || after->ready_since_ms < trigger->ms)
        trigger->ms = after->ready_since_ms;
}

void trigger_add_service(struct trigger *trigger, const struct service *service, bool published)
{
    const uint64_t uid = hash_text(0, service->uid);

    if (trigger->service == uid)
        return;
    *trigger = (struct trigger){ .service = uid, .first = true };
    if (!published)
        time_parse(json_text(json_get(service_json(service), "metadata"), "creationTimestamp"),
                   &trigger->ms);
}

void trigger_add_joiners(struct trigger *trigger, const struct subscription *subscription,
                         struct pod_list selected)
{
    for (size_t i = 0; i < selected.count && !trigger->first; i++)
        if (!subscription->query.links ||
            pod_first_miss(selected.items[i], &subscription->query.selector))
            trigger_add_pod(trigger, NULL, selected.items[i]);
}

const char *trigger_take(struct trigger *trigger)
{
    const int64_t ms = trigger->ms;
    const char *time;

    trigger->ms = 0;
    trigger->first = false;
    if (!ms)
        return NULL;
    time = time_format(ms);
    return ms % 1000 ? time : scratch_printf("%.*sZ", (int)strcspn(time, "."), time);
}
