#include "stream/dump.h"

#include "base/limits.h"
#include "base/mem.h"
#include "stream/state.h"
#include "json/document.h"
#include "json/filter.h"

struct dump_walk {
    struct dump_reader *reader;
    struct documents text;
    struct buf object, line;
    const char *at;             /* what is being read, for an error */
    const char *counted;        /* reader->line is the line of this position */
    unsigned unpaged;           /* kinds whose last list promised another page */
    struct stream_state stream; /* if the text is a reformatted stream */
    struct error *err;
};

/* The items of a PodList, say, do not name their own kind. */
struct item_type {
    const char *api_version, *kind;
};

bool dump_is_stream(struct span first_line)
{
    static const char opening[] = "{\"type\":\"START\",";
    struct scan s = scan_on(span_without_bom(first_line));
    struct record record;
    struct error err;

    if (!scan_peek(&s))
        return false;
    first_line = (struct span){ s.p, (size_t)(s.end - s.p) };
    if (record_parse(first_line, &record, &err))
        return record.type == RECORD_START || record.type == RECORD_END;
    /* A START record that is cut short still means a stream. Its stage died, and that must not be
     * reported as a malformed dump. */
    return first_line.len > 1 &&
           strncmp(s.p, opening,
                   first_line.len < sizeof opening ? first_line.len : sizeof opening - 1) == 0;
}

static bool check_texts(struct span map, const char *what, struct error *err)
{
    struct scan s = scan_on(map);
    struct span key;

    if (map.p && !scan_enter(&s, '{'))
        return error_set(err, "the %ss are not a mapping", what);
    while (map.p && scan_member(&s, &key)) {
        const struct span value = scan_value(&s);

        if (!span_unquote(value).p && !span_is(value, "null"))
            return error_set(err, "the value of the %s %.*s is not text: put it in quotes", what,
                             (int)key.len, key.p);
    }
    return true;
}

static bool check_service(struct span spec, struct error *err)
{
    const cJSON *ports = json_tree(span_member(spec, "ports")), *port;

    cJSON_ArrayForEach(port, ports) {
        const char *target = json_filled(port, "targetPort");

        if (!json_get(port, "port"))
            return error_set(err, "a port has no number in \"port\"");
        if (!cJSON_IsNumber(json_get(port, "port")))
            return error_set(err, "a port has no number that can be read: write it with no quotes");
        if (target && !target[strspn(target, "0123456789")])
            return error_set(err, "a targetPort is a number in quotes: take them away");
    }
    return check_texts(span_member(spec, "selector"), "selector label", err);
}

/* Refuses, as a server would, the slips in a manifest that would otherwise be misread. */
static bool check_manifest(const struct dump_walk *w, struct span object, const struct identity *id)
{
    const struct span spec = span_member(object, "spec");

    if (w->text.was_yaml && !spec.p && (id->kind == KIND_POD || id->kind == KIND_SERVICE))
        return error_set(w->err, "it has no spec: is the file cut short?");
    return check_texts(span_member(id->metadata, "labels"), "label", w->err) &&
           check_texts(
               span_member(span_member(span_member(spec, "template"), "metadata"), "labels"),
               "pod template label", w->err) &&
           check_texts(span_member(id->metadata, "annotations"), "annotation", w->err) &&
           (id->kind != KIND_SERVICE || check_service(spec, w->err));
}

/* Refuses a misspelling of a known kind, which would otherwise be skipped silently. It accepts a
 * kind in another group with a dot, such as Knative's Service, and a known kind in an old beta
 * version. */
static bool check_spelling(struct item_type type, struct error *err)
{
    const enum kind meant = kind_by_resource(type.kind);

    if (meant == KIND_OTHER ||
        (strstr(type.api_version, "beta") && strcmp(type.kind, kinds[meant].name) == 0) ||
        (strchr(type.api_version, '.') && strcmp(type.api_version, kinds[meant].api_version) != 0))
        return true;
    return error_set(err, "there is no kind %s in %s: write %s and %s", type.kind, type.api_version,
                     kinds[meant].name, kinds[meant].api_version);
}

