#include "targets/annotations.h"

#include <inttypes.h>
#include <strings.h>

#include "base/typo.h"
#include "k8s/labels.h"
#include "k8s/prefix.h"
#include "k8s/validate.h"
#include "targets/on_down.h"
#include "json/scan.h"

enum {
    MAX_NAMED = 3, /* further problems of one sort are counted, and not named */
    MAX_SERVICE_ITEMS = 32,
    MAX_DRAIN_BYTES = 16 << 10,
};

void request_note(struct request *request, struct problem problem)
{
    if (request->problem_count < MAX_PROBLEMS)
        request->problems[request->problem_count++] = problem;
}

/* If the list of problems is full, the refusal replaces a lesser problem. */
bool request_refuse(struct request *request, enum problem_type type, const char *why)
{
    request->mode = REQUEST_LEAVE;
    request->refusal = why;
    request->problem_count -= request->problem_count == MAX_PROBLEMS;
    request_note(
        request,
        (struct problem){ type, scratch_printf("%s; the endpoints are left as they are", why) });
    return false;
}

static bool give_up(struct request *request, const char *why)
{
    return request_refuse(request, PROBLEM_BAD_SETTING, why);
}

static const char *const enable_words[] = { "true", "false", NULL };
static const char *const node_address_words[] = { "InternalIP", "ExternalIP", NULL };

struct setting_form annotation_form(size_t n)
{
    static const struct setting_form own[] = {
        { "enable", enable_words, .needs_no_enable = true },
        { "targets" },
        { "backups" },
        { "selector" },
        { "node-selector" },
        { "node-address", node_address_words },
        { "sentinels" },
        { "drain" },
        { "share-with", .needs_no_enable = true },
        { "on-down", on_down_words, .needs_no_enable = true },
        { "why-ignore", .needs_no_enable = true },
    };

    return n < COUNT_OF(own) ? own[n] : check_setting_form(n - COUNT_OF(own));
}

