#include "apply/plan/event_queue.h"

#include "base/hash.h"

enum {
    MAX_QUEUED = 2000,        /* in one namespace */
    MAX_QUEUED_REPEATS = 500, /* beyond this, only a reason that is new to its object gets in */
    MAX_SILENCES = 2,
};

struct queued_event {
    struct fair_item turn;
    struct fair_share *share;
    char *body;
};

static const char *namespace_of(const struct identity *subject)
{
    return *subject->namespace ? subject->namespace : "default";
}

static struct event_lane *find_lane(const struct event_queue *queue, const char *namespace)
{
    struct event_lane *lane;

    HASH_FIND_STR(queue->lanes, namespace, lane);
    return lane;
}

static size_t queued_beside(const struct event_queue *queue, const struct identity *subject)
{
    const struct event_lane *lane = find_lane(queue, namespace_of(subject));

    return lane ? lane->count : 0;
}

bool event_queue_has_room(const struct event_queue *queue, const struct identity *subject)
{
    return queued_beside(queue, subject) < MAX_QUEUED;
}

bool event_queue_admit(struct event_queue *queue, const struct identity *subject,
                       const char *reason, int64_t now_ms)
{
    const size_t queued = queued_beside(queue, subject);
    const char *key = object_key(subject);

    if (queued >= MAX_QUEUED)
        return false;
    if (quota_take(&queue->reasons, scratch_printf("%s %s", key, reason), now_ms)) {
        quota_take(&queue->objects, key, now_ms);
        return true;
    }
    return queued < MAX_QUEUED_REPEATS && quota_take(&queue->objects, key, now_ms);
}

void event_queue_add(struct event_queue *queue, const struct identity *subject, char *body)
{
    const char *namespace = namespace_of(subject);
    struct event_lane *lane = find_lane(queue, namespace);
    struct queued_event *event = xcalloc(1, sizeof *event);

    if (!lane) {
        lane = xcalloc(1, sizeof *lane + strlen(namespace) + 1);
        stpcpy(lane->namespace, namespace);
        TABLE_ADD(queue->lanes, lane->namespace, lane);
        DL_APPEND(queue->waiting, lane);
    }
    event->body = body;
    event->share = fair_join(&lane->objects, namespace, subject->name);
    fair_add(event->share, &event->turn);
    lane->count++;
}

static char *take_body(struct event_lane *lane)
{
    struct queued_event *event = OWNER_OF(fair_next(&lane->objects), struct queued_event, turn);
    char *body = event->body;

    fair_leave(event->share);
    free(event);
    lane->count--;
    return body;
}

char *event_queue_next(struct event_queue *queue, struct event_lane **chosen)
{
    struct event_lane *lane = queue->waiting;

    if (!lane)
        return NULL;
    DL_DELETE(queue->waiting, lane);
    lane->is_sending = true;
    *chosen = lane;
    return take_body(lane);
}

static void empty_lane(struct event_lane *lane)
{
    while (lane->count > 0)
        free(take_body(lane));
}

static void free_lane(struct event_queue *queue, struct event_lane *lane)
{
    HASH_DEL(queue->lanes, lane);
    free(lane);
}

size_t event_queue_sent(struct event_queue *queue, struct event_lane *lane, bool got_reply)
{
    size_t lost = 0;

    lane->is_sending = false;
    lane->silences = got_reply ? 0 : lane->silences + 1;
    if (lane->silences >= MAX_SILENCES) {
        lost = lane->count;
        empty_lane(lane);
    }
    if (lane->count > 0)
        DL_APPEND(queue->waiting, lane);
    else
        free_lane(queue, lane);
    return lost;
}

void event_queue_clear(struct event_queue *queue)
{
    struct event_lane *lane;

    for (lane = queue->lanes; lane; lane = lane->hh.next)
        empty_lane(lane);
    while (queue->lanes && (lane = queue->waiting)) {
        DL_DELETE(queue->waiting, lane);
        free_lane(queue, lane);
    }
}
