#include "why/path/matching.h"

#include <limits.h>
#include <strings.h>

#define PATTERN_LETTERS "\\^$*+?()[]{}|"

enum { FAR_MISS = 100, MOST_NOTES = 5 };

int host_rank(const char *pattern, const char *host, enum wildcard wildcard)
{
    const size_t len = strlen(pattern), host_len = strlen(host);
    size_t front;

    if (!*pattern)
        return HOST_ANY;
    if (strcasecmp(pattern, host) == 0 && *pattern != '*')
        return HOST_EXACT;
    if (strncmp(pattern, "*.", 2) != 0 || host_len < len)
        return HOST_MISSED;
    front = host_len - (len - 1);
    if (strcasecmp(host + front, pattern + 1) != 0 ||
        (wildcard == WILDCARD_ONE_LABEL && memchr(host, '.', front)))
        return HOST_MISSED;
    return HOST_WILDCARD + (int)len;
}

size_t path_length(const char *path)
{
    size_t len = strlen(path);

    while (len > 0 && path[len - 1] == '/')
        len--;
    return len;
}

bool path_is_irregular(const char *path)
{
    return HAS_ANY_PART(scratch_printf("%s/", path), "%", "/./", "/../") || strstr(path, "//");
}

bool is_pattern(const char *text)
{
    return strpbrk(text, PATTERN_LETTERS) != NULL;
}

/* Whether a bar outside all brackets lets the pattern begin in another way. */
static bool may_have_alternatives(const char *pattern)
{
    int depth = 0;

    if (strchr(pattern, '|') && strpbrk(pattern, "\\["))
        return true;
    for (const char *p = pattern; *p; p++) {
        depth += (*p == '(') - (*p == ')');
        if (*p == '|' && depth <= 0)
            return true;
    }
    return false;
}

/* Any text that matches must contain the literal characters with which the pattern begins. */
bool pattern_may_match(const char *pattern, const char *text)
{
    const char *start = pattern + (*pattern == '^');
    size_t len = strcspn(start, PATTERN_LETTERS ".");

    if (len > 0 && start[len] && strchr("*?{", start[len]))
        len--;
    return may_have_alternatives(pattern) || strcasestr(text, scratch_copy(start, len));
}

struct rule_candidate *candidate_add(struct rule_candidate **list, struct rule_candidate candidate)
{
    struct rule_candidate *copy = scratch_alloc(sizeof *copy);

    *copy = candidate;
    copy->created_ms = creation_of(copy->route.json);
    DL_APPEND(*list, copy);
    return copy;
}

void candidate_lacks(struct rule_candidate *candidate, const char *lack)
{
    candidate->misses++;
    candidate->lack = candidate->lack ? candidate->lack : lack;
}

/* A path is near if only its case, or what follows the wanted text, keeps it from matching. */
static void miss_path(struct rule_candidate *candidate, const char *wanted, const char *path,
                      const char *lack)
{
    const size_t len = path_length(wanted);

    candidate_lacks(candidate, lack);
    if (!len || strncasecmp(path, wanted, len) != 0)
        candidate->misses += FAR_MISS;
}

void candidate_match_exactly(struct rule_candidate *candidate, const char *wanted, const char *path)
{
    if (strcmp(wanted, path) != 0)
        miss_path(candidate, wanted, path, scratch_printf("takes only the path %s", wanted));
}

void candidate_match_prefix(struct rule_candidate *candidate, const char *prefix, const char *path)
{
    const size_t len = path_length(prefix);

    if (strncmp(path, prefix, len) != 0 || (path[len] && path[len] != '/'))
        miss_path(candidate, prefix, path,
                  scratch_printf("takes only %s and the paths below it", prefix));
}

void candidate_match_pattern(struct rule_candidate *candidate, const char *pattern,
                             const char *path)
{
    if (!pattern_may_match(pattern, path)) {
        miss_path(candidate, "", path, scratch_printf("takes only paths like %s", pattern));
        return;
    }
    candidate->rank[RANK_PATH] = INT_MAX;
    candidate->doubt = "has a path whose meaning is up to the controller";
}

const char *candidate_name(const struct rule_candidate *candidate)
{
    return scratch_printf("%s of %s", candidate->title, full_title(candidate->route.item));
}

/* The sort is stable, so within one route the first rule wins a tie. */
static int compare_candidates(const struct rule_candidate *a, const struct rule_candidate *b)
{
    for (int i = 0; i < RANKS; i++)
        if (a->rank[i] != b->rank[i])
            return a->rank[i] > b->rank[i] ? -1 : 1;
    return seniority_compare(a->route.item, a->created_ms, b->route.item, b->created_ms);
}

