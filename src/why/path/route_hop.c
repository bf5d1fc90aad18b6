/* From an HTTPRoute or a GRPCRoute: by the rule that took the request, or with no request through
 * its parents and by all the rules that no other route shadows. */
#include "why/path/gateway.h"
#include "why/path/route_backends.h"
#include "why/path/route_rules.h"
#include "json/filter.h"

/* One text for each hostname of each listener to which the route is attached. */
static cJSON *places_of(struct walk *walk, const struct parsed *route)
{
    const cJSON *references = json_array(route->spec, "parentRefs"), *reference, *listener;
    cJSON *places = cJSON_CreateArray();

    cJSON_ArrayForEach(reference, references) {
        const struct parent p = parent_of_route(route, reference);
        const struct item *gateway =
            p.kind == API_GATEWAY ? model_find(walk->model, p.kind, p.namespace, p.name) : NULL;
        const cJSON *listeners = json_array(parsed_of(gateway).spec, "listeners");

        cJSON_ArrayForEach(listener, listeners) {
            if (attachment_to(walk, &p, listener).fit != FIT_YES)
                continue;
            for (const cJSON *host = common_hostnames(route, listener)->child; host;
                 host = host->next)
                names_add(places, scratch_printf("%s/%s/%s/%s", p.namespace, p.name,
                                                 json_text(listener, "name"), host->valuestring));
        }
    }
    return places;
}

static const char *match_key(const struct parsed *route, const cJSON *place, const cJSON *match)
{
    return scratch_printf("match %s %s", place->valuestring, match_text(route, match));
}

static void index_route(struct walk *walk, const struct item *item)
{
    const struct scratch_mark mark = scratch_mark();
    const struct parsed route = parsed_of(item);
    const cJSON *places = places_of(walk, &route);
    struct indexed_item added = { .item = item, .created_ms = creation_of(route.json) };

    for (const cJSON *rule = route_rules(&route)->child; rule; rule = rule->next) {
        added.mark++;
        for (const cJSON *match = rule_matches(rule)->child; match; match = match->next)
            for (const cJSON *place = places->child; place; place = place->next)
                item_index_add(&walk->survey->index, match_key(&route, place, match), added);
    }
    scratch_release(mark);
}

static void index_routes(struct walk *walk)
{
    if (!item_index_begin(&walk->survey->index, "routes"))
        return;
    for (const enum api_kind *kind = gateway_route_kinds; *kind; kind++) {
        walk_sees_everywhere(walk, *kind);
        for (const struct item_link *l = model_list(walk->model, *kind, NULL); l; l = l->next)
            index_route(walk, l->item);
    }
}

/* A rule is shadowed if each of its matches, in each of its places, is also that of a rule which
 * wins the tie. Gives one such rule, or NULL. */
static const struct indexed_item *shadow_of(struct walk *walk, const struct parsed *route,
                                            const cJSON *places, const cJSON *rule, int number)
{
    const struct indexed_item *winner = NULL;

    for (const cJSON *match = rule_matches(rule)->child; match; match = match->next) {
        if (strstr(match_text(route, match), MASKED_VALUE))
            return NULL; /* two values that were not recorded may differ */
        for (const cJSON *place = places->child; place; place = place->next) {
            winner = item_index_find(&walk->survey->index, match_key(route, place, match));
            if (!winner || (winner->item == route->item && winner->mark == (uint64_t)number))
                return NULL;
        }
    }
    return winner;
}

static void follow_rules(struct walk *walk, const struct parsed *route)
{
    const cJSON *places = places_of(walk, route);
    const struct path_step *last = walk->path->prev;
    int number = 0, followed = 0;

    index_routes(walk);
    for (const cJSON *rule = route_rules(route)->child; rule; rule = rule->next) {
        const char *title = rule_title(rule, ++number);
        const struct indexed_item *shadow = shadow_of(walk, route, places, rule, number);

        if (!route_rule_is_wanted(walk, route, rule))
            continue;
        followed += !shadow;
        if (!shadow)
            route_follow_rule(walk, route, rule, title);
        else
            walk_blame(walk,
                       (struct cause){
                           CAUSE_SHADOWED, NULL,
                           scratch_printf("its %s gets no request: rule %d of %s has the "
                                          "same match, and takes precedence",
                                          title, (int)shadow->mark, full_title(shadow->item)) });
    }
    for (struct path_step *step = last->next; step && followed; step = step->next)
        step->share /= followed;
    if (!followed) {
        walk->step->outcome = OUTCOME_FAILS;
        walk->step->verdict = "other routes take all of its requests";
    }
}

static const struct item *gateway_before(const struct path_step *step)
{
    return step->from && step->from->kind == API_GATEWAY ? step->from->item : NULL;
}

/* Reports whether requests can come through any listener of the Gateway. A Gateway from which the
 * walk has come was checked there. */
