#include "manifests.h"

enum { MAX_DECLARATIONS = 256 };

#define LENDER_NAMESPACE "depot"

struct declared declared;

static struct declaration {
    int version;
    struct declared declared;
} declarations[MAX_DECLARATIONS];
static int declaration_count;

static void remember(void)
{
    if (declaration_count == MAX_DECLARATIONS)
        diag_die(EXIT_CONFIG, "the model has run out of declarations");
    declarations[declaration_count++] = (struct declaration){ api.version, declared };
}

const struct declared *declared_at(int version)
{
    int at = declaration_count - 1;

    while (at > 0 && declarations[at].version > version)
        at--;
    return &declarations[at].declared;
}

/* The metadata's further members, and those after it, are JSON with single quotes. */
static cJSON *manifest_for(const struct object *object, const char *metadata, const char *rest)
{
    char *text = scratch_printf(
        "{'apiVersion':'%s','kind':'%s','metadata':{'name':'%s','namespace':'%s',%s},%s}",
        kinds[object->kind].api_version, kinds[object->kind].name, object->name, object->namespace,
        metadata, rest);

    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json_tree(span_of(text));
}

static void put_service(struct object *object, cJSON *annotations)
{
    cJSON *manifest = manifest_for(
        object, "'annotations':{}",
        scratch_printf(
            "'spec':{'ipFamilies':['IPv4'],'ports':[{'protocol':'TCP','port':%d,'targetPort':%d}]}",
            SERVER_PORT, SERVER_PORT));

    json_set(json_get(manifest, "metadata"), "annotations", annotations);
    cluster_put(object, manifest);
}

static void annotate(cJSON *annotations, const char *name, const char *value)
{
    if (value && *value)
        json_set(annotations, scratch_printf(OUR_PREFIX "%s", name), cJSON_CreateString(value));
}

/* Leaves out a value that is implied anyway, unless this history writes those too. */
static void annotate_unless(bool is_implied, cJSON *annotations, const char *name,
                            const char *value)
{
    if (!is_implied || setup.writes_defaults)
        annotate(annotations, name, value);
}

static const char *number_text(int number)
{
    return scratch_printf("%d", number);
}

static void add_item(struct buf *list, const char *item)
{
    buf_printf(list, "%s%s", list->len ? ", " : "", item);
}

static const char *list_of(uint64_t by_address, uint64_t by_name)
{
    struct buf list = { 0 };

    for (int place = 0; place < setup.servers; place++) {
        const int server = (declared.first_listed + place) % setup.servers;

        if (is_in(by_name, server))
            add_item(&list, server_host_name(server));
        FOR_EACH_IN(address, is_in(by_address, server) ? network.addresses[server] : 0)
            add_item(&list, address_text(address));
    }
    return list.len ? buf_to_scratch(&list) : "";
}

static const char *pod_name(int server)
{
    return scratch_printf("db-%c", 'a' + server);
}

static const char *drain_list(void)
{
    struct buf list = { 0 };

    if (setup.listing != LISTING_PODS)
        return list_of(declared.drained, 0);
    FOR_EACH_IN(server, declared.drained)
        add_item(&list, pod_name(server));
    return list.len ? buf_to_scratch(&list) : "";
}

static void annotate_targets(cJSON *annotations)
{
    const uint64_t backups = bit_of(setup.backup);
    const char *targets =
        setup.listing == LISTING_ONE_NAME
            ? MOVING_NAME
            : list_of(declared.by_address & ~backups, declared.by_name & ~backups);

    annotate(annotations, "targets",
             declared.borrows ? scratch_printf("%s service:" LENDER_NAMESPACE "/lender", targets)
                              : targets);
    annotate(annotations, "backups",
             list_of(declared.by_address & backups, declared.by_name & backups));
    annotate(annotations, "selector", setup.listing == LISTING_PODS ? "app=db" : NULL);
    annotate(annotations, "drain", drain_list());
}

static void annotate_check(cJSON *annotations)
{
    static const char *const checks[] = { "postgres", "mysql", "redis",   "redis",
                                          "http",     "tcp",   "postgres" };

    annotate(annotations, "check", checks[setup.sort]);
    if (setup.sort != SORT_PLAIN && setup.sort != SORT_AGENT)
        annotate(annotations, "profile", "db");
    annotate(annotations, "interval", scratch_printf("%dms", INTERVAL_MS));
    annotate(annotations, "timeout", scratch_printf("%dms", declared.timeout_ms));
    annotate_unless(setup.rise == (has_primary() ? 1 : 2), annotations, "rise",
                    number_text(setup.rise));
    annotate_unless(setup.fall == 3, annotations, "fall", number_text(setup.fall));
}

static void annotate_policies(cJSON *annotations)
{
    static const char *const all_down[] = { "keep", "empty", "all" };

    annotate_unless(setup.all_down == ON_ALL_DOWN_KEEP, annotations, "all-down",
                    all_down[setup.all_down]);
    if (setup.max_ready)
        annotate(annotations, "max-ready", number_text(setup.max_ready));
    if (setup.sort == SORT_READERS)
        annotate(annotations, "role", "replica");
}

static void annotate_primary(cJSON *annotations)
{
    static const char *const two_primaries[] = { "keep", "none", "newest" };
    struct buf sentinels = { 0 };

    annotate_unless(setup.sort == SORT_SENTINEL, annotations, "role", "primary");
    annotate_unless(setup.two_primaries == ON_RIVAL_KEEP, annotations, "two-primaries",
                    two_primaries[setup.two_primaries]);
    annotate(annotations, "accept-primary", declared.accepted);
    if (setup.sort != SORT_SENTINEL)
        return;
    annotate(annotations, "sentinel-master", "main");
    if (setup.sentinels_share_hosts)
        return;
    for (int sentinel = 0; sentinel < SENTINELS; sentinel++)
        add_item(&sentinels, address_text(sentinel_address(sentinel)));
    annotate(annotations, "sentinels", buf_to_scratch(&sentinels));
}

