#include "why/source/files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "stream/dump.h"
#include "why/source/recording.h"
#include "json/scan.h"

enum { DEEPEST_DIRECTORY = 16 };

/* An object waits here until all are read, since the others may tell its namespace. */
struct found_object {
    struct found_object *prev, *next;
    struct origin origin;
    bool is_deleted;
    char text[];
};

struct file_reading {
    struct dump_reader reader;
    struct model_source *source;
    const char *file;
    struct found_object *objects;
};

static bool has_ending(const char *name, const char *const *endings)
{
    for (; *endings; endings++)
        if (fnmatch(scratch_printf("*.%s", *endings), name, 0) == 0)
            return true;
    return false;
}

#define HAS_ENDING(name, ...) has_ending(name, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_directory(const char *path)
{
    struct stat st;

    return stat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

static bool has_entry(const char *directory, const char *pattern)
{
    DIR *dir = opendir(directory);
    const struct dirent *entry = NULL;

    while (dir && (entry = readdir(dir)) && fnmatch(pattern, entry->d_name, 0) != 0)
        continue;
    if (dir)
        closedir(dir);
    return entry != NULL;
}

/* A chart's directory, or a program, may well have the name of its Service. */
bool files_may_be_path(const char *word)
{
    if (strstr(word, "://"))
        return false;
    return strcmp(word, "-") == 0 || *word == '.' || *word == '/' ||
           HAS_ENDING(word, "json", "yaml", "yml", "ndjson", "gz", "txt") ||
           (access(word, F_OK) == 0 && access(word, X_OK) != 0) || has_entry(word, "*.ndjson*") ||
           has_entry(word, "nodes.json") || has_entry(word, "nodes.yaml");
}

static bool add_directory(struct texts *files, const char *path, int depth, struct error *err)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, NULL, alphasort);
    bool ok = !has_entry(path, "Chart.yaml") ||
              error_set(err, "%s is a chart: pass it through helm template", path);

    if (count == -1)
        return error_set(err, "read %s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *file =
            scratch_printf("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", name);

        if (ok && *name != '.' && is_directory(file))
            ok = depth == DEEPEST_DIRECTORY || add_directory(files, file, depth + 1, err);
        else if (*name != '.' && HAS_ENDING(name, "json", "yaml", "yml"))
            texts_add(files, file);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static bool list_files(struct texts *files, const struct texts *paths, struct error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        const size_t before = files->count;

        if (!is_directory(path) || has_entry(path, "*.ndjson*"))
            texts_add(files, path);
        else if (!add_directory(files, path, 0, err))
            return false;
        if (files->count == before)
            return error_set(err,
                             "%s holds no recording and no manifest: no file is named *.ndjson, "
                             "*.yaml or *.json",
                             path);
    }
    return true;
}

/* An object whose kind is not in kinds.def is kept only if it has a pod template, as a Rollout
 *
 * does. */
static const struct field *choose(struct dump_reader *reader, const char *api_version,
                                  const char *name, struct span object)
{
    struct model_source *source = OWNER_OF(reader, struct file_reading, reader)->source;
    struct model *model = &source->model;
    const enum api_kind kind = api_kind_of(api_version, name);
    const struct span template = span_member(span_member(object, "spec"), "template");
    const struct span metadata = span_member(object, "metadata");

    model->has_kind[kind] |= kind != API_OTHER;
    model->custom_resources += strchr(api_version, '.') && !strstr(api_version, ".k8s.io/");
    if (kind == API_OTHER && !span_member(span_member(template, "metadata"), "labels").p)
        return NULL;
    /* Helm's hooks may leave the name to the server. No Service counts on such an object. */
    return !span_member(metadata, "name").p && span_member(metadata, "generateName").p
               ? NULL
               : source_fields(source, kind);
}

static bool take(struct dump_reader *reader, const struct record *record, struct error *err)
{
    struct file_reading *r = OWNER_OF(reader, struct file_reading, reader);
    struct found_object *found;

    (void)err;
    if (!record_is_seen(record)) {
        model_update(&r->source->model, record);
        return true;
    }
    found = xcalloc(1, sizeof *found + record->object.len + 1);
    memcpy(found->text, record->object.p, record->object.len);
    found->origin = (struct origin){ r->file, reader->line };
    found->is_deleted = record->type == RECORD_DELETED;
    DL_APPEND(r->objects, found);
    return true;
}

static const char *written_namespace(const struct found_object *found)
{
    const char *namespace =
        json_decode(span_member(span_member(span_of(found->text), "metadata"), "namespace"));

    return namespace && *namespace ? namespace : NULL;
}

