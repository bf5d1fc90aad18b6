/* Stands in for everything around ep-compute, at its least kind: each kind's events arrive in order
 * but kinds overtake each other, writes and their echoes come late, someone edits our objects, and
 * ep-compute is restarted. It plays the watch events on stdin, lets all settle, and prints the
 * cluster's objects. It fails if the writes never stop, or if one more restart causes any. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/opts.h"
#include "k8s/labels.h"
#include "stream/record.h"

enum { MOST_WRITES_TO_SETTLE = 3000 };

struct object {
    UT_hash_handle hh;
    char *key;
    enum kind kind;
    char *live, *uid;      /* NULL if it does not exist */
    enum record_type want; /* RECORD_APPLY, RECORD_REMOVE, or anything else for none */
    char *wanted, *wanted_uid;
    uint64_t live_hash, wanted_hash;
};

struct event {
    struct event *prev, *next;
    char *line;
};

static int64_t seed;
static const struct opt options[] = {
    { "seed", "N", "picks the order", "1", .number = &seed, .max = INT32_MAX }, { 0 }
};

static struct object *objects;
static struct event *queues[KIND_COUNT];
static FILE *to_compute, *from_compute;
static char **command;

static unsigned roll(unsigned sides)
{
    static uint64_t rolls;

    return (unsigned)(hash_number(hash_number(1, (uint64_t)seed), ++rolls) % sides);
}

static char *text_of(const cJSON *json)
{
    struct buf b = { 0 };

    json_add_tree(&b, json);
    return buf_to_scratch(&b);
}

/* Leaves out what never causes a write, such as the order of the labels. */
static uint64_t content_hash(const char *text)
{
    cJSON *json = json_tree(span_of(text)), *metadata = json_get(json, "metadata");
    const cJSON *label;
    uint64_t labels = 0;

    cJSON_ArrayForEach(label, json_get(metadata, "labels"))
        labels += hash_text(hash_text(0, label->string), label->valuestring);
    json_set(metadata, "labels", NULL);
    json_set(metadata, "uid", NULL);
    json_set(json_get(metadata, "annotations"), ANNOTATION_TRIGGER_TIME, NULL);
    if (json_is_empty(json_get(metadata, "annotations")))
        json_set(metadata, "annotations", NULL);
    return hash_text(labels, text_of(json));
}

static struct object *object_for(struct span text, struct identity *id)
{
    struct object *object;
    struct error err;

    if (!object_identify(text, id, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    HASH_FIND_STR(objects, object_key(id), object);
    if (!object) {
        object = xcalloc(1, sizeof *object);
        object->key = xstrdup(object_key(id));
        object->kind = id->kind;
        TABLE_ADD(objects, object->key, object);
    }
    return object;
}

static void announce(const struct object *object, const char *type)
{
    struct event *event = xmalloc(sizeof *event);

    event->line = xstrdup(scratch_printf("{\"type\":\"%s\",\"object\":%s}", type, object->live));
    DL_APPEND(queues[object->kind], event);
}

static void store(cJSON *json)
{
    static unsigned made;
    struct identity id;
    struct object *object = object_for(span_of(text_of(json)), &id);
    const bool is_new = !object->live;

    if (is_new)
        object->uid = xstrdup(scratch_printf("uid-%u", ++made));
    json_set(json_get(json, "metadata"), "uid", cJSON_CreateString(object->uid));
    text_replace(&object->live, text_of(json));
    object->live_hash = content_hash(object->live);
    announce(object, is_new ? "ADDED" : "MODIFIED");
}

static void erase(struct object *object)
{
    if (object->live)
        announce(object, "DELETED");
    text_replace(&object->live, NULL);
    text_replace(&object->uid, NULL);
}

static void take_want(const struct record *record)
{
    struct identity id;
    struct object *object = object_for(record->object, &id);

    object->want = record->type;
    text_replace(&object->wanted, scratch_copy(record->object.p, record->object.len));
    text_replace(&object->wanted_uid, id.uid);
    object->wanted_hash = content_hash(object->wanted);
}

/* A record of an unknown type comes back after whatever the line caused. */
static void tell(const char *line)
{
    static char *answer;
    static size_t room;
    struct record record;
    struct error err;

    fprintf(to_compute, "%s\n{\"type\":\"PING\"}\n", line);
    fflush(to_compute);
    do {
        const ssize_t len = getline(&answer, &room, from_compute);

        if (len <= 0 || !record_parse((struct span){ answer, (size_t)len - 1 }, &record, &err))
            diag_die(EXIT_TEMPORARY, "%s failed on %s", command[0], line);
        if (record.type >= RECORD_APPLY && record.type <= RECORD_RELEASE)
            take_want(&record);
    } while (strcmp(answer, "{\"type\":\"PING\"}\n") != 0);
}

static bool deliver(enum kind kind, bool lose)
{
    struct event *event = queues[kind];

    if (!event)
        return false;
    DL_DELETE(queues[kind], event);
    if (!lose)
        tell(event->line);
    free(event->line);
    free(event);
    return true;
}

static bool deliver_any(void)
{
    const unsigned first = roll(KIND_COUNT);

    for (unsigned i = 0; i < KIND_COUNT; i++)
        if (deliver((first + i) % KIND_COUNT, false))
            return true;
    return false;
}

static void stop(void)
{
    int status;

    fputs("{\"type\":\"END\",\"status\":0}\n", to_compute);
    fclose(to_compute);
    if (wait(&status) == -1 || status != 0)
        diag_die(EXIT_TEMPORARY, "%s did not end well", command[0]);
    fclose(from_compute);
}

static void start(void)
{
    int in[2], out[2];

    if (pipe(in) == -1 || pipe(out) == -1)
        diag_die(EXIT_TEMPORARY, "cannot make a pipe");
    if (fork() == 0) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        close(in[1]);
        close(out[0]);
        execvp(command[0], command);
        _exit(EXIT_CONFIG);
    }
    close(in[0]);
    close(out[1]);
    to_compute = fdopen(in[1], "w");
    from_compute = fdopen(out[0], "r");
    tell("{\"type\":\"START\",\"version\":1}");
    for (enum kind kind = KIND_OTHER; kind < KIND_COUNT; kind++)
        while (deliver(kind, true))
            continue;
    for (struct object *object = objects; object; object = object->hh.next) {
        object->want = RECORD_UNKNOWN;
        if (object->live)
            announce(object, "ADDED");
    }
    while (deliver_any())
        continue;
    tell("{\"type\":\"SYNCED\"}");
}

static void relist(enum kind kind)
{
    tell("{\"type\":\"RELIST\"}");
    while (deliver(kind, false))
        continue;
    tell("{\"type\":\"SYNCED\"}");
}

static bool needs_write(const struct object *object)
{
    if (object->want == RECORD_REMOVE)
        return object->live &&
               (!*object->wanted_uid || text_equal(object->wanted_uid, object->uid));
    return object->want == RECORD_APPLY &&
           (!object->live || object->live_hash != object->wanted_hash);
}

static bool is_live_slice(const struct object *object)
{
    return object->live && object->kind == KIND_SLICE;
}

static bool is_written_by_us(const struct object *object)
{
    return object->live && object->want == RECORD_APPLY;
}

static struct object *pick(bool (*suits)(const struct object *))
{
    struct object *picked = NULL;
    unsigned seen = 0;