/* The typo is in the setting that would do most harm if it were only ignored. */
static void make_typo(cJSON *annotations)
{
    const char *name = setup.sort == SORT_SENTINEL ? "sentinel-master"
                       : has_role()                ? "role"
                                                   : "check";
    cJSON *value;

    if (declared.typo == TYPO_NO_CHECK && has_role()) {
        json_set(annotations, OUR_PREFIX "check", NULL);
    } else if (declared.typo == TYPO_IN_NAME || declared.typo == TYPO_IN_PREFIX) {
        value = cJSON_DetachItemFromObject(annotations, scratch_printf(OUR_PREFIX "%s", name));
        json_set(annotations,
                 declared.typo == TYPO_IN_NAME
                     ? scratch_printf(OUR_PREFIX "%.*s", (int)strlen(name) - 1, name)
                     : scratch_printf("endpoint-controler/%s", name),
                 value);
    } else if (declared.typo != TYPO_NONE) {
        annotate(annotations, "fall", "thre");
    }
}

void declare_service(void)
{
    struct object *service = cluster_object(KIND_SERVICE, NAMESPACE, SERVICE);
    cJSON *annotations = cJSON_CreateObject();

    annotate(annotations, "enable", declared.is_enabled ? "true" : "false");
    annotate_targets(annotations);
    annotate_check(annotations);
    annotate_policies(annotations);
    if (has_primary())
        annotate_primary(annotations);
    make_typo(annotations);
    declared.incarnation += declared.exists && !exists(service->latest);
    if (declared.exists) {
        TELL("the Service has %s", cJSON_PrintUnformatted(annotations));
        put_service(service, annotations);
    } else {
        cluster_delete(service);
    }
    remember();
}

static void put_pod(const char *name, int address, bool is_ready)
{
    struct object *pod = cluster_object(KIND_POD, NAMESPACE, name);

    TELL("the pod %s is %s", name,
         !address ? "deleted"
                  : scratch_printf("at .%d, and %s", address, is_ready ? "ready" : "not ready"));
    if (!address) {
        cluster_delete(pod);
        return;
    }
    cluster_put(pod, manifest_for(pod, "'labels':{'app':'db'}",
                                  scratch_printf("'spec':{'nodeName':'node'},'status':{'phase':"
                                                 "'Running','podIP':'%s','podIPs':[{'ip':'%s'}],"
                                                 "'conditions':[{'type':'Ready','status':'%s'}]}",
                                                 address_text(address), address_text(address),
                                                 is_ready ? "True" : "False")));
}

void declare_pod(int server)
{
    put_pod(pod_name(server), declared.pod_address[server], !is_in(declared.unready_pods, server));
    remember();
}

void declare_lost_pod(int address)
{
    put_pod("a-lost-pod", address, false);
}

void declare_lender(void)
{
    struct object *slice = cluster_object(KIND_SLICE, LENDER_NAMESPACE, "lender-1");
    cJSON *annotations = cJSON_CreateObject();
    const char *endpoints;

    annotate(annotations, "share-with", declared.is_shared ? NAMESPACE : NULL);
    put_service(cluster_object(KIND_SERVICE, LENDER_NAMESPACE, "lender"), annotations);
    remember();
    if (exists(slice->latest))
        return;
    endpoints = scratch_printf(
        "'addressType':'IPv4','ports':[{'port':%d}],'endpoints':[{'addresses':['%s'],"
        "'targetRef':{'kind':'Pod','namespace':'%s','name':'lent'}}]",
        SERVER_PORT, address_text(LENT_ADDRESS), LENDER_NAMESPACE);
    cluster_put(slice,
                manifest_for(slice, "'labels':{'" LABEL_SERVICE_NAME "':'lender'}", endpoints));
}

void declare_neighbour(const char *name, int addresses)
{
    struct object *service = cluster_object(KIND_SERVICE, NAMESPACE, name);
    cJSON *annotations = cJSON_CreateObject();
    struct buf list = { 0 };

    TELL("the Service %s lists %d addresses", name, addresses);
    if (addresses == 0) {
        cluster_delete(service);
        return;
    }
    for (int i = 0; i < addresses; i++)
        buf_printf(&list, "198.18.%d.%d ", i / 250, 1 + i % 250);
    annotate(annotations, "enable", "true");
    annotate(annotations, "targets", buf_to_scratch(&list));
    put_service(service, annotations);
}

void manifests_begin(void)
{
    declaration_count = 0;
    declared = (struct declared){ .exists = true, .is_enabled = true, .timeout_ms = 500 };
    declared.first_listed = draw(setup.servers);
    if (setup.listing == LISTING_POOLERS)
        declared.by_address = all_servers();
    if (setup.listing == LISTING_TARGETS) {
        declared.by_name = one_in(2) ? (uint64_t)draw((int)all_servers() + 1) : 0;
        declared.by_address = (all_servers() & ~declared.by_name) | bit_of(draw(setup.servers));
    }
    FOR_EACH_IN(server, setup.listing == LISTING_PODS ? all_servers() : 0) {
        declared.pod_address[server] = address_of(server);
        declare_pod(server);
    }
    declare_service();
}
