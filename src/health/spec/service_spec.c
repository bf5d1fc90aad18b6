#include "health/spec/service_spec.h"

struct rules rules_read(const cJSON *record)
{
    const char *manager = json_filled(record, "manager");

    return (struct rules){ .manager = xstrdup(manager ? manager : "endpipe"),
                           .memory_namespace = xstrdup(json_filled(record, "memoryNamespace")),
                           .default_max_lag = json_int(record, "blockMiss", DEFAULT_MAX_LAG),
                           .is_cosmos = text_equal(json_string(record, "preset"), "cosmos") };
}

void rules_free(struct rules *rules)
{
    free(rules->manager);
    free(rules->memory_namespace);
    *rules = (struct rules){ 0 };
}

/* An item that cannot be read keeps its place, since a borrowed endpoint refers to its item by
 * index. */
static void add_items(struct group_spec *group, const cJSON *texts, bool backup)
{
    const cJSON *text;

    cJSON_ArrayForEach(text, texts) {
        struct list_item item = { .backup = backup, .is_service = true };
        struct target target = { 0 };

        if (group->item_count == MAX_TARGETS)
            return;
        if (cJSON_IsString(text) && !target_parse_item(text->valuestring, &target) &&
            !target.service)
            item = (struct list_item){ xstrdup(target.name), xstrdup(target.hostname), target.addr,
                                       target.port, backup };
        group->items = xreallocarray(group->items, group->item_count + 1, sizeof item);
        group->items[group->item_count++] = item;
    }
}

static void read_targets(struct service_spec *spec, const cJSON *want)
{
    struct group_spec *group = &spec->targets;
    const unsigned families = families_read(json_array(want, "families"));
    const int64_t limit = json_int(want, "addressLimit", MAX_TARGETS);
    struct check for_prober = group->check;

    for_prober.sentinel_master = NULL; /* or the prober would take the targets for Sentinels */
    group->probe_settings = xstrdup(check_probe_settings(&for_prober));
    add_items(group, json_array(want, "targets"), false);
    add_items(group, json_array(want, "backups"), true);
    group->address_limit = limit >= 0 && limit < MAX_TARGETS ? (size_t)limit : MAX_TARGETS;
    group->ports = port_set_hold(&spec->port_sets, ports_read(json_array(want, "ports")));
    group->families = families ? families : ALL_FAMILIES;
    group->drain = xstrdup(json_filled(want, "drain"));
    group->takes_selected = true;
    group->pairs_families = group->check.role == ROLE_PRIMARY;
}

/* Unless they are listed, the Sentinels are the Service's own targets, on another port. */
static void read_sentinels(struct service_spec *spec, const cJSON *want)
{
    static const struct port port = { .name = "", .protocol = "TCP", .number = SENTINEL_PORT };
    const cJSON *listed = json_array(want, "sentinels");
    struct group_spec *group = spec->sentinels = xcalloc(1, sizeof *group);
    struct error err;

    spec->pod_services = xstrdup(json_print(json_object(want, "podServices")));
    check_read(json_object(want, "settings"), &group->check, &err);
    text_replace(&group->check.port_name, NULL);
    group->check.port = 0;
    group->check.role = ROLE_NONE;
    group->check.rise = 1;
    group->probe_settings = xstrdup(check_probe_settings(&group->check));
    add_items(group, listed ? listed : json_array(want, "targets"), false);
    add_items(group, listed ? NULL : json_array(want, "backups"), false);
    group->address_limit = MAX_TARGETS;
    group->ports = port_set_hold(&spec->port_sets, (struct ports){ &port, 1 });
    group->families = listed ? ALL_FAMILIES : spec->targets.families;
    group->takes_selected = group->has_one_port = !listed;
    group->pairs_families = true;
}

static void read_template(struct service_spec *spec, const cJSON *want, const struct rules *rules)
{
    const char *hints = json_string(want, "hints");
    const enum family first = family_named(json_string(want, "firstFamily"));

    spec->uid = xstrdup(json_text(want, "uid"));
    spec->labels = xstrdup(json_print(json_object(want, "labels")));
    spec->terminating = json_tristate(want, "terminating") == TRI_TRUE;
    spec->hints = !hints ? HINTS_NONE : strcmp(hints, "node") == 0 ? HINTS_NODE : HINTS_ZONE;
    spec->endpoints = json_tristate(want, "twin") != TRI_TRUE ? ENDPOINTS_UNWANTED
                      : rules->is_cosmos                      ? ENDPOINTS_ALONE
                                                              : ENDPOINTS_COPY;
    spec->endpoints_families =
        first == FAMILY_COUNT || rules->is_cosmos ? ALL_FAMILIES : FAMILY_BIT(first);
    spec->lists_hash = hash_text(hash_text(0, json_print(json_array(want, "targets"))),
                                 json_print(json_array(want, "backups")));
}

struct service_spec *service_spec_read(const cJSON *want, const struct rules *rules,
                                       struct error *err)
{
    const cJSON *settings = json_object(want, "settings");
    struct service_spec *spec;
    struct check check;

    if (!check_read(settings, &check, err))
        return NULL;
    check.lenient = check.all_ports_open = rules->is_cosmos && check.type->has_lenient_preset;
    if (!json_get(settings, "max-lag") && check.type->reads_height)
        check.max_lag = rules->default_max_lag;
    spec = xcalloc(1, sizeof *spec);
    spec->targets.check = check;
    read_template(spec, want, rules);
    read_targets(spec, want);
    if (check.sentinel_master)
        read_sentinels(spec, want);
    return spec;
}

static void free_group(struct service_spec *spec, struct group_spec *group)
{
    for (size_t i = 0; i < group->item_count; i++) {
        free(group->items[i].name);
        free(group->items[i].hostname);
    }
    free(group->items);
    check_free(&group->check);
    port_set_release(&spec->port_sets, group->ports);
    free(group->probe_settings);
    free(group->drain);
}

void service_spec_free(struct service_spec *spec)
{
    if (!spec)
        return;
    free_group(spec, &spec->targets);
    if (spec->sentinels)
        free_group(spec, spec->sentinels);
    free(spec->sentinels);
    free(spec->pod_services);
    free(spec->uid);
    free(spec->labels);
    free(spec);
}