static const char *known_name(size_t n)
{
    return annotation_form(n).name;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool is_known(const char *name)
{
    for (size_t i = 0; known_name(i); i++)
        if (strcmp(known_name(i), name) == 0)
            return true;
    return false;
}

/* The known name that this one is most likely a misspelling of, or NULL. */
static const char *meant_name(const char *name)
{
    const char *best = NULL;

    for (size_t i = 0; known_name(i); i++)
        if (is_nearly(name, known_name(i)) &&
            (!best || edit_distance(name, known_name(i)) < edit_distance(name, best)))
            best = known_name(i);
    return best;
}

static void note_unknown(struct request *request, const char *key)
{
    if (request->problem_count < MAX_NAMED)
        request_note(request,
                     (struct problem){
                         PROBLEM_UNKNOWN_ANNOTATION,
                         scratch_printf("%.83s is no known annotation, and is ignored", key) });
}

/* An annotation whose key is nearly one of ours. The Service's owner relies on a setting that is
 * not in force. */
struct misspelling {
    const char *message; /* NULL if there is none */
    bool is_of_enable;
};

static const cJSON *annotations_of(const struct service *service)
{
    const struct span metadata = span_member(span_of(service->text), "metadata");
    const cJSON *annotations = metadata.p ? json_tree(span_member(metadata, "annotations")) : NULL;

    return cJSON_IsObject(annotations) ? annotations : NULL;
}

/* Returns our annotations without their prefix, or NULL if no annotation has that prefix or a
 * misspelling of it. */
static cJSON *gather(struct request *request, const struct service *service,
                     struct misspelling *misspelling)
{
    const cJSON *annotations = annotations_of(service), *item;
    cJSON *ours = NULL;

    cJSON_ArrayForEach(item, annotations) {
        const char *name = name_after_our_prefix(span_of(item->string)).p, *meant;
        const char *value = cJSON_GetStringValue(item);
        const bool has_prefix = span_starts_with(span_of(item->string), OUR_PREFIX);

        if (!name)
            continue;
        ours = ours ? ours : cJSON_CreateObject();
        if (!value) /* a manifest from a file may leave true or 3 unquoted */
            value = cJSON_IsNull(item) ? "" : cJSON_PrintUnformatted(item);
        if (has_prefix && is_known(name)) {
            json_set(ours, name, cJSON_CreateString(text_trim(value)));
        } else if ((meant = meant_name(name)) && !misspelling->is_of_enable) {
            misspelling->is_of_enable = strcmp(meant, "enable") == 0;
            request->has_misspelt_list |=
                strcmp(meant, "targets") == 0 || strcmp(meant, "backups") == 0;
            misspelling->message =
                scratch_printf("%.100s is no known annotation (did you mean " OUR_PREFIX "%s?)",
                               item->string, meant);
        } else if (!meant && has_prefix) {
            note_unknown(request, item->string);
        }
    }
    return ours;
}

static struct target_list read_list(struct request *request, const char *name)
{
    const struct target_list list = targets_parse(json_text(request->settings, name));

    for (size_t i = 0; i < list.bad_count && i <= MAX_NAMED; i++) {
        const size_t more = i == MAX_NAMED ? list.bad_count - i - 1 : 0;

        request_note(request, (struct problem){
                                  PROBLEM_BAD_TARGET,
                                  scratch_printf(
                                      OUR_PREFIX "%s: skipped \"%.100s\": %s%s", name,
                                      list.bad[i].text, list.bad[i].why,
                                      more ? scratch_printf(" (and %zu more items)", more) : "") });
    }
    return list;
}

/* Counts the items that stand for addresses, and not for another Service. */
static size_t count_listed(const struct request *request)
{
    const struct target *target;
    size_t count = 0;

    for (size_t i = 0; (target = request_target(request, i)); i++)
        count += !target->service;
    return count;
}

static void note_family(struct request *request, const struct service *service)
{
    const struct target *target;

    for (size_t i = 0; (target = request_target(request, i)); i++) {
        if (target->name || target->service || service->families & FAMILY_BIT(target->addr.family))
            continue;
        request_note(request,
                     (struct problem){
                         PROBLEM_OTHER_FAMILY,
                         scratch_printf("%s is listed, but the cluster IP sends it no "
                                        "traffic: spec.ipFamilies lacks %s",
                                        target_format(target), family_name(target->addr.family)) });
        return;
    }
}

/* Notes the Service's fields that cannot work with listed targets, which are on no node. */
static void note_spec(struct request *request, const struct service *service)
{
    static const char *const policies[] = { "internalTrafficPolicy", "externalTrafficPolicy" };
    const cJSON *spec = json_get(service_json(service), "spec");
    const bool has_listed = count_listed(request) > 0;

    for (size_t i = 0; has_listed && i < COUNT_OF(policies); i++)
        if (text_equal(json_string(spec, policies[i]), "Local"))
            request_note(
                request,
                (struct problem){
                    PROBLEM_LOCAL_TRAFFIC_POLICY,
                    scratch_printf(
                        "spec.%s is Local, and listed targets are on no node, so kube-proxy sends "
                        "them none of that traffic; set it to Cluster, or use " OUR_PREFIX
                        "node-selector",
                        policies[i]) });
    if (has_listed && service->publish_not_ready)
        request_note(request,
                     (struct problem){ PROBLEM_CHECK_DECIDES,
                                       "spec.publishNotReadyAddresses never overrules a check: "
                                       "a target that fails stays not ready" });
    if (service->traffic != TRAFFIC_ANYWHERE &&
        (has_listed || (request->has_pods && service->traffic == TRAFFIC_SAME_ZONE)))
        request_note(request,
                     (struct problem){ PROBLEM_NO_ZONES,
                                       "spec.trafficDistribution has no effect: listed targets "
                                       "and selected pods are published with no zone" });
}

static bool read_drain(struct request *request)
{
    char *words = list_words(json_text(request->settings, "drain")), *rest, *word;
    struct buf drain = { 0 };
    struct target target;

    if (strlen(words) > MAX_DRAIN_BYTES)
        return give_up(request,
                       scratch_printf(OUR_PREFIX "drain is longer than %d bytes", MAX_DRAIN_BYTES));
    for (; (word = strtok_r(words, " ", &rest)); words = NULL)
        buf_printf(&drain, " %s", target_parse_item(word, &target) ? word : target_format(&target));
    buf_add_char(&drain, ' ');
    request->drain = buf_to_scratch(&drain);
    return true;
}

/* One bad item refuses the whole list, since skipping a Sentinel would change the majority. */
static bool read_sentinels(struct request *request)
{
    const struct target_list *list = &request->sentinels;

    request->sentinels = read_list(request, "sentinels");
    if (list->count > 0 && !json_filled(request->settings, "sentinel-master"))
        return give_up(request, OUR_PREFIX "sentinels needs " OUR_PREFIX "sentinel-master");
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].service)
            return give_up(
                request, OUR_PREFIX
                "sentinels takes addresses and host names, such as that of a headless Service");
    return list->bad_count == 0 ||
           give_up(request, "not all of " OUR_PREFIX "sentinels can be used");
}

