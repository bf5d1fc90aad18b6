#include "why/print/changes.h"

#include "recording/when.h"
#include "why/path/walker.h"
#include "why/print/json.h"
#include "why/print/terminal.h"
#include "why/print/text.h"

enum { CAUSES_SHOWN = 2, PATHS_OF_ONE_CAUSE = 5, PATHS_SHOWN = 25 };

static const struct {
    const char *word, *title, *participle;
} impacts[] = {
    [IMPACT_BREAKS] = { "breaks", "Breaks", "broken" },
    [IMPACT_RISKS] = { "risks", "May break", "at risk" },
    [IMPACT_ALTERS] = { "changes", "Changes", "changed" },
    [IMPACT_REMOVES] = { "removes", "Removes", "removed" },
    [IMPACT_ADDS] = { "adds", "Adds", "added" },
    [IMPACT_MENDS] = { "mends", "Mends", "mended" },
};

struct change_entry {
    struct change_entry *prev, *next;
    enum impact impact;
    char *title;
    struct buf body;   /* one line of text, or a JSON object */
    struct buf causes; /* the lines of text that it shares with paths that fail alike */
};

static bool is_failure(const struct walk *walk)
{
    return walk && (walk->path->outcome == OUTCOME_FAILS || walk->path->outcome == OUTCOME_PARTLY);
}

/* The Service of a path that starts at one, or of a connection, is in its title already. */
static const char *state_text(const struct compared_path *path, enum state state)
{
    const struct walk *walk = path->walks[state];
    const bool is_routed = walk->path->kind != API_SERVICE && !walk->path->client;
    const char *backends = is_routed ? backends_text(walk) : "";
    const enum path_outcome outcome = walk->path->outcome;
    const char *word = outcome == OUTCOME_PARTLY ? "partly fails" : outcome_word(outcome);

    if (!*backends)
        return word;
    return scratch_printf("%s %s%s", word, outcome == OUTCOME_REACHES ? "" : "at ", backends);
}

static void put_text_entry(struct change_entry *entry, const struct question *question,
                           const struct compared_path *path)
{
    const struct walk *after = path->walks[AFTER];

    add_coloured(&entry->body,
                 question->colour && path->impact == IMPACT_BREAKS ? COLOUR_RED : COLOUR_NONE,
                 impacts[path->impact].title);
    add_line(&entry->body, scratch_printf(": %s: %s%s%s", path->title,
                                          path->walks[BEFORE] ? state_text(path, BEFORE) : "",
                                          path->walks[BEFORE]             ? " -> "
                                          : path->impact == IMPACT_BREAKS ? "it is new, and "
                                                                          : "",
                                          after ? state_text(path, AFTER) : "gone"));
    buf_add(&entry->causes, "");
    if (after && (after->path->outcome != OUTCOME_REACHES || path->impact == IMPACT_RISKS))
        text_put_causes(&entry->causes, question, after, CAUSES_SHOWN);
}

/* Messages are left out, since the pod names and counts in them would differ between equal
 * states. */
static void put_state(struct buf *out, const struct walk *walk)
{
    cJSON *reasons = cJSON_CreateArray();
    struct item_index seen = { 0 };

    for (const struct cause *c = is_failure(walk) ? walk->causes : NULL; c; c = c->next)
        if (item_index_begin(&seen, c->word))
            names_add(reasons, c->word);
    item_index_free(&seen);
    json_put_string(out, "outcome", outcome_word(walk->path->outcome));
    report_put_backends(out, walk);
    json_put_tree(out, "reasons", reasons);
}

static void put_json_entry(struct buf *out, const struct question *question,
                           const struct compared_path *path)
{
    static const char *const keys[STATES] = { "before", "after" };

    json_open(out, NULL, '{');
    json_put_string(out, "path", path->title);
    json_put_string(out, "type", path->type);
    if (question_compares(question))
        json_put_string(out, "change", impacts[path->impact].word);
    else
        put_state(out, path->walks[AFTER]);
    for (enum state state = BEFORE; state < STATES && question_compares(question); state++) {
        if (!path->walks[state])
            continue;
        json_open(out, keys[state], '{');
        put_state(out, path->walks[state]);
        json_close(out, '}');
    }
    if (question->format != OUTPUT_PATHS && path->walks[AFTER])
        report_put_causes(out, path->walks[AFTER]);
    json_close(out, '}');
}

static enum level level_of(const struct question *question, const struct compared_path *path)
{
    const struct walk *after = path->walks[AFTER];

    if (!question_compares(question))
        return worst_level(after);
    if (path->impact == IMPACT_BREAKS)
        return LEVEL_FAULT;
    if (path->impact == IMPACT_RISKS)
        return LEVEL_SUSPECT;
    return path->impact != IMPACT_MENDS &&
                   (!after || is_failure(after) || after->path->outcome == OUTCOME_UNKNOWN)
               ? LEVEL_SUSPECT
               : LEVEL_NOTE;
}

void change_list_add(struct change_list *list, const struct question *question,
                     const struct compared_path *path)
{
    struct change_entry *entry;

    list->counts[path->impact]++;
    if (path->impact == IMPACT_NONE)
        return;
    if (level_of(question, path) > list->worst)
        list->worst = level_of(question, path);
    entry = xcalloc(1, sizeof *entry);
    entry->impact = path->impact;
    entry->title = xstrdup(path->title);
    DL_APPEND(list->entries, entry);
    if (question->format == OUTPUT_TEXT)
        put_text_entry(entry, question, path);
    else
        put_json_entry(&entry->body, question, path);
}