static bool hand_over(struct dump_walk *w)
{
    struct record record;

    if (w->line.len > MAX_LINE_BYTES)
        return error_set(w->err, "an object is larger than the limit of %d MiB",
                         MAX_LINE_BYTES >> 20);
    return record_parse(buf_span(&w->line), &record, w->err) &&
           w->reader->take(w->reader, &record, w->err);
}

static const struct field *fields_for(struct dump_walk *w, struct item_type type,
                                      struct span object)
{
    const enum kind kind = kind_of(type.api_version, type.kind);

    if (w->reader->choose)
        return w->reader->choose(w->reader, type.api_version, type.kind, object);
    return kind == KIND_OTHER ? NULL : fields_of(kind);
}

static void count_lines_to(struct dump_walk *w, const char *place)
{
    for (const char *p = w->counted; (p = memchr(p, '\n', (size_t)(place - p))); p++)
        w->reader->line++;
    w->counted = place;
}

static bool take_object(struct dump_walk *w, struct span object, struct item_type type,
                        bool deleted)
{
    const enum kind kind = kind_of(type.api_version, type.kind);
    struct scan s = scan_on(object);
    const struct field *fields;
    struct identity id;
    bool whole;

    if (!type.kind || !type.api_version)
        return error_set(w->err, "the object has no %s%s", type.kind ? "apiVersion" : "kind",
                         w->text.was_yaml ? ": is the file cut short?" : "");
    if (kind == KIND_OTHER && strcmp(type.kind, "Status") == 0)
        return error_set(w->err, "the server sent an error in place of objects: %s",
                         json_text(json_tree(object), "message"));
    if (kind == KIND_OTHER && !check_spelling(type, w->err))
        return false;
    fields = fields_for(w, type, object);
    if (!fields)
        return true;
    w->reader->kinds |= KIND_BIT(kind);
    count_lines_to(w, object.p);
    buf_cut(&w->object, 0);
    whole = filter_object(&s, &(struct filter){ type.api_version, type.kind, fields }, &w->object);
    if (!object_identify(buf_span(&w->object), &id, w->err))
        return false;
    if (!deleted && !check_manifest(w, buf_span(&w->object), &id))
        return error_wrap(w->err, "%s", object_title(&id));
    buf_cut(&w->line, 0);
    record_open(&w->line, deleted ? RECORD_DELETED : RECORD_ADDED);
    if (!whole)
        json_put_bool(&w->line, "trimmed", true);
    json_put_raw(&w->line, "object", buf_span(&w->object));
    json_close(&w->line, '}');
    return hand_over(w);
}

static struct item_type type_of(struct members members, struct item_type fallback)
{
    const char *api_version = json_decode(members_find(members, span_of("apiVersion")));
    const char *kind = json_decode(members_find(members, span_of("kind")));

    return (struct item_type){ api_version ? api_version : fallback.api_version,
                               kind ? kind : fallback.kind };
}

static bool take_value(struct dump_walk *w, struct span value, struct item_type fallback,
                       bool deleted);

static bool take_frame(struct dump_walk *w, const struct record *record)
{
    struct start start = { 0 };

    if (record->type == RECORD_END && record_read_end(record).status != EXIT_DONE)
        return error_set(w->err, "the stream ends with a failure");
    if (record->type == RECORD_START && !record_read_start(record, &start, w->err))
        return false;
    w->reader->kinds |= start.kinds;
    stream_state_update(&w->stream, record);
    return true;
}

static bool take_record(struct dump_walk *w, struct span value, const char *type)
{
    struct scan s = scan_on(value);
    struct record record;

    if (!record_parse(value, &record, w->err))
        return false;
    if (record_is_seen(&record))
        return take_value(w, record.object, (struct item_type){ 0 }, record.type == RECORD_DELETED);
    if (record.type == RECORD_START || record.type == RECORD_END || record.type == RECORD_RELIST ||
        record.type == RECORD_SYNCED || record.type == RECORD_COMMIT)
        return take_frame(w, &record);
    if (strcmp(type, "ERROR") == 0)
        return error_set(w->err, "the watch ended with an error, so events may be missing: %s",
                         json_text(json_tree(record.object), "message"));
    if (record.type == RECORD_RECORDING)
        return error_set(w->err, "this is a recording: read it with endpipe-replay");
    if (record.type == RECORD_REMOVE || strcmp(type, "BOOKMARK") == 0)
        return true;
    buf_cut(&w->line, 0);
    scan_copy(&s, &w->line);
    return hand_over(w);
}

