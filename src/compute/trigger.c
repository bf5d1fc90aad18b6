#include "trigger.h"

#include "clock.h"

void trigger_note_pod(struct trigger *trigger, const struct pod *before, const struct pod *after)
{
    if (!after || after->ready_since_ms <= (before ? before->ready_since_ms : 0))
        return;
    if (!trigger->ms || after->ready_since_ms < trigger->ms)
        trigger->ms = after->ready_since_ms;
}

void trigger_note_creation(struct trigger *trigger, const struct service *service)
{
    const cJSON *metadata = json_get(service_json(service), "metadata");

    trigger->ms = 0;
    time_parse(json_text(metadata, "creationTimestamp"), &trigger->ms);
}

const char *trigger_take(struct trigger *trigger)
{
    const int64_t ms = trigger->ms;
    const char *time;

    trigger->ms = 0;
    if (!ms)
        return NULL;
    time = time_format(ms);
    return ms % 1000 ? time : scratch_printf("%.*sZ", (int)strcspn(time, "."), time);
}
