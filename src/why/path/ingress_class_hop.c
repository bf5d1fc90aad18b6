/* From an IngressClass to the rule that takes the request, or with no request to its Ingresses. A
 * controller merges all the Ingresses of its class. */
#include "why/path/ingress.h"

/* What the Ingresses of the class have for one request. */
struct class_rules {
    struct walk *walk;
    const struct vendor *vendor;
    const struct http_request *request;
    struct rule_candidate *candidates;
    int host_rank; /* the best of any rule, whether or not its path matches */

    /* Where the vendor merges hosts, these objects have a member for each host that is affected. */
    cJSON *regex_hosts;   /* all of whose paths are patterns */
    cJSON *aliased_hosts; /* which have the request's host as an alias; the member is its rank */

    bool has_certificate;
    const struct item *uncertified; /* an Ingress whose Secret for the host does not exist */
    const cJSON *uncertified_tls;
    const struct item *host_wide_ingress; /* an Ingress whose annotation acts on the whole host */
    const cJSON *host_wide_annotation;
};

/* A default backend ranks below every rule, and among those by how its Ingress fits the host. */
enum { KIND_DEFAULT_BACKEND, KIND_RULE };

/* A glob without a star matches only itself, and one that ends in its only star is a prefix. */
static void match_glob(const struct class_rules *g, struct rule_candidate *c, const char *glob)
{
    const char *path = g->request->path, *stem = scratch_copy(glob, strcspn(glob, "*?"));
    const char *rest = glob + strlen(stem);

    if (strcmp(rest, "*") == 0 || !*glob) {
        c->rank[RANK_PATH] = 2 * (int)path_length(stem);
        if (!text_begins_with(path, stem))
            candidate_match_exactly(c, glob, path);
    } else {
        (*rest ? candidate_match_pattern : candidate_match_exactly)(c, glob, path);
    }
    if (g->vendor->lists_globs)
        c->rank[RANK_PATH] = -1;
}

static void match_path(const struct class_rules *g, struct rule_candidate *c,
                       const struct ingress_path *p)
{
    const char *path = g->request->path;
    const bool is_regex = vendor_annotation(g->vendor, &c->route, EFFECT_REGEX) != NULL ||
                          json_get(g->regex_hosts, p->host) != NULL;
    const bool is_exact = strcmp(p->type, "Exact") == 0;
    const bool is_specified = is_exact || strcmp(p->type, "Prefix") == 0;
    const bool is_plain = !is_pattern(p->path), begins_so = text_begins_with(path, p->path);

    c->rank[RANK_PATH] = 2 * (int)path_length(p->path) + is_exact;
    if (is_specified && !is_regex) {
        (is_exact ? candidate_match_exactly : candidate_match_prefix)(c, p->path, path);
        if (g->vendor->has_loose_prefixes && !is_exact && begins_so && c->misses)
            c->leniency = scratch_printf(
                "%s takes a Prefix letter by letter, unless strictPrefixMatching is on.",
                g->vendor->name);
    } else if (g->vendor->has_globs && !is_regex) {
        match_glob(g, c, p->path);
    } else if (is_plain && (strcmp(path, p->path) == 0 || !*p->path ||
                            (begins_so && !is_exact &&
                             (g->vendor->has_plain_prefixes || strcmp(p->path, "/") == 0)))) {
        return; /* the path matches however the controller reads it */
    } else if (is_plain && !is_regex && g->vendor->has_plain_prefixes) {
        candidate_match_prefix(c, p->path, path);
        c->doubt =
            "has a slash at its end, which the request lacks"; /* only used if the prefix matches */
    } else {
        candidate_match_pattern(c, p->path, path);
    }
}

/* Traefik's chart calls its entry points web and websecure, but any names may be configured. */
static const cJSON *selecting_annotation(const struct class_rules *g, const struct parsed *ingress)
{
    const cJSON *entry_points = vendor_annotation(g->vendor, ingress, EFFECT_ENTRY_POINTS);
    const cJSON *tls_only = vendor_annotation(g->vendor, ingress, EFFECT_TLS_ONLY);

    if (entry_points && !list_has_word(list_words(entry_points->valuestring),
                                       g->request->is_https ? "websecure" : "web"))
        return entry_points;
    if (tls_only && !g->request->is_https)
        return tls_only;
    return vendor_annotation(g->vendor, ingress, EFFECT_SELECTS);
}