static bool take_items(struct dump_walk *w, struct span items, struct item_type type)
{
    struct scan s = scan_on(items);
    bool ok = true;

    if (!span_is(items, "null") && !scan_enter(&s, '['))
        return error_set(w->err, "the items are not a list");
    while (ok && s.depth > 0 && scan_element(&s))
        ok = take_value(w, scan_value(&s), type, false);
    return ok;
}

static bool is_list(const char *kind)
{
    return !kind || (strlen(kind) >= 4 && strcmp(kind + strlen(kind) - 4, "List") == 0);
}

static bool take_list(struct dump_walk *w, struct members list, struct item_type type)
{
    const struct span items = members_find(list, span_of("items"));
    const cJSON *metadata = json_tree(members_find(list, span_of("metadata")));
    unsigned bit;

    /* kubectl prints the kind after the items, and YAML has no closing bracket to miss. */
    if (!type.kind && w->text.was_yaml) {
        w->at = items.p + items.len;
        return error_set(w->err, "the list is cut short: no \"kind: List\" follows its items");
    }
    if (type.kind && strlen(type.kind) > 4)
        type.kind = scratch_copy(type.kind, strlen(type.kind) - 4);
    else
        type = (struct item_type){ 0 };
    bit = KIND_BIT(kind_of(type.api_version, type.kind));
    w->reader->kinds |= bit;
    if (type.kind && type.api_version)
        fields_for(w, type, (struct span){ 0 });
    w->unpaged = json_filled(metadata, "continue") ? w->unpaged | bit : w->unpaged & ~bit;
    return take_items(w, items, type);
}

static bool take_mapping(struct dump_walk *w, struct span value, struct item_type fallback,
                         bool deleted)
{
    const struct members members = members_of(value);
    const struct item_type type = type_of(members, fallback);
    const char *record_type = json_decode(members_find(members, span_of("type")));

    if (members_find(members, span_of("items")).p && is_list(type.kind))
        return take_list(w, members, type);
    if (!type.kind && members_find(members, span_of("Pulled")).p)
        return true; /* Helm says which chart it fetched from a registry */
    if (record_type && !type.kind && !type.api_version)
        return take_record(w, value, record_type);
    return take_object(w, value, type, deleted);
}

static bool take_value(struct dump_walk *w, struct span value, struct item_type fallback,
                       bool deleted)
{
    const struct scratch_mark mark = scratch_mark();
    bool ok;

    w->at = value.p;
    if (value.p[0] == '{')
        ok = take_mapping(w, value, fallback, deleted);
    else if (value.p[0] == '[')
        ok = take_items(w, value, fallback);
    else
        ok = error_set(w->err, "this is not a Kubernetes object: give kubectl -o json or -o yaml");
    scratch_release(mark);
    return ok;
}

static bool take_all(struct dump_walk *w)
{
    struct scan s = scan_on(w->text.json);

    while (documents_next(&s)) {
        const struct span value = scan_value(&s);

        w->at = s.p;
        if (!value.p)
            return error_set(w->err, "%s", s.problem);
        if (!take_value(w, value, (struct item_type){ 0 }, false))
            return false;
    }
    w->at = s.p;
    if (w->unpaged)
        return error_set(w->err, "the dump is cut short: the last page of a list is missing");
    return !w->stream.listing ||
           error_set(w->err, "the stream is cut short: it has no SYNCED record");
}

/* The first line from "from" on that starts with the prefix, or NULL. */
static const char *find_line(struct span text, const char *from, const char *prefix)
{
    const char *end = text.p + text.len;

    while ((from = memmem(from, (size_t)(end - from), prefix, strlen(prefix))) && from > text.p &&
           from[-1] != '\n')
        from++;
    return from;
}

static void blank(struct buf *copy, struct span text, const char *from, const char *to)
{
    if (!copy->len)
        buf_add_span(copy, text);
    for (size_t i = (size_t)(from - text.p); i < (size_t)(to - text.p); i++)
        copy->p[i] = text.p[i] == '\n' ? '\n' : ' ';
}

