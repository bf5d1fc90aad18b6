#include "why/print/text.h"

#include "recording/when.h"
#include "why/path/walker.h"
#include "why/print/table.h"
#include "why/print/terminal.h"

enum { CAUSES_SHOWN = 5, STEPS_SHOWN = 20, LONGEST_RESOURCE_LIST = 45 };

static enum colour colour_of(const struct question *question, enum level level)
{
    if (!question->colour || level == LEVEL_NOTE)
        return COLOUR_NONE;
    return level == LEVEL_FAULT ? COLOUR_RED : COLOUR_YELLOW;
}

static const char *state_of_request(const struct walk *walk)
{
    static const char *const states[] = {
        [OUTCOME_OPEN] = "is unknown",      [OUTCOME_REACHES] = "gets through",
        [OUTCOME_PARTLY] = "partly fails",  [OUTCOME_FAILS] = "fails",
        [OUTCOME_ANSWERED] = "is answered", [OUTCOME_UNKNOWN] = "has an unknown outcome",
    };

    return states[walk->path->outcome];
}

static const char *state_of(const struct walk *walk)
{
    const struct path_step *first = walk->path;
    const bool is_manifest = first->item ? !first->item->is_deployed : !walk->model->has_deployed;

    if (walk->survey->is_stale)
        return "is unknown; when it was last known";
    if (first->kind == API_URL || first->connection)
        return state_of_request(walk);
    switch (worst_level(walk)) {
    case LEVEL_FAULT:
        return is_manifest                       ? "would not work"
               : first->outcome == OUTCOME_FAILS ? "is down"
                                                 : "is partly down";
    case LEVEL_SUSPECT:
        return is_manifest                                                     ? "may not work"
               : first->outcome == OUTCOME_FAILS && first->kind == API_SERVICE ? "is empty"
                                                                               : "may be failing";
    case LEVEL_DEGRADED:
        return is_manifest ? "has a flaw" : "is degraded";
    case LEVEL_NOTE:
        break;
    }
    if (walk->has_ignored)
        return "shows no fault but what is ignored";
    if (first->outcome == OUTCOME_UNKNOWN)
        return "shows no fault";
    return first->outcome == OUTCOME_FAILS ? "is idle" : is_manifest ? "looks right" : "is healthy";
}

void text_put_verdict(struct buf *out, const struct question *question, const struct walk *walk)
{
    const struct path_step *first = walk->path;
    const bool is_well =
        question->colour && worst_level(walk) == LEVEL_NOTE && first->outcome == OUTCOME_REACHES;

    add_coloured(out, is_well ? COLOUR_GREEN : colour_of(question, worst_level(walk)),
                 scratch_printf("%s %s", step_title(first), state_of(walk)));
    add_printable(
        out, scratch_printf(": %s", first->verdict ? first->verdict : "it is not in the input"));
}

static const char *gap_sentence(const struct recording_gap *gap, int64_t at_ms)
{
    struct buf text = { 0 };

    buf_add(&text, "Unknown");
    if (gap->since_ms)
        buf_printf(&text, " from %s", when_format_beside(gap->since_ms, at_ms));
    if (gap->until_ms)
        buf_printf(&text, " until %s", when_format_beside(gap->until_ms, at_ms));
    buf_add(&text, gap->since_ms && !gap->until_ms ? " on: " : ": ");
    if (*gap->resource)
        buf_printf(&text, "the watch of %s was down: ", gap->resource);
    buf_add(&text, gap->reason);
    return buf_to_scratch(&text);
}

static bool overlap(const struct recording_gap *a, const struct recording_gap *b)
{
    return *a->resource && *b->resource && (!a->until_ms || b->since_ms <= a->until_ms) &&
           (!b->until_ms || a->since_ms <= b->until_ms);
}

/* A lost server takes every watch down at once, which is worth one line and not five. */
void text_put_gaps(struct buf *out, const struct why_report *report)
{
    for (size_t i = 0; i < report->gap_count;) {
        struct recording_gap all = *report->gaps[i++];

        for (; i < report->gap_count && overlap(&all, report->gaps[i]); i++) {
            const struct recording_gap *next = report->gaps[i];

            if (next->since_ms < all.since_ms)
                all.since_ms = next->since_ms;
            if (all.until_ms && (!next->until_ms || next->until_ms > all.until_ms))
                all.until_ms = next->until_ms;
            if (strlen(all.resource) < LONGEST_RESOURCE_LIST &&
                !strstr(all.resource, next->resource))
                all.resource = scratch_printf("%s, %s", all.resource, next->resource);
        }
        add_line(out, gap_sentence(&all, report->model->now_ms));
    }
}

