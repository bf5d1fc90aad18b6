/* Makes a cluster go through the watch events on stdin, in order. It waits out a server that is
 * away, so it can keep up the churn through a fault. */
#include <unistd.h>

#include "base/mem.h"
#include "client/client.h"
#include "stage/loop.h"
#include "stream/record.h"

enum { MOST_TRIES = 300, RETRY_US = 200000, NO_EXCUSE = -1 };

static int64_t pause_ms;

static const struct opt options[] = {
    { "pause", "DURATION", "after each event", "0", .duration_ms = &pause_ms, .max = 60000 }, { 0 }
};

static long status;
static char *explanation;

static void done(struct client_call *call, const struct client_reply *reply)
{
    (void)call;
    status = reply->status;
    text_replace(&explanation, client_ok(reply) ? NULL : client_explain(reply));
}

/* False if the server answered with the excusable status. Dies on any other refusal. */
static bool request(const char *method, const char *path, const char *body, long excusable)
{
    static struct client_call call = { .done = done };

    for (int tries = 0; tries < MOST_TRIES; tries++) {
        status = -1;
        client_send(&call,
                    &(struct client_request){ method, path, span_of(body), .timeout_ms = 20000 });
        while (status == -1)
            event_base_loop(loop_base(), EVLOOP_ONCE);
        if (!explanation || status == excusable)
            return !explanation;
        if (status == 400 || status == 404 || status == 422)
            break;
        usleep(RETRY_US);
    }
    diag_die(EXIT_TEMPORARY, "%s %s: %s", method, path, explanation);
}

/* Without what the server assigns. */
static const char *manifest_of(cJSON *object)
{
    cJSON *metadata = json_get(object, "metadata"), *spec = json_get(object, "spec");
    struct buf b = { 0 };

    json_set(metadata, "uid", NULL);
    json_set(metadata, "creationTimestamp", NULL);
    json_set(metadata, "deletionTimestamp", NULL);
    if (!text_equal(json_string(spec, "clusterIP"), "None"))
        json_set(spec, "clusterIP", NULL);
    json_add_tree(&b, object);
    return buf_to_scratch(&b);
}

static void play(const struct record *record, const struct identity *id)
{
    cJSON *object = json_tree(record->object);
    const bool terminating = json_at(object, "metadata.deletionTimestamp") != NULL;
    const bool by_status = id->kind == KIND_POD || id->kind == KIND_NODE; /* it takes labels too */
    const char *body = manifest_of(object), *collection, *path;
    struct buf b = { 0 };

    path_add_collection(&b, id->api_version, kinds[id->kind].resource, id->namespace);
    collection = buf_to_scratch(&b);
    path = scratch_printf("%s/%s", collection, id->name);
    if (record->type == RECORD_DELETED) {
        request("DELETE", path, "{\"gracePeriodSeconds\":0}", 404);
        return;
    }
    if (record->type == RECORD_ADDED && request("POST", collection, body, 409) && !by_status)
        return;
    request("PUT", by_status ? scratch_printf("%s/status", path) : path, body, NO_EXCUSE);
    if (terminating && strcmp(json_text(json_get(object, "status"), "phase"), "Running") == 0)
        request("DELETE", path, "{\"gracePeriodSeconds\":3600}", NO_EXCUSE);
}

int main(int argc, char **argv)
{
    static struct linebuf input;
    struct span line;

    opts_parse(
        &(struct program){ "play-events", "[OPTION]...", "Acts out the watch events on stdin.",
                           "random-cluster --changes 300 | play-events",
                           .groups = (const struct opt_group[]){ { "Options", options },
                                                                 { "The cluster", client_options },
                                                                 { 0 } } },
        argc, argv);
    client_init();
    while (linebuf_read(&input, STDIN_FILENO) > 0) {
        while (linebuf_next(&input, &line)) {
            const struct scratch_mark mark = scratch_mark();
            struct record record;
            struct identity id;
            struct error err;

            if (!record_parse(line, &record, &err) || !object_identify(record.object, &id, &err))
                diag_die(EXIT_CONFIG, "line %zu: %s", input.number, err.text);
            play(&record, &id);
            usleep((useconds_t)pause_ms * 1000);
            scratch_release(mark);
        }
    }
    return EXIT_DONE;
}