/* kubectl cluster-info dump prints each container's log between its lists. A log may lack its last
 * newline, and may quote the markers of another log, so only the END marker with the same title
 * closes it. */
static bool blank_logs(struct span text, struct buf *copy, struct error *err)
{
    static const char opening[] = "==== START logs for ";
    const char *end = text.p + text.len;

    for (const char *from = text.p; (from = find_line(text, from, opening));) {
        const char *title = from + strlen(opening);
        const char *rule = memmem(title, (size_t)(end - title), " ====", 5);
        const char *closing =
            rule ? scratch_printf("==== END logs for %.*s ====", (int)(rule - title), title) : "";
        const char *to = rule ? memmem(rule, (size_t)(end - rule), closing, strlen(closing)) : NULL;

        if (!to)
            return error_set(err, "the dump is cut short in the middle of a container's log");
        blank(copy, text, from, to + strlen(closing));
        from = to + strlen(closing);
    }
    return true;
}

/* helm install --dry-run and helm get all put a header before the manifests, and notes after. */
static void blank_helm_prose(struct span text, struct buf *copy)
{
    const char *manifest = find_line(text, text.p, "MANIFEST:"), *notes;

    if (!manifest ||
        !find_line((struct span){ text.p, (size_t)(manifest - text.p) }, text.p, "REVISION: "))
        return;
    blank(copy, text, text.p, manifest + strlen("MANIFEST:"));
    if ((notes = find_line(text, manifest, "NOTES:")))
        blank(copy, text, notes, text.p + text.len);
}

/* A dump that was saved with 2>&1 has kubectl's warnings before it, or between its lists. */
static void blank_warnings(struct span text, struct buf *copy)
{
    for (const char *from = text.p, *end = text.p + text.len;
         (from = find_line(text, from, "Warning: "));) {
        const char *newline = memchr(from, '\n', (size_t)(end - from));

        blank(copy, text, from, newline ? newline : end);
        from = newline ? newline : end;
    }
}

/* If the file is an unrendered Helm template, the error says so first, since that explains any
 * other fault. */
static void blame_template(struct span text, struct error *err)
{
    if (memmem(text.p, text.len, "{{", 2) && memmem(text.p, text.len, "}}", 2) &&
        (memmem(text.p, text.len, ".Values.", 8) || memmem(text.p, text.len, ".Release.", 9) ||
         memmem(text.p, text.len, "{{ include ", 11)))
        error_prefix(err, "this looks like a chart's template: pass it through helm template");
}

/* libyaml's own words do not name these slips, which come with copying and pasting. */
static void blame_pasting(struct span text, struct error *err)
{
    if (find_line(text, text.p, "```"))
        error_prefix(err, "it has a Markdown fence: take the ``` lines away");
    else if (memmem(text.p, text.len, ":\xC2\xA0", 3))
        error_prefix(err, "it has a no-break space after a colon: use a plain one");
    else if (strstr(err->text, "cannot start any token") && find_line(text, text.p, "\t"))
        error_prefix(err, "it is indented with tabs: YAML needs spaces");
    else if (find_line(text, text.p, "//"))
        error_prefix(err, "it has a // comment: start comments with #");
}

bool dump_read(struct dump_reader *reader, struct span bytes, struct error *err)
{
    struct dump_walk w = { .reader = reader, .err = err };
    /* A copy is made only if something must be blanked out. Lines keep their numbers. */
    struct buf copy = { 0 };
    bool ok;

    bytes = bytes.p ? bytes : span_of("");
    blank_helm_prose(bytes, &copy);
    blank_warnings(bytes, &copy);
    ok = blank_logs(bytes, &copy, err) &&
         documents_read(&w.text, copy.len ? buf_span(&copy) : bytes, KEY_STARTS_DOCUMENT, err);
    if (!ok)
        blame_pasting(bytes, err);
    reader->kinds = 0;
    reader->line = 1;
    w.counted = w.text.json.p;
    if (ok && !take_all(&w))
        ok = error_wrap(err, "%s", documents_place(&w.text, w.at));
    if (!ok)
        blame_template(bytes, err);
    buf_free(&copy);
    documents_free(&w.text);
    buf_free(&w.object);
    buf_free(&w.line);
    return ok;
}
