/* Plays the part of users and kubelets in tests: creates, patches or deletes the manifests on
 * stdin, one a line, and writes their status too. */
#include <unistd.h>

#include "base/mem.h"
#include "client/client.h"
#include "stage/loop.h"
#include "json/scan.h"

enum step { STEP_CREATE, STEP_PATCH, STEP_STATUS, STEP_DELETE };

struct worker {
    struct client_call call;
    enum step step;
    char *collection, *path, *body, *status;
};

static bool deleting;
static int64_t grace, concurrency;
static struct linebuf input;
static int64_t working;

static const struct opt options[] = {
    { "delete", NULL, "delete the objects", .flag = &deleting },
    { "grace", "SECONDS", "for a deletion", "0", .number = &grace, .max = 86400 },
    { "parallel", "N", "objects at once", "1", .number = &concurrency, .min = 1, .max = 64 },
    { 0 }
};

static void send_step(struct worker *worker, enum step step)
{
    struct client_request request = { "PATCH",
                                      worker->path,
                                      span_of(worker->body),
                                      "application/merge-patch+json",
                                      .metadata_only = step != STEP_DELETE,
                                      .timeout_ms = 60000 };

    worker->step = step;
    if (step == STEP_CREATE) {
        request.method = "POST";
        request.path = worker->collection;
        request.content_type = NULL;
    } else if (step == STEP_STATUS) {
        request.path = scratch_printf("%s/status", worker->path);
        request.body = span_of(worker->status);
    } else if (step == STEP_DELETE) {
        request.method = "DELETE";
        request.body = span_of(scratch_printf("{\"gracePeriodSeconds\":%d}", (int)grace));
        request.content_type = NULL;
    }
    client_send(&worker->call, &request);
}

static const char *resource_of(const struct identity *id)
{
    const char last = id->kind_name[strlen(id->kind_name) - 1];
    char *guess = scratch_printf(last == 's' ? "%ses" : "%ss", id->kind_name);

    for (char *p = guess; *p; p++)
        *p |= 0x20;
    return id->kind == KIND_OTHER ? guess : kinds[id->kind].resource;
}

static void prepare(struct worker *worker, struct span line)
{
    struct error err;
    struct identity id;
    struct buf b = { 0 };
    cJSON *object = json_parse(line, &err);

    if (!object || !object_identify(line, &id, &err))
        diag_die(EXIT_CONFIG, "line %zu: %s", input.number, err.text);
    path_add_collection(&b, id.api_version, resource_of(&id), id.namespace);
    text_replace(&worker->collection, buf_to_scratch(&b));
    text_replace(&worker->path, scratch_printf("%s/%s", worker->collection, id.name));
    json_add_tree(&b, json_get(object, "status") ? json_get(object, "status") : cJSON_CreateNull());
    text_replace(&worker->status, strcmp(b.p, "null") ? scratch_printf("{\"status\":%s}", b.p) : 0);
    buf_free(&b);
    json_set(json_get(object, "metadata"), "uid", NULL);
    json_set(object, "status", NULL);
    json_add_tree(&b, object);
    text_replace(&worker->body, buf_to_scratch(&b));
}

static void take_next(struct worker *worker)
{
    struct span line;

    while (!linebuf_next(&input, &line)) {
        if (linebuf_read(&input, STDIN_FILENO) > 0)
            continue;
        if (--working == 0)
            exit(EXIT_DONE);
        return;
    }
    prepare(worker, line);
    send_step(worker, deleting ? STEP_DELETE : STEP_CREATE);
}

static void done(struct client_call *call, const struct client_reply *reply)
{
    struct worker *worker = OWNER_OF(call, struct worker, call);

    /* A patch is often too partial to be valid alone, and then the 422 comes before the 409. */
    if (worker->step == STEP_CREATE && (reply->status == 409 || reply->status == 422)) {
        text_replace(&worker->collection, client_explain(reply));
        send_step(worker, STEP_PATCH);
    } else if (worker->step == STEP_PATCH && reply->status == 404) {
        diag_die(EXIT_CONFIG, "%s: %s", worker->path, worker->collection);
    } else if (!client_ok(reply)) {
        diag_die(EXIT_TEMPORARY, "%s: %s", worker->path, client_explain(reply));
    } else if (worker->step < STEP_STATUS && worker->status) {
        send_step(worker, STEP_STATUS);
    } else {
        take_next(worker);
    }
}

int main(int argc, char **argv)
{
    static struct worker workers[64];

    opts_parse(
        &(struct program){ "put-objects", "[OPTION]...", "Writes the manifests on stdin.",
                           "put-objects <pods.ndjson",
                           .groups = (const struct opt_group[]){ { "Options", options },
                                                                 { "The cluster", client_options },
                                                                 { 0 } } },
        argc, argv);
    client_init();
    working = concurrency;
    for (int64_t i = 0; i < concurrency; i++) {
        workers[i].call.done = done;
        take_next(&workers[i]);
    }
    event_base_dispatch(loop_base());
    return EXIT_TEMPORARY;
}