static bool within_limits(struct request *request, const struct service *service)
{
    const size_t count = request->targets.count + request->backups.count;

    if (count - count_listed(request) > MAX_SERVICE_ITEMS)
        return request_refuse(request, PROBLEM_LIMIT_EXCEEDED,
                              scratch_printf("there are more than the limit of %d service: items",
                                             MAX_SERVICE_ITEMS));
    return count * service->port_count <= MAX_TARGET_PORTS ||
           request_refuse(request, PROBLEM_LIMIT_EXCEEDED,
                          scratch_printf("%zu targets with %zu ports each are more than the limit "
                                         "of %d targets times ports",
                                         count, service->port_count, MAX_TARGET_PORTS));
}

static bool read_lists(struct request *request)
{
    struct target_list *targets = &request->targets, *backups = &request->backups;

    *targets = read_list(request, "targets");
    *backups = read_list(request, "backups");
    if (targets->overflows || backups->overflows || targets->count + backups->count > MAX_TARGETS) {
        backups->count = smaller(backups->count, MAX_TARGETS - targets->count);
        request_note(request,
                     (struct problem){ PROBLEM_LIMIT_EXCEEDED,
                                       scratch_printf("only the first %d targets and backups are "
                                                      "used: that is the limit",
                                                      MAX_TARGETS) });
    }
    if (request->has_pods || request->has_nodes || targets->count + backups->count > 0)
        return true;
    if (targets->bad_count + backups->bad_count > 0)
        return give_up(request, "no target can be used");
    return json_get(request->settings, "targets") ||
           give_up(request, "neither " OUR_PREFIX "targets nor " OUR_PREFIX "selector is set");
}

static bool read_selector(struct request *request, const struct preset *preset)
{
    const char *text = json_text(request->settings, "selector");
    struct error err;

    request->has_pods = *text;
    if (request->has_pods && preset)
        return give_up(request, OUR_PREFIX "selector needs the targets pipeline, not cosmos");
    return selector_parse(text, &request->selector, &err) ||
           give_up(request, scratch_printf(OUR_PREFIX "selector: %s", err.text));
}

static bool read_node_selector(struct request *request, const struct preset *preset)
{
    const char *text = json_text(request->settings, "node-selector");
    const char *type = json_text(request->settings, "node-address");
    struct error err;

    request->has_nodes = *text;
    request->node_address = *type ? word_among(type, node_address_words) : node_address_words[0];
    if (!request->node_address)
        return give_up(request,
                       scratch_printf(OUR_PREFIX
                                      "node-address: \"%.63s\" is not InternalIP or ExternalIP",
                                      type));
    if (request->has_nodes && preset)
        return give_up(request, OUR_PREFIX "node-selector needs the targets pipeline, not cosmos");
    return strcmp(text, "*") == 0 || selector_parse(text, &request->node_selector, &err) ||
           give_up(request, scratch_printf(OUR_PREFIX "node-selector: %s", err.text));
}

static bool has_port(const struct service *service, const char *protocol, const char *name)
{
    for (size_t i = 0; i < service->port_count; i++)
        if (strcmp(service->ports[i].protocol, protocol) == 0 &&
            (!name || strcmp(service->ports[i].name, name) == 0))
            return true;
    return false;
}

static const char *port_problem(const struct request *request, const struct service *service,
                                const struct check *check)
{
    const char *protocol = check->type->is_datagram ? "UDP" : "TCP";
    const bool probes = count_listed(request) > 0 || request->has_nodes
                            ? check->probes_targets
                            : request->has_pods && check->probes_pods;
    bool own_ports = false;

    for (size_t i = 0; i < request->targets.count; i++)
        own_ports |=
            request->targets.items[i].port != 0 || name_is_srv(request->targets.items[i].name);
    if (!probes || check->port || has_port(service, protocol, check->port_name))
        return NULL;
    if (check->port_name)
        return scratch_printf(OUR_PREFIX "check-port: the Service has no %s port named \"%.63s\"",
                              protocol, check->port_name);
    if (own_ports && service->port_count == 0)
        return NULL;
    return scratch_printf("the Service has no %s port to probe: set " OUR_PREFIX
                          "check-port, or set " OUR_PREFIX "check to none",
                          protocol);
}

/* Notes settings that have no effect. Someone who sets check-path and forgets check would take an
 * open port for a healthy server. */
static void note_idle_settings(struct request *request, const struct check *check)
{
    const char *sentence = check_unused_setting(check, request->settings);

    if (sentence)
        request_note(request, (struct problem){ PROBLEM_UNUSED_ANNOTATION,
                                                scratch_printf(OUR_PREFIX "%s", sentence) });
}