static int rank_of_host(const struct class_rules *g, const char *host)
{
    const int own = host_rank(host, g->request->host, WILDCARD_ONE_LABEL);
    const int by_alias = (int)json_int(g->aliased_hosts, host, HOST_MISSED);

    return own > by_alias ? own : by_alias;
}

/* The AWS controller leaves such a rule off a listener where it would redirect to itself. */
static bool may_redirect_to_https(const struct parsed *ingress, const struct ingress_path *p)
{
    const struct ingress_backend backend = ingress_backend_of(p->backend);
    const char *action = backend.name && text_equal(backend.port, "use-annotation")
                             ? item_annotation(ingress->item, ingress_action_key(backend.name))
                             : NULL;

    return action && HAS_ANY_PART(action, "\"HTTPS\"");
}

static void add_candidate(struct class_rules *g, const struct parsed *ingress,
                          const struct ingress_path *p, int ingress_rank)
{
    const cJSON *selecting = selecting_annotation(g, ingress);
    const bool by_alias = ingress_rank > HOST_MISSED &&
                          ingress_alias_rank(ingress, g->vendor, g->request->host) == ingress_rank;
    const int rank = p->type && !by_alias ? rank_of_host(g, p->host) : ingress_rank;
    struct rule_candidate *c;

    if (p->type && !rank)
        return;
    c = candidate_add(
        &g->candidates,
        (struct rule_candidate){
            *ingress, p->backend, p->title, { p->type ? KIND_RULE : KIND_DEFAULT_BACKEND, rank } });
    if (p->type)
        match_path(g, c, p);
    if (selecting)
        c->doubt = scratch_printf("may or may not take the request, because of the annotation %s",
                                  selecting->string);
    else if (g->vendor->balancer_listens && !g->vendor->balancer_listens(ingress, g->request))
        c->doubt = scratch_printf("is on a load balancer that nothing in the Ingress tells to take "
                                  "%s on port %d",
                                  g->request->is_https ? "HTTPS" : "HTTP", g->request->port);
    else if (g->request->is_https && may_redirect_to_https(ingress, p))
        c->doubt = "redirects to HTTPS, and the controller leaves it out if that would be a loop";
}

static void gather_certificates(struct class_rules *g, const struct parsed *ingress, bool has_rule)
{
    const cJSON *entries = json_array(ingress->spec, "tls"), *tls, *host;

    cJSON_ArrayForEach(tls, entries) {
        const cJSON *hosts = json_array(tls, "hosts");
        bool is_for_host = has_rule && json_is_empty(hosts);

        cJSON_ArrayForEach(host, hosts)
            is_for_host |=
                cJSON_IsString(host) &&
                host_rank(host->valuestring, g->request->server_name, WILDCARD_ONE_LABEL);
        if (!is_for_host)
            continue;
        if (g->request->is_https && ingress_lacks_certificate(g->walk, ingress->item, tls)) {
            g->uncertified = ingress->item;
            g->uncertified_tls = tls;
        } else {
            g->has_certificate = true;
        }
    }
}

static void gather_host_settings(struct class_rules *g, const struct parsed *ingress)
{
    const int alias_rank = ingress_alias_rank(ingress, g->vendor, g->request->host);
    const bool is_regex = vendor_annotation(g->vendor, ingress, EFFECT_REGEX) != NULL;

    for (const struct ingress_path *p = ingress_paths(ingress); p; p = p->next) {
        if (p->type && is_regex && (alias_rank || rank_of_host(g, p->host)))
            json_set(g->regex_hosts, p->host, cJSON_CreateTrue());
        if (*p->host && alias_rank)
            json_set(g->aliased_hosts, p->host, cJSON_CreateNumber(alias_rank));
    }
}

