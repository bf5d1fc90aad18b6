#include "check/annotations.h"

#include <inttypes.h>
#include <strings.h>

#include "base/typo.h"
#include "check/spec.h"
#include "k8s/labels.h"

enum { MAX_NAMED = 3 }; /* past that many of a sort, problems are counted */

static void note(struct request *request, struct event_text notice)
{
    if (request->problem_count < MAX_PROBLEMS)
        request->problems[request->problem_count++] = notice;
}

/* Says why nothing will be written, even if that takes the place of a lesser problem. */
static bool give_up(struct request *request, const char *why)
{
    request->problem_count -= request->problem_count == MAX_PROBLEMS;
    note(request,
         (struct event_text){ true, "BadSetting",
                              scratch_printf("%s; the endpoints are left as they are", why) });
    return false;
}

static const char *known_name(size_t n)
{
    static const char *const own[] = { "enable", "targets", "backups", "selector" };

    return n < COUNT_OF(own) ? own[n] : check_setting_name(n - COUNT_OF(own));
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void note_unknown(struct request *request, const char *name)
{
    const char *hint = "";
    size_t best = 3;

    for (size_t i = 0; known_name(i); i++) {
        const size_t distance = edit_distance(name, known_name(i));

        if (distance < best)
            hint = scratch_printf("; did you mean %s?", known_name(i));
        best = smaller(best, distance);
    }
    if (request->problem_count < MAX_NAMED)
        note(request,
             (struct event_text){ true, "UnknownAnnotation",
                                  scratch_printf(OUR_PREFIX "%.63s is no known annotation, "
                                                            "and is ignored%s",
                                                 name, hint) });
}

/* Our annotations, without their prefix. */
static cJSON *gather(struct request *request, const struct service *service)
{
    const cJSON *metadata = json_get(service_json(service), "metadata"), *item;
    cJSON *ours = cJSON_CreateObject();

    cJSON_ArrayForEach(item, json_object(metadata, "annotations")) {
        const char *name, *value = cJSON_GetStringValue(item);
        size_t n = 0;

        if (strncmp(item->string, OUR_PREFIX, strlen(OUR_PREFIX)) != 0)
            continue;
        name = item->string + strlen(OUR_PREFIX);
        while (known_name(n) && strcmp(known_name(n), name) != 0)
            n++;
        if (!value) /* a manifest that never met a server may leave true or 3 unquoted */
            value = cJSON_IsNull(item) ? "" : cJSON_PrintUnformatted(item);
        if (known_name(n))
            json_set(ours, name, cJSON_CreateString(text_trim(value)));
        else
            note_unknown(request, name);
    }
    return ours;
}

static struct target_list read_list(struct request *request, const char *name)
{
    const struct target_list list = targets_parse(json_text(request->settings, name));

    for (size_t i = 0; i < list.bad_count && i <= MAX_NAMED; i++) {
        const size_t more = i == MAX_NAMED ? list.bad_count - i - 1 : 0;

        note(request,
             (struct event_text){
                 true, "BadTarget",
                 scratch_printf(OUR_PREFIX "%s: skipped \"%.100s\": %s%s", name, list.bad[i].text,
                                list.bad[i].why,
                                more ? scratch_printf(" (and %zu more items)", more) : "") });
    }
    return list;
}

static void note_family(struct request *request, const struct service *service)
{
    for (size_t i = 0; i < request->targets.count + request->backups.count; i++) {
        const struct target *target = i < request->targets.count
                                          ? &request->targets.items[i]
                                          : &request->backups.items[i - request->targets.count];

        if (target->name || service->families & FAMILY_BIT(target->addr.family))
            continue;
        note(request,
             (struct event_text){ false, "OtherFamily",
                                  scratch_printf("%s is listed, but the cluster IP sends it no "
                                                 "traffic: spec.ipFamilies lacks %s",
                                                 target_format(target),
                                                 family_name(target->addr.family)) });
        return;
    }
}

static bool read_lists(struct request *request)
{
    struct target_list *targets = &request->targets, *backups = &request->backups;

    *targets = read_list(request, "targets");
    *backups = read_list(request, "backups");
    if (targets->overflows || backups->overflows || targets->count + backups->count > MAX_TARGETS) {
        backups->count = smaller(backups->count, MAX_TARGETS - targets->count);
        note(request,
             (struct event_text){ true, "LimitExceeded",
                                  scratch_printf("only the first %d targets and backups are "
                                                 "used: that is the limit",
                                                 MAX_TARGETS) });
    }
    if (request->has_pods || targets->count + backups->count > 0)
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

static bool has_tcp_port(const struct service *service, const char *name)
{
    for (size_t i = 0; i < service->port_count; i++)
        if (strcmp(service->ports[i].protocol, "TCP") == 0 &&
            (!name || strcmp(service->ports[i].name, name) == 0))
            return true;
    return false;
}

static const char *port_problem(const struct request *request, const struct service *service,
                                const struct check *check)
{
    const bool listed = request->targets.count + request->backups.count > 0;
    bool own_ports = false;

    for (size_t i = 0; i < request->targets.count; i++)
        own_ports |= request->targets.items[i].port != 0;

    if (!(listed ? check->probes_targets : check->probes_pods) || check->port ||
        has_tcp_port(service, check->port_name))
        return NULL;
    if (check->port_name)
        return scratch_printf(OUR_PREFIX "check-port: the Service has no TCP port named \"%.63s\"",
                              check->port_name);
    if (own_ports && service->port_count == 0)
        return NULL;
    return "the Service has no TCP port to probe: set " OUR_PREFIX "check-port, or set " OUR_PREFIX
           "check to none";
}

/* Someone who gives a path and forgets the check would take an open port for a healthy server. */
static void note_idle_settings(struct request *request, const struct check *check)
{
    const char *name = check_unused_setting(check, request->settings);

    if (!name)
        return;
    note(request,
         (struct event_text){ true, "UnusedAnnotation",
                              check->type->connects_only
                                  ? scratch_printf(OUR_PREFIX "%s has no effect until " OUR_PREFIX
                                                              "check is set to http or the like",
                                                   name)
                                  : scratch_printf(OUR_PREFIX "%s has no effect on a %s check",
                                                   name, check->type->name) });
}

static bool read_check(struct request *request, const struct service *service)
{
    const char *problem;
    struct check check;
    struct error err;

    if (!check_read(request->settings, &check, &err))
        return give_up(request, scratch_printf(OUR_PREFIX "%s", err.text));
    problem = port_problem(request, service, &check);
    note_idle_settings(request, &check);
    check_free(&check);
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

struct request request_read(const struct service *service, const struct preset *preset)
{
    struct request request = { .mode = REQUEST_OFF };
    const char *enable;

    if (!strstr(service->text, "endpoint-controller"))
        return request;
    request.settings = gather(&request, service);
    enable = json_text(request.settings, "enable");
    if (!*enable || strcasecmp(enable, "false") == 0)
        return request;
    request.mode = REQUEST_LEAVE;
    if (preset)
        fill_in(request.settings, preset);
    if (strcasecmp(enable, "true") != 0) {
        give_up(&request,
                scratch_printf(OUR_PREFIX "enable: \"%.63s\" is neither true nor false", enable));
    } else if (read_spec(&request, service, preset) && read_selector(&request, preset) &&
               read_lists(&request) && read_check(&request, service)) {
        request.mode = REQUEST_WANT;
        note_family(&request, service);
    }
    return request;
}

void request_free(struct request *request)
{
    selector_free(&request->selector);
}