/* The namespace for manifests that name none. It is the question's namespace, or else the one that
 * all the other manifests name, or else "default". */
static const char *assumed_namespace(const struct file_reading *r)
{
    const struct question *question = r->source->question;
    const char *only = NULL;

    if (question->namespace && !question->namespace_is_assumed)
        return question->namespace;
    for (const struct found_object *found = r->objects; found; found = found->next) {
        const char *namespace = written_namespace(found);

        if (namespace && only && strcmp(only, namespace) != 0)
            return "default";
        only = namespace ? namespace : only;
    }
    return only ? only : "default";
}

/* A dump does not say when it was taken, but that was no earlier than anything that it reports. */
static int64_t latest_time_in(const char *text)
{
    static const char *const members[] = { "creationTimestamp", "lastTransitionTime",
                                           "lastHeartbeatTime", "lastUpdateTime",
                                           "startedAt",         "finishedAt",
                                           "lastTimestamp",     "lastObservedTime",
                                           "eventTime" };
    int64_t latest_ms = 0, ms;

    for (const char *p = text; (p = strstr(p, "\":\"2")); p++) {
        for (size_t i = 0; i < COUNT_OF(members); i++) {
            const size_t len = strlen(members[i]);

            if ((size_t)(p - text) > len && strncmp(p - len, members[i], len) == 0 &&
                time_parse(scratch_copy(p + 3, strcspn(p + 3, "\"")), &ms) && ms > latest_ms)
                latest_ms = ms;
        }
    }
    return latest_ms;
}

static void put_objects(struct file_reading *r)
{
    struct model *model = &r->source->model;
    const char *namespace = assumed_namespace(r);
    const struct scratch_mark mark = scratch_mark();
    struct found_object *found, *next;

    text_replace(&r->source->assumed_namespace, r->objects ? namespace : NULL);
    DL_FOREACH_SAFE(r->objects, found, next) {
        const int64_t ms = latest_time_in(found->text);
        struct identity id;
        enum api_kind kind;

        if (model_identify(span_of(found->text), &id, &kind)) {
            model->has_clock |=
                ms && (kind == API_EVENT ||
                       (kind == API_NODE && strstr(found->text, "\"lastHeartbeatTime\":\"")));
            id.namespace = *id.namespace && !written_namespace(found) ? namespace : id.namespace;
            if (found->is_deleted)
                model_delete(model, &id);
            else
                model_put(model, &id, span_of(found->text), found->origin);
        }
        model->now_ms = ms > model->now_ms ? ms : model->now_ms;
        free(found);
        scratch_release(mark);
    }
}

/* For one of several files that is not a dump: an empty file is skipped, and a recording is
 * refused. */
static enum exit_status skip_if_empty(const struct recording *recording, const char *file,
                                      struct error *err)
{
    if (recording->drained)
        return EXIT_DONE;
    error_format(err, "%s is a recording, which cannot be read together with other files", file);
    return EXIT_CONFIG;
}

static enum exit_status read_file(struct file_reading *r, const char *path, struct error *err)
{
    struct model_source *source = r->source;
    struct recording recording;
    struct span dump;
    enum exit_status status = EXIT_CONFIG;

    r->file = strcmp(path, "-") == 0 ? "stdin" : path;
    if (!recording_open(&recording, path, err) || !recording_read_dump(&recording, &dump, err))
        status = EXIT_CONFIG;
    else if (!dump.p && source->paths.count == 1)
        status = recording_fill(source, &recording, err);
    else if (!dump.p)
        status = skip_if_empty(&recording, r->file, err);
    else if (source->question->at_text || source->question->timeline ||
             source->question->since_text)
        error_format(err,
                     "%s: a dump has no history: --at, --since and --timeline need a recording",
                     r->file);
    else if (dump_read(&r->reader, dump, err) || error_wrap(err, "%s", r->file))
        status = EXIT_DONE;
    recording_close(&recording);
    return status;
}

enum exit_status files_read(struct model_source *source, const struct texts *paths,
                            struct error *err)
{
    struct file_reading r = { { take, choose }, source };
    enum exit_status status = list_files(&source->paths, paths, err) ? EXIT_DONE : EXIT_CONFIG;

    source->model.input = INPUT_FILES;
    for (size_t i = 0; i < source->paths.count && status == EXIT_DONE; i++)
        status = read_file(&r, source->paths.items[i], err);
    put_objects(&r);
    if (source->model.input == INPUT_FILES)
        history_relist(&source->history, &source->model);
    return status;
}