static bool check_gateway(struct walk *walk, const struct parent *parent, const struct item *item,
                          size_t parent_count)
{
    const struct parsed gateway = parsed_of(item);
    const cJSON *listeners = json_array(gateway.spec, "listeners"), *listener;
    const bool is_checked = gateway_before(walk->step) != NULL;
    struct attachment best = { FIT_NO, CAUSE_NOT_ATTACHED, "names a Gateway with no listener" };
    bool is_open = false;

    if (!is_checked) {
        walk_pass(walk, item);
        if (!gateway_check(walk, &gateway))
            return false;
    }
    cJSON_ArrayForEach(listener, listeners) {
        const struct attachment attachment = attachment_to(walk, parent, listener);

        best = attachment_better(best, attachment);
        if (attachment.fit != FIT_NO)
            is_open |= is_checked || gateway_check_listener(walk, &gateway, listener);
    }
    if (best.fit == FIT_NO)
        walk_fails(walk, (struct cause){ best.flaw, NULL, scratch_printf("it %s", best.why),
                                         parent_count > 1 ? HARM_SUSPECT : HARM_USUAL });
    else if (best.fit == FIT_MAYBE)
        walk_doubts(walk, NULL, scratch_printf("it %s", best.why));
    if (is_open && !is_checked)
        gateway_visit_controller(walk, &gateway, 1 / (double)parent_count);
    return is_open;
}

/* Reports whether requests may come through the parent. */
static bool check_parent(struct walk *walk, const struct parent *p, size_t parent_count)
{
    const struct item *gateway =
        p->kind == API_GATEWAY ? model_find(walk->model, p->kind, p->namespace, p->name) : NULL;
    const cJSON *accepted = parent_condition(p, "Accepted");
    const char *title = parent_title(p);
    const enum harm harm = parent_count > 1 ? HARM_SUSPECT : HARM_USUAL;
    struct missing_parent missing = { 0 };

    if (gateway)
        return check_gateway(walk, p, gateway, parent_count);
    if (!condition_is_true(accepted))
        missing = parent_missing(walk, p);
    if (missing.why) {
        walk_fails(walk,
                   (struct cause){ CAUSE_NO_PARENT, NULL,
                                   scratch_printf("its parent, the %s, %s", title, missing.why),
                                   missing.is_certain ? harm : HARM_SUSPECT });
        return false;
    }
    if (condition_is_false(accepted)) {
        walk_fails(walk,
                   (struct cause){
                       CAUSE_REJECTED, NULL,
                       scratch_printf("for the %s, %s", title, condition_quoted(accepted)), harm });
        return false;
    }
    if (p->kind == API_GATEWAY)
        walk_has_all(walk, (struct query){ p->kind, p->namespace, .name = p->name });
    walk_mark_unchecked(walk, scratch_printf("the parent %s", title));
    return true;
}

static bool check_parents(struct walk *walk, const struct parsed *route)
{
    const cJSON *references = json_array(route->spec, "parentRefs"), *reference;
    const size_t count = (size_t)cJSON_GetArraySize(references);
    const struct item *gateway = gateway_before(walk->step);
    bool is_open = false;

    cJSON_ArrayForEach(reference, references) {
        const struct parent parent = parent_of_route(route, reference);

        if (!gateway || parent_is(&parent, gateway))
            is_open |= check_parent(walk, &parent, count);
    }
    if (count)
        return is_open;
    if (json_get(route->spec, "useDefaultGateways"))
        return true;
    walk_fails(walk,
               (struct cause){ CAUSE_NO_PARENT, NULL,
                               "it has no parentRefs, so no Gateway serves it", HARM_SUSPECT });
    return false;
}

/* The conditions are about the whole route. A missing backend or grant is worked out for each rule,
 * but any other complaint may be about the rule that takes the request. */
static void quote_conditions(struct walk *walk, const struct parsed *route)
{
    const cJSON *resolved = route_condition(route, "ResolvedRefs");
    const cJSON *partial = route_condition(route, "PartiallyInvalid");
    const cJSON *complaint = condition_is_true(partial) ? partial : NULL;

    if (condition_is_false(resolved) &&
        !HAS_ANY_PART(json_text(resolved, "reason"), "BackendNotFound", "RefNotPermitted",
                      "InvalidKind"))
        complaint = resolved;
    if (complaint) {
        walk->step->doubt = condition_quoted(complaint);
        walk_blame(walk, (struct cause){ CAUSE_REJECTED, NULL, walk->step->doubt, HARM_SUSPECT });
    } else if (condition_is_false(resolved) && !walk->step->verdict) {
        walk_note(walk, scratch_printf("Of the %s, %s.", full_title(route->item),
                                       condition_quoted(resolved)));
    }
}

bool hop_route(struct walk *walk, struct path_step *step)
{
    const struct parsed route = step->rule ? step->rule->route : parsed_of(step->item);

    if (step->rule)
        route_follow_rule(walk, &route, step->rule->rule, step->rule->title);
    else if (check_parents(walk, &route))
        follow_rules(walk, &route);
    quote_conditions(walk, &route);
    return true;
}
