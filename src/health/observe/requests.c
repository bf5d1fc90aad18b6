#include "health/observe/requests.h"

#include "prober_api/messages.h"

static uint64_t hash_of(int64_t id)
{
    return hash_number(0, (uint64_t)id);
}

void request_open(struct prober_request *request, const struct requester *by, bool is_lookup)
{
    request_close(request);
    *request =
        (struct prober_request){ .id = ++by->requests->last_id, .by = by, .is_lookup = is_lookup };
    hashset_add(&by->requests->by_id, hash_of(request->id), request);
    work_add(&by->requests->unsent, &request->unsent);
}

void request_close(struct prober_request *request)
{
    struct prober_requests *requests = request->id ? request->by->requests : NULL;

    if (!requests)
        return;
    if (request->due_ms)
        stop_request_put(&requests->stops, request->id);
    work_remove(&requests->unsent, &request->unsent);
    hashset_remove(&requests->by_id, hash_of(request->id), request);
    *request = (struct prober_request){ 0 };
}

void request_hurry(struct prober_request *request, int64_t interval_ms)
{
    if (!interval_ms || !request->due_ms || request->is_hurried)
        return;
    request->is_hurried = true;
    hurry_request_put(&request->by->requests->stops, request->id, interval_ms);
}

struct prober_request *requests_find(const struct prober_requests *requests, int64_t id)
{
    struct prober_request *request;

    for (size_t at = 0; (request = hashset_find(&requests->by_id, hash_of(id), &at));)
        if (request->id == id)
            break;
    return request;
}

void requests_resend(struct prober_requests *requests)
{
    struct prober_request *request;

    buf_free(&requests->stops);
    for (size_t at = 0; (request = hashset_next(&requests->by_id, &at));) {
        request->due_ms = 0;
        work_add(&requests->unsent, &request->unsent);
    }
}