    for (struct object *object = objects; object; object = object->hh.next)
        if (suits(object) && roll(++seen) == 0)
            picked = object;
    return picked;
}

static bool write_any(void)
{
    struct object *object = pick(needs_write);

    if (object && object->want == RECORD_APPLY)
        store(json_tree(span_of(object->wanted)));
    else if (object)
        erase(object);
    return object != NULL;
}

/* Deletes an object, copies a slice, drops an endpoint or a subset, or puts the first one last. */
static void meddle(unsigned how)
{
    struct object *object = pick(how == 0 ? is_live_slice : is_written_by_us);
    cJSON *json = object ? json_tree(span_of(object->live)) : NULL;
    cJSON *list = json_array(json, json_get(json, "subsets") ? "subsets" : "endpoints");
    cJSON *first = how > 1 ? cJSON_DetachItemFromArray(list, 0) : NULL;

    if (how == 0)
        json_set(json_get(json, "metadata"), "name",
                 cJSON_CreateString(scratch_printf("copy-%u", roll(INT32_MAX))));
    if (how > 2 && first)
        cJSON_AddItemToArray(list, first);
    if (object && how == 1)
        erase(object);
    else if (object)
        store(json);
}

/* Whether anything was left to do. The lag is out of 100. */
static bool step(unsigned echo_lag, size_t *writes)
{
    const struct scratch_mark mark = scratch_mark();
    const bool delivered = roll(100) >= echo_lag && deliver_any();
    const bool wrote = !delivered && write_any();
    const bool busy = delivered || wrote || deliver_any();

    *writes += wrote;
    scratch_release(mark);
    return busy;
}

static void play(const char *line, unsigned echo_lag)
{
    const unsigned mishap = roll(200);
    struct record record;
    struct identity id;
    struct error err;
    size_t writes = 0;

    if (!record_parse(span_of(line), &record, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    if (record.type == RECORD_DELETED)
        erase(object_for(record.object, &id));
    else
        store(json_tree(record.object));
    if (mishap == 0) {
        stop();
        start();
    } else if (mishap < 6) {
        relist(1 + roll(KIND_SLICE));
    } else if (mishap < 30) {
        meddle(roll(5));
    }
    for (unsigned steps = roll(10) ? roll(8) : roll(60); steps > 0 && step(echo_lag, &writes);)
        steps--;
}

static void settle(unsigned echo_lag)
{
    const struct object *object;
    size_t writes = 0;

    while (step(echo_lag, &writes))
        if (writes > MOST_WRITES_TO_SETTLE && (object = pick(needs_write)))
            diag_die(EXIT_DIFFERS, "the writes never stop: %s", object->key);
    stop();
    start();
    if ((object = pick(needs_write)))
        diag_die(EXIT_DIFFERS, "a restart writes %s, which is %s", object->key, object->live);
    stop();
}

int main(int argc, char **argv)
{
    const struct operands operands = opts_parse(
        &(struct program){ "simulate-cluster", "[OPTION]... -- COMMAND...",
                           "Runs ep-compute against a simulated cluster.",
                           "random-cluster --changes 300 | simulate-cluster -- ep-compute slices",
                           .groups = (const struct opt_group[]){ { "Options", options }, { 0 } } },
        argc, argv);
    const unsigned echo_lag = 10 + roll(85);
    char *line = NULL;
    size_t room = 0;

    if (operands.count == 0)
        diag_die(EXIT_CONFIG, "no command is given");
    command = memcpy(xcalloc(operands.count + 1, sizeof *command), operands.items,
                     operands.count * sizeof *command);
    start();
    while (getline(&line, &room, stdin) > 0) {
        const struct scratch_mark mark = scratch_mark();

        play(line, echo_lag);
        scratch_release(mark);
    }
    free(line);
    settle(echo_lag);
    for (const struct object *object = objects; object; object = object->hh.next)
        if (object->live)
            puts(object->live);
    return EXIT_DONE;
}