static bool read_check(struct request *request, const struct service *service)
{
    const char *problem;
    struct error err;

    if (!check_read(request->settings, &request->check, &err))
        return give_up(request, scratch_printf(OUR_PREFIX "%s", err.text));
    problem = port_problem(request, service, &request->check);
    note_idle_settings(request, &request->check);
    return !problem || give_up(request, problem);
}

static bool read_spec(struct request *request, const struct service *service,
                      const struct preset *preset)
{
    if (service->external_name)
        return give_up(request, "a Service of type ExternalName has no endpoints");
    if (preset && service->selector.count > 0)
        return give_up(request,
                       "the Service has a spec.selector, so Kubernetes keeps its Endpoints");
    return true;
}

static void fill_in(cJSON *settings, const struct preset *preset)
{
    const bool is_cosmos =
        !json_filled(settings, "check") || strcasecmp(json_text(settings, "check"), "cosmos") == 0;
    const char *const defaults[][2] = {
        { "check", "cosmos" },
        { "check-port", is_cosmos ? "26657" : NULL },
        { "interval", scratch_printf("%" PRId64 "s", preset->sync_period_s) },
        { "timeout", "5s" },
        { "rise", "1" },
        { "fall", "1" },
        { "lag-from", "highest" },
    };

    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (defaults[i][1] && !json_filled(settings, defaults[i][0]))
            json_set(settings, defaults[i][0], cJSON_CreateString(defaults[i][1]));
}

/* Notes mistakes in on-down and share-with. They need no "enable", since other programs or Services
 * act on them. */
static void note_standalone(struct request *request, const struct service *service)
{
    const char *shared = json_text(request->settings, "share-with");
    char *words = list_words(shared), *rest, *word;
    struct problem problem;

    if (on_down_problem(service_json(service), &problem))
        request_note(request, problem);
    if (strcmp(shared, "*") == 0)
        request_note(request,
                     (struct problem){ PROBLEM_BAD_SETTING, OUR_PREFIX
                                       "share-with: \"*\" is ignored: name each namespace" });
    for (; (word = strtok_r(words, " ", &rest)); words = NULL) {
        if (dns_label_valid(word))
            continue;
        request_note(
            request,
            (struct problem){
                PROBLEM_BAD_SETTING,
                scratch_printf(OUR_PREFIX "share-with: \"%.63s\" is no namespace, and is ignored",
                               word) });
        break;
    }
}

static void read_settings(struct request *request, const struct service *service,
                          const struct preset *preset, struct misspelling misspelling)
{
    const char *enable = json_text(request->settings, "enable");

    note_standalone(request, service);
    if (*enable ? strcasecmp(enable, "false") == 0 : !misspelling.is_of_enable) {
        if (misspelling.message)
            request_note(request, (struct problem){ PROBLEM_BAD_SETTING, misspelling.message });
        return;
    }
    if (preset)
        fill_in(request->settings, preset);
    if (misspelling.message) {
        give_up(request, misspelling.message);
    } else if (!word_among(enable, enable_words)) {
        give_up(request,
                scratch_printf(OUR_PREFIX "enable: \"%.63s\" is neither true nor false", enable));
    } else if (read_spec(request, service, preset) && read_selector(request, preset) &&
               read_node_selector(request, preset) && read_lists(request) &&
               within_limits(request, service) && read_check(request, service) &&
               read_sentinels(request) && read_drain(request)) {
        request->mode = REQUEST_WANT;
        note_family(request, service);
        note_spec(request, service);
    }
}

bool service_is_annotated(const struct service *service)
{
    const cJSON *annotations = annotations_of(service), *item;

    cJSON_ArrayForEach(item, annotations)
        if (has_our_prefix_nearly(span_of(item->string)))
            return true;
    return false;
}

struct request request_read(const struct service *service, const struct preset *preset)
{
    struct request request = { .mode = REQUEST_OFF };
    struct misspelling misspelling = { 0 };

    request.settings = gather(&request, service, &misspelling);
    if (request.settings)
        read_settings(&request, service, preset, misspelling);
    return request;
}

struct request request_from_settings(const struct service *service, const struct preset *preset,
                                     cJSON *settings)
{
    struct request request = { .mode = REQUEST_OFF, .settings = settings };

    read_settings(&request, service, preset, (struct misspelling){ 0 });
    return request;
}

void request_free(struct request *request)
{
    check_free(&request->check);
    selector_free(&request->selector);
    selector_free(&request->node_selector);
}

bool service_is_shared_with(const struct service *lender, const char *namespace)
{
    return strcmp(lender->namespace, namespace) == 0 ||
           list_has_word(list_words(json_text(annotations_of(lender), OUR_PREFIX "share-with")),
                         namespace);
}