/* Paths that fail alike stand together, and those with a cause before those without. */
static int compare_entries(const struct change_entry *a, const struct change_entry *b)
{
    const int by_causes = a->causes.p ? strcmp(a->causes.p, b->causes.p) : 0;

    if (a->impact != b->impact)
        return (int)a->impact - (int)b->impact;
    if (!a->causes.len != !b->causes.len)
        return a->causes.len ? -1 : 1;
    return by_causes ? by_causes : text_compare_naturally(a->title, b->title);
}

static size_t path_count(const struct change_list *list)
{
    size_t count = 0;

    for (enum impact impact = IMPACT_BREAKS; impact <= IMPACT_NONE; impact++)
        count += list->counts[impact];
    return count;
}

static void put_headline(struct buf *out, const struct change_list *list,
                         const struct why_report *earlier)
{
    const size_t count = path_count(list);
    cJSON *parts = cJSON_CreateArray();

    for (enum impact impact = IMPACT_BREAKS; impact < IMPACT_NONE; impact++)
        if (list->counts[impact] || (impact == IMPACT_BREAKS && list->entries))
            names_add(parts,
                      scratch_printf("%zu %s", list->counts[impact], impacts[impact].participle));
    buf_printf(out, "%s: %s of %zu path%s",
               earlier ? scratch_printf("Since %s", when_format(earlier->model->now_ms))
                       : "After the change",
               list->entries ? scratch_printf("%s, out", names_in_full(parts))
                             : "no difference in any",
               count, count == 1 ? "" : "s");
}

/* Puts the entries that share the first one's impact and causes, and gives the next entry. */
static const struct change_entry *put_group(struct buf *out, const struct change_entry *first,
                                            bool folds, size_t *shown)
{
    const char *causes = first->causes.p;
    const struct change_entry *entry = first;
    size_t count = 0, hidden = 0;

    buf_add_char(out, '\n');
    for (; entry && entry->impact == first->impact && strcmp(entry->causes.p, causes) == 0;
         entry = entry->next) {
        if (folds && ++count > (*causes ? PATHS_OF_ONE_CAUSE : PATHS_SHOWN)) {
            hidden++;
            continue;
        }
        buf_add(out, entry->body.p);
    }
    if (hidden)
        buf_printf(out, "And %zu more like these; see --all.\n", hidden);
    *shown += count - hidden;
    for (const char *line = causes; *line; line += strcspn(line, "\n") + 1)
        buf_printf(out, "  %.*s\n", (int)strcspn(line, "\n"), line);
    return entry;
}

static void put_text(struct buf *out, const struct change_list *list,
                     const struct why_report *report, const struct why_report *earlier)
{
    const struct change_entry *entry = list->entries;
    size_t shown = 0, rest = 0;

    put_headline(out, list, earlier);
    text_put_instant(out, report);
    if (earlier)
        text_put_gaps(out, earlier);
    while (entry && shown < PATHS_SHOWN)
        entry = put_group(out, entry, !report->question->all, &shown);
    for (; entry; entry = entry->next)
        rest++;
    if (rest)
        buf_printf(out, "\nAnd %zu more; see --all.\n", rest);
    if (list->entries && (list->notes.count || report->not_checked->child))
        buf_add_char(out, '\n');
    for (size_t i = 0; i < list->notes.count; i++)
        add_line(out, list->notes.items[i]);
    text_put_not_checked(out, report);
}

static void put_json(struct buf *out, const struct change_list *list,
                     const struct why_report *report, const struct why_report *earlier)
{
    json_open(out, NULL, '{');
    json_open(out, "summary", '{');
    json_put_int(out, "paths", (int64_t)path_count(list));
    for (enum impact impact = IMPACT_BREAKS; impact < IMPACT_NONE; impact++)
        json_put_int(out, impacts[impact].word, (int64_t)list->counts[impact]);
    json_close(out, '}');
    json_open(out, "changes", '[');
    for (const struct change_entry *entry = list->entries; entry; entry = entry->next)
        json_add_raw(out, buf_span(&entry->body));
    json_close(out, ']');
    json_open(out, "notes", '[');
    for (size_t i = 0; i < list->notes.count; i++)
        json_add_string(out, list->notes.items[i]);
    json_close(out, ']');
    if (earlier) {
        json_open(out, "since", '{');
        report_put_instant(out, earlier);
        json_close(out, '}');
    }
    report_put_instant(out, report);
    record_close(out);
}

void change_list_put(struct buf *out, struct change_list *list, const struct why_report *report,
                     const struct why_report *earlier)
{
    DL_SORT(list->entries, compare_entries);
    buf_add(out, "");
    if (report->question->format != OUTPUT_PATHS)
        (report->question->format == OUTPUT_TEXT ? put_text : put_json)(out, list, report, earlier);
    else
        for (const struct change_entry *entry = list->entries; entry; entry = entry->next)
            buf_printf(out, "%s\n", entry->body.p);
}

void change_list_free(struct change_list *list)
{
    struct change_entry *entry, *next;

    DL_FOREACH_SAFE(list->entries, entry, next) {
        free(entry->title);
        buf_free(&entry->body);
        buf_free(&entry->causes);
        free(entry);
    }
    texts_free(&list->notes);
}