static void gather(struct class_rules *g, const struct parsed *ingress)
{
    const int rank = ingress_host_rank(ingress, g->vendor, g->request->host);
    const cJSON *host_wide_annotation = vendor_annotation(g->vendor, ingress, EFFECT_HOST_WIDE);

    if (!host_wide_annotation && rank == HOST_ANY)
        host_wide_annotation = ingress_host_annotation(ingress, g->vendor, g->request->host);
    if (rank && host_wide_annotation && rank >= g->host_rank) {
        g->host_wide_ingress = ingress->item;
        g->host_wide_annotation = host_wide_annotation;
    } else if (rank > g->host_rank) {
        g->host_wide_ingress = NULL;
    }
    g->host_rank = rank > g->host_rank ? rank : g->host_rank;
    for (const struct ingress_path *p = ingress_paths(ingress); p; p = p->next)
        add_candidate(g, ingress, p, rank);
    if (!g->vendor->needs_no_secret)
        gather_certificates(g, ingress, rank != HOST_MISSED);
}

/* An Ingress for the host whose class does not exist can be named as the nearest. */
static void gather_stray(struct class_rules *g, const struct parsed *ingress)
{
    const struct ingress_class class =
        ingress_class_named(g->walk, ingress_class_name(g->walk, ingress));
    const int rank = ingress_host_rank(ingress, g->vendor, g->request->host);
    const struct rule_candidate *last = g->candidates ? g->candidates->prev : NULL;

    if (rank <= HOST_ANY || !json_filled(ingress->spec, "ingressClassName") ||
        !ingress_lacks_class(g->walk, ingress, class))
        return;
    for (const struct ingress_path *p = ingress_paths(ingress); p; p = p->next)
        add_candidate(g, ingress, p, rank);
    for (struct rule_candidate *c = last ? last->next : g->candidates; c; c = c->next) {
        candidate_lacks(c, scratch_printf("has the class %s, which does not exist", class.name));
        c->flaw = CAUSE_NO_CLASS;
    }
}

/* The specification does not say whether a host's own rules hide those for wildcards and for any
 * host. It does send all that no rule takes to a default backend, but the releases of ingress-nginx
 * differ on that for an Ingress which also has rules. */
static void judge_fall_through(const struct class_rules *g)
{
    const enum tristate falls_through = g->vendor->falls_through;

    for (struct rule_candidate *c = g->candidates; c; c = c->next) {
        const bool is_default = c->rank[RANK_KIND] == KIND_DEFAULT_BACKEND;
        const bool has_rules = !json_is_empty(json_get(c->route.spec, "rules"));

        if (c->rank[RANK_HOST] >= g->host_rank) {
            if (is_default && has_rules && g->host_rank == HOST_ANY && g->vendor->merges_hosts)
                c->doubt = "serves the hosts that it does not name only in some releases";
        } else if (falls_through == TRI_FALSE) {
            candidate_lacks(c, "is not tried, because the controller keeps to the rules of the "
                               "host that fits best");
        } else if (falls_through == TRI_UNSET && has_rules && !c->doubt) {
            c->doubt = "takes the request only if the controller looks beyond the host that fits "
                       "best";
        }
    }
}

static bool are_tied(const struct class_rules *g, const struct rule_candidate *a,
                     const struct rule_candidate *b)
{
    const bool are_defaults = a->rank[RANK_KIND] == KIND_DEFAULT_BACKEND;

    if (are_defaults && g->vendor->falls_through == TRI_TRUE)
        return true;
    return memcmp(a->rank, b->rank, sizeof a->rank) == 0 &&
           !(g->vendor->prefers_older && a->created_ms != b->created_ms) &&
           !(g->vendor->lists_globs && a->route.item == b->route.item);
}

/* The specification does not say which of two equal rules wins. A vendor's annotation may also lift
 * a rule of lower
 * rank. */
static const struct rule_candidate *judge_rivals(const struct class_rules *g,
                                                 struct rule_candidate *best)
{
    for (const struct rule_candidate *c = candidate_runner_up(best); c;
         c = candidate_runner_up(c)) {
        if (ingress_backend_hash(c->route.item, c->rule) ==
            ingress_backend_hash(best->route.item, best->rule))
            continue;
        if (c->doubt && vendor_annotation(g->vendor, &c->route, EFFECT_SELECTS))
            return c;
        if (!best->doubt && are_tied(g, best, c))
            best->doubt = scratch_printf(
                "ties with the %s, and the controller chooses between them", candidate_name(c));
    }
    return best;
}

