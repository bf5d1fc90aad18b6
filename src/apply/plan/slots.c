#include "apply/plan/slots.h"

/* A namespace whose requests hang may have up to this many times --concurrency in flight. The extra
 * requests are for its Services that have none in flight and have not hung before. */
enum { SPARE_FACTOR = 4 };

int64_t slots_free_at_ms(const struct workqueue *workqueue, size_t concurrency, int64_t now_ms)
{
    int64_t first_overdue_ms = INT64_MAX;
    const struct write_task *sent;
    size_t prompt = 0;

    if (workqueue->sent[LANE_MAIN] >= MAX_REQUESTS)
        return INT64_MAX;
    DL_FOREACH(workqueue->lists[TASK_SENT], sent) {
        if (sent->lane != LANE_MAIN || sent->has_hung || sent->sent_ms + OVERDUE_MS <= now_ms)
            continue;
        if (prompt++ == 0)
            first_overdue_ms = sent->sent_ms + OVERDUE_MS;
    }
    return prompt < concurrency ? now_ms : first_overdue_ms;
}

bool slots_admit(const struct workqueue *workqueue, size_t concurrency,
                 const struct write_task *task, int64_t now_ms)
{
    size_t of_namespace = 0, of_service = 0, hanging = 0;
    const struct write_task *sent;

    if (task->lane != LANE_MAIN || workqueue->sent[LANE_MAIN] < concurrency)
        return true;
    DL_FOREACH(workqueue->lists[TASK_SENT], sent) {
        if (sent->lane != LANE_MAIN ||
            strcmp(sent->item->id.namespace, task->item->id.namespace) != 0)
            continue;
        of_namespace++;
        hanging += sent->has_hung || sent->sent_ms + HUNG_MS <= now_ms;
        of_service += sent->share == task->share;
    }
    if (workqueue->sent[LANE_MAIN] >= MAX_REQUESTS / 2)
        return of_namespace == 0;
    return of_namespace < concurrency ||
           (of_service == 0 && !task->has_hung && of_namespace - hanging < concurrency &&
            of_namespace < SPARE_FACTOR * concurrency);
}
