#include "health/emit/refresh.h"

#include "base/clock.h"

/* The first wait keeps a refresh from competing with a failover's writes. The wait doubles while
 * refreshes follow each other, so that a state which keeps changing costs few writes. */
enum { SHORTEST_WAIT_MS = 5000, LONGEST_WAIT_MS = 320000, MAX_PROBLEMS_BYTES = 8 << 10 };

static void add_problem(struct buf *out, struct problem problem)
{
    if (problem.type != PROBLEM_COUNT && problem_level(problem.type) != LEVEL_NOTE &&
        out->len < MAX_PROBLEMS_BYTES)
        problem_add(out, problem);
}

void refresh_note_problems(struct refresh *refresh, const char *given,
                           const struct findings *findings)
{
    const cJSON *given_problems = json_tree(span_of(given)), *item;
    struct buf text = { 0 };

    json_open(&text, NULL, '[');
    cJSON_ArrayForEach(item, given_problems)
        add_problem(&text, (struct problem){ problem_named(json_text(item, "reason")),
                                             json_text(item, "message") });
    for (size_t i = 0; i < findings->count; i++)
        add_problem(&text, findings->items[i].problem);
    json_close(&text, ']');
    free(refresh->problems);
    refresh->problems = buf_take(&text);
    refresh->is_checked = findings->is_checked;
}

static bool stop_asking(struct refresh *refresh)
{
    text_replace(&refresh->asked_problems, NULL);
    return text_replace(&refresh->asked_time, NULL);
}

static int64_t next_wait_ms(const struct refresh *refresh, int64_t now_ms)
{
    if (!refresh->last_ms || now_ms - refresh->last_ms > 2 * refresh->last_wait_ms)
        return SHORTEST_WAIT_MS;
    return refresh->last_wait_ms < LONGEST_WAIT_MS ? 2 * refresh->last_wait_ms : LONGEST_WAIT_MS;
}

bool refresh_update(struct refresh *refresh, const struct printed_verdicts *verdicts,
                    struct published_scope published, int64_t now_ms, int64_t wall_ms)
{
    const struct gist present = { verdicts->gist, gist_of_problems(refresh->problems) };
    const bool awaits_probes = !refresh->problems || (verdicts->unsettled && refresh->is_checked);

    if (awaits_probes || published_has_gist(published, present)) {
        refresh->due_ms = 0;
        return stop_asking(refresh);
    }
    if (refresh->asked_time && refresh->asked.reasons == present.reasons &&
        refresh->asked.problems == present.problems)
        return false;
    if (!refresh->due_ms) {
        refresh->last_wait_ms = next_wait_ms(refresh, now_ms);
        refresh->due_ms = now_ms + refresh->last_wait_ms;
    }
    if (now_ms < refresh->due_ms)
        return stop_asking(refresh);
    refresh->due_ms = 0;
    refresh->last_ms = now_ms;
    refresh->asked = present;
    text_replace(&refresh->asked_problems, refresh->problems);
    text_replace(&refresh->asked_time, time_format(wall_ms));
    return true;
}

void refresh_clear(struct refresh *refresh)
{
    stop_asking(refresh);
    free(refresh->problems);
    *refresh = (struct refresh){ 0 };
}