/* Ingresses on separate load balancers are not merged, and DNS decides which one a client meets. */
static void judge_balancers(const struct class_rules *g, struct rule_candidate *best)
{
    for (const struct rule_candidate *c = g->candidates; c && !best->doubt; c = c->next)
        if (!c->flaw && c->rank[RANK_HOST] >= best->rank[RANK_HOST] &&
            strcmp(ingress_balancer(&c->route), ingress_balancer(&best->route)) != 0)
            best->doubt = scratch_printf("gets the request only if DNS names its load balancer, "
                                         "and not that of the %s",
                                         full_title(c->route.item));
}

/* The default certificate may well be meant, unless the change of --diff takes the host's own
 * away. */
static void report_default_certificate(const struct class_rules *g, const struct item *ingress)
{
    const struct parsed before = parsed_of(model_version_before(g->walk->model, ingress));

    if (ingress_has_certificate_for(&before, g->request->server_name))
        walk_blame(g->walk, (struct cause){ CAUSE_NO_CERTIFICATE, ingress,
                                            "it no longer has a certificate for the host, so "
                                            "clients get the controller's default one",
                                            HARM_SUSPECT, "list the host in spec.tls" });
    else
        walk_note(
            g->walk,
            "No Ingress has a certificate for the host, so the controller's default one is used.");
}

static void note_vendor(const struct class_rules *g, const struct rule_candidate *best)
{
    const struct vendor *vendor = g->vendor;

    if (best && vendor->ranking && candidate_runner_up(best))
        walk_note(g->walk, scratch_printf("%s %s, so it may prefer an outranked rule.",
                                          vendor->name, vendor->ranking));
    if (best && vendor->redirects_to_https && g->has_certificate && !g->request->is_https)
        walk_note(g->walk, scratch_printf("%s redirects this request to HTTPS first, unless "
                                          "ssl-redirect is turned off.",
                                          vendor->name));
    if (best && g->request->is_https && !g->has_certificate && !g->uncertified &&
        !vendor->balancer_listens)
        report_default_certificate(g, best->route.item);
}

static void follow_request(struct class_rules *g, bool sees_all)
{
    struct rule_candidate *best;

    judge_fall_through(g);
    best = candidates_best(&g->candidates);
    if (best && g->vendor->balancer_listens)
        judge_balancers(g, best);
    if (!g->has_certificate && g->uncertified)
        ingress_blame_certificate(g->walk, g->uncertified, g->uncertified_tls);
    if (g->host_wide_ingress)
        walk_doubts(g->walk, g->host_wide_ingress,
                    scratch_printf("its annotation %s may take any request for the host",
                                   g->host_wide_annotation->string));
    else
        candidates_follow(g->walk, g->candidates, best ? judge_rivals(g, best) : NULL, sees_all);
    note_vendor(g, best);
}

bool hop_ingress_class(struct walk *walk, struct path_step *step)
{
    const bool sees_all =
        walk_sees_everywhere(walk, API_INGRESS) &&
        (walk->model->input == INPUT_CLUSTER || walk->model->has_kind[API_INGRESS]);
    struct class_rules g = { walk, ingress_class_named(walk, step->name).vendor,
                             walk->survey->question->request, .regex_hosts = cJSON_CreateObject(),
                             .aliased_hosts = cJSON_CreateObject() };
    const struct item_link *all = model_list(walk->model, API_INGRESS, NULL);
    const struct path_step *last = walk->path->prev;

    for (const struct item_link *l = all; l && g.request && g.vendor->merges_hosts; l = l->next) {
        const struct parsed ingress = parsed_of(l->item);

        if (strcmp(ingress_class_name(walk, &ingress), step->name) == 0)
            gather_host_settings(&g, &ingress);
    }
    for (const struct item_link *l = all; l; l = l->next) {
        const struct parsed ingress = parsed_of(l->item);
        const bool is_own = strcmp(ingress_class_name(walk, &ingress), step->name) == 0;

        if (g.request)
            (is_own ? gather : gather_stray)(&g, &ingress);
        else if (is_own)
            walk_to(walk,
                    (struct path_step){ API_INGRESS, l->item->namespace, l->item->name, NULL, 1 });
    }
    if (g.request)
        follow_request(&g, sees_all);
    else if (last->next)
        walk_share_out(last->next);
    else
        step->verdict = sees_all ? "no Ingress has this class" : "its Ingresses could not be seen";
    return true;
}