static struct rule_candidate *first_match(struct rule_candidate *candidate)
{
    while (candidate && candidate->misses)
        candidate = candidate->next;
    return candidate;
}

struct rule_candidate *candidates_best(struct rule_candidate **list)
{
    DL_SORT(*list, compare_candidates);
    return first_match(*list);
}

struct rule_candidate *candidate_runner_up(const struct rule_candidate *candidate)
{
    struct rule_candidate *other = first_match(candidate->next);

    while (other && other->rule == candidate->rule)
        other = first_match(other->next);
    return other;
}

static void note_others(struct walk *walk, const struct rule_candidate *list,
                        const struct rule_candidate *best)
{
    const size_t limit = walk->survey->question->all ? SIZE_MAX : MOST_NOTES;
    bool outranks = true;
    size_t count = 0;

    for (const struct rule_candidate *c = list; c && count < limit; c = c->next) {
        outranks &= c != best;
        if ((best && (c->rule == best->rule || (best->doubt && !c->misses))) ||
            c->misses > (outranks ? 1 : 0))
            continue;
        count++;
        if (c->misses)
            walk_note(walk, scratch_printf("Nearly: %s %s.", candidate_name(c), c->lack));
        else
            walk_note(walk, scratch_printf("Outranked: %s %s too.", candidate_name(c),
                                           c->doubt ? "may match" : "matches"));
    }
}

/* Notes which controllers would try a rule that does not match. False if none would. */
static bool note_leniency(struct walk *walk, const struct rule_candidate *list)
{
    for (const struct rule_candidate *c = list; c; c = c->next) {
        if (c->leniency && c->misses == 1) {
            walk_note(walk, c->leniency);
            return true;
        }
    }
    return false;
}

static void blame_no_match(struct walk *walk, const struct rule_candidate *list,
                           bool may_be_overlooked)
{
    const struct http_request *request = walk->survey->question->request;
    const struct rule_candidate *nearest = list;
    const char *message = scratch_printf("no rule takes %s %s for the host %s", request->method,
                                         request->path, request->host);
    struct cause cause = { CAUSE_NO_ROUTE, NULL, message };

    for (const struct rule_candidate *c = list; c; c = c->next)
        if (c->misses < nearest->misses ||
            (c->misses == nearest->misses && c->flaw && !nearest->flaw))
            nearest = c;
    if (nearest && nearest->flaw && nearest->misses == 1)
        cause = (struct cause){ nearest->flaw, nearest->route.item,
                                scratch_printf("it %s", nearest->lack) };
    else if (nearest)
        cause = (struct cause){ CAUSE_NO_ROUTE, nearest->route.item,
                                scratch_printf("%s; the nearest is its %s, which %s", message,
                                               nearest->title, nearest->lack) };
    /* With a share below 1, the clients may all use another of the entrances. */
    if (may_be_overlooked || path_is_irregular(request->path) || walk->step->share < 1)
        cause.harm = HARM_SUSPECT;
    walk_fails(walk, cause);
    walk->step->verdict = message;
}

static void send_to(struct walk *walk, const struct rule_candidate *c, bool is_uncertain)
{
    const struct item *route = c->route.item;

    walk_to(walk, (struct path_step){ route->kind, route->namespace, route->name, .share = 1,
                                      .is_side_trip = is_uncertain, .may_be_bypassed = is_uncertain,
                                      .rule = c, .detail = c->title,
                                      .controller = walk->step->controller });
}

/* The request may go to any rule down to the first that surely matches, or to the doubtful one. */
static void try_contenders(struct walk *walk, const struct rule_candidate *list,
                           const struct rule_candidate *doubtful)
{
    const struct rule_candidate *c = list->misses ? first_match(list->next) : list;
    bool has_sure_one = false, has_doubtful = false;

    for (int count = 0; c && count < MOST_NOTES && !(has_sure_one && has_doubtful); count++) {
        send_to(walk, c, true);
        has_sure_one |= !c->doubt;
        has_doubtful |= c->rule == doubtful->rule;
        c = candidate_runner_up(c);
    }
}

void candidates_follow(struct walk *walk, const struct rule_candidate *list,
                       const struct rule_candidate *best, bool sees_all)
{
    const bool may_be_overlooked = note_leniency(walk, list);

    if (!best && sees_all) {
        blame_no_match(walk, list, may_be_overlooked);
    } else if (!best) {
        walk->step->verdict = "none of the rules that could be seen takes the request";
        walk_ends(walk, OUTCOME_UNKNOWN);
    } else if (best->doubt) {
        walk_doubts(walk, best->route.item, scratch_printf("its %s %s", best->title, best->doubt));
        try_contenders(walk, list, best);
    } else {
        send_to(walk, best, false);
    }
    if (best || !sees_all)
        note_others(walk, list, best);
}