void text_put_instant(struct buf *out, const struct why_report *report)
{
    if (report->model->input == INPUT_RECORDING && report->model->now_ms)
        buf_printf(out, " (%s %s)", report->question->timeline ? "up to" : "at",
                   when_format(report->model->now_ms));
    buf_add_char(out, '\n');
    text_put_gaps(out, report);
}

static const char *objects_of(const struct cause *cause, bool names_namespace)
{
    const struct origin *origin =
        cause->item && cause->item->origin.file ? &cause->item->origin : NULL;
    const char *place = origin ? scratch_printf(" (%s:%zu)", origin->file, origin->line) : "";
    const struct path_step *first = cause->step;

    while (first->from)
        first = first->from;
    if (cause->count > 1)
        return scratch_printf("%zu %ss (%s)%s", cause->count, cause->kind,
                              names_in_brief(cause->names), place);
    if (*cause->namespace && (names_namespace || strcmp(cause->namespace, first->namespace) != 0))
        return scratch_printf("%s %s/%s%s", cause->kind, cause->namespace, cause->name, place);
    return scratch_printf("%s %s%s", cause->kind, cause->name, place);
}

/* A command has a line to itself, so that it can be copied whole. */
void text_put_causes(struct buf *out, const struct question *question, const struct walk *walk,
                     size_t limit)
{
    size_t count = 0;

    for (const struct cause *cause = walk->causes; cause; cause = cause->next) {
        if (++count > limit && !question->all)
            continue;
        add_coloured(out, colour_of(question, cause->level), level_title(cause->level));
        add_line(out, scratch_printf(": %s: %s", objects_of(cause, question_compares(question)),
                                     cause->message));
        if (cause->level == LEVEL_NOTE)
            continue;
        add_line(out, scratch_printf("  To do: %s", cause->advice));
        if (cause->command)
            add_line(out, scratch_printf("    %s", cause->command));
    }
    if (count > limit && !question->all)
        buf_printf(out, "And %zu more; see --all.\n", count - limit);
}

void text_put_not_checked(struct buf *out, const struct why_report *report)
{
    const cJSON *phrase;

    cJSON_ArrayForEach(phrase, report->not_checked) {
        buf_add(out, phrase == report->not_checked->child ? "Not checked: " : "; ");
        add_printable(out, phrase->valuestring);
        buf_add(out, phrase->next ? "" : ".\n");
    }
}

static const char *step_line(const struct path_step *step)
{
    const char *verdict = step->subject || !step->item ? step->verdict : NULL;
    struct buf line = { 0 };

    for (const struct path_step *s = step->from; s; s = s->from)
        buf_add(&line, "  ");
    buf_add(&line, step_title(step));
    if (step->detail)
        buf_printf(&line, ", %s", step->detail);
    if (step->from->rule && step->share > 0 && step->share < 1)
        buf_printf(&line, ", for %.3g%% of the requests", 100 * step->share);
    if (verdict && step->kind == API_SERVICE)
        buf_printf(&line, ": %s", verdict);
    return buf_to_scratch(&line);
}

/* Each step stands under the one that it is from. */
static void put_steps(struct buf *out, const struct path_step *from, size_t limit, size_t *count)
{
    for (const struct path_step *step = from->next; step && *count <= limit; step = step->next) {
        if (step->from != from)
            continue;
        add_line(out, ++*count > limit ? "  And more; see --all." : step_line(step));
        put_steps(out, step, limit, count);
    }
}

void text_put_report(struct buf *out, const struct why_report *report)
{
    const cJSON *note;

    if (report->question->timeline) {
        add_printable(out, scratch_printf("Changes of %s", step_title(report->walk->path)));
        text_put_instant(out, report);
        table_put(out, report);
        return;
    }
    text_put_verdict(out, report->question, report->walk);
    text_put_instant(out, report);
    if (report->walk->path->kind != API_SERVICE)
        put_steps(out, report->walk->path, report->question->all ? SIZE_MAX : STEPS_SHOWN,
                  &(size_t){ 0 });
    text_put_causes(out, report->question, report->walk, CAUSES_SHOWN);
    table_put(out, report);
    cJSON_ArrayForEach(note, report->walk->notes)
        add_line(out, note->valuestring);
    text_put_not_checked(out, report);
}
