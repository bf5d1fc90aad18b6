#include "compute/jobs/self_register/settings.h"

#include <ctype.h>
#include <strings.h>

#include "base/mem.h"
#include "k8s/validate.h"

enum { MOST_PORTS = 100 };

#define DECKHOUSE_SERVICE "d8-system/deckhouse"

struct given {
    const char *service, *ports, *labels, *pod, *pod_ip, *pod_uid, *node;
    bool remove_selector;
};

static struct given flags;

const struct opt registration_options[] = {
    { "service", "NAMESPACE/NAME", "the Service to stand behind", .text = &flags.service },
    { "ports", "NAME=PORT,...", "the pod's ports; PORT may end in /UDP or /SCTP",
      .text = &flags.ports },
    { "labels", "KEY=VALUE,...", "labels for what is written", .text = &flags.labels },
    { "pod", "NAME", "this pod's name", .text = &flags.pod },
    { "pod-ip", "ADDRESS,...", "its address, or one of each family", .text = &flags.pod_ip },
    { "pod-uid", "UID", "its uid", .text = &flags.pod_uid },
    { "node", "NAME", "its node", .text = &flags.node },
    { "remove-selector", NULL, "take the Service over from Kubernetes' controllers",
      .flag = &flags.remove_selector },
    { 0 }
};

/* Deckhouse's variables stand in for options, and without --service they bring its defaults. */
static bool add_deckhouse(struct given *given, struct error *err)
{
    const struct {
        const char *name, **slot;
    } variables[] = { { "ADDON_OPERATOR_LISTEN_ADDRESS", &given->pod_ip },
                      { "DECKHOUSE_NODE_NAME", &given->node },
                      { "DECKHOUSE_POD", &given->pod } };
    bool preset = false;

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i].name);

        preset = preset || (value && !given->service);
        if (value && *value && !*variables[i].slot)
            *variables[i].slot = value;
    }
    if (!preset)
        return true;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (!*variables[i].slot)
            return error_set(err, "%s is empty or not set", variables[i].name);
    given->service = DECKHOUSE_SERVICE;
    given->remove_selector = true;
    if (!given->ports)
        given->ports = "self=9650,webhook=9651,debug-server=9652";
    if (!given->labels)
        given->labels = "app=deckhouse,heritage=deckhouse,module=deckhouse";
    return true;
}

/* Cuts the next piece off a text in scratch, without the white space around it. */
static char *next_piece(char **rest, const char *separator)
{
    char *piece = strsep(rest, separator);

    while (piece && isspace((unsigned char)*piece))
        piece++;
    for (size_t len = piece ? strlen(piece) : 0; len && isspace((unsigned char)piece[len - 1]);)
        piece[--len] = '\0';
    return piece;
}

static bool read_service(struct registration *registration, const char *text, struct error *err)
{
    char *name = scratch_printf("%s", text);
    const char *namespace = strsep(&name, "/");

    if (!name || !dns_label_valid(namespace) || !dns_label_valid(name))
        return error_set(err, "--service: \"%s\" is not NAMESPACE/NAME", text);
    registration->namespace = xstrdup(namespace);
    registration->service = xstrdup(name);
    return true;
}

static bool read_ips(struct registration *registration, const char *text, struct error *err)
{
    char *rest = scratch_printf("%s", text);
    unsigned families = 0;
    struct ip addr;

    for (const char *piece; (piece = next_piece(&rest, ","));) {
        if (!ip_parse(piece, &addr))
            return error_set(err, "\"%s\" is not an IP address", piece);
        if (ip_unpublishable(&addr))
            return error_set(err, "%s is %s, and cannot be an endpoint", piece,
                             ip_unpublishable(&addr));
        if (families & FAMILY_BIT(addr.family))
            return error_set(err, "%s is a second %s address", piece, family_name(addr.family));
        families |= FAMILY_BIT(addr.family);
        registration->ips[registration->ip_count++] = addr;
    }
    return true;
}

static const char *protocol_named(const char *text)
{
    static const char *const protocols[] = { "TCP", "UDP", "SCTP" };

    for (size_t i = 0; i < COUNT_OF(protocols); i++)
        if (strcasecmp(text ? text : "TCP", protocols[i]) == 0)
            return protocols[i];
    return NULL;
}

static bool add_port(cJSON *ports, const char *text, struct error *err)
{
    char *rest = scratch_printf("%s", text), *end;
    const char *name = strchr(rest, '=') ? next_piece(&rest, "=") : "";
    const long number = strtol(next_piece(&rest, "/"), &end, 10);
    cJSON *port;

    if (*end || number < 1 || number > UINT16_MAX)
        return error_set(err, "\"%s\" is not NAME=PORT, with a port from 1 to 65535", text);
    if (!protocol_named(rest))
        return error_set(err, "\"%s\": the protocol is TCP, UDP or SCTP", text);
    if (*name && !dns_label_valid(name))
        return error_set(err, "\"%s\": a name has lower-case letters, digits and dashes", text);
    if (cJSON_GetArraySize(ports) == MOST_PORTS)
        return error_set(err, "there are more than %d", MOST_PORTS);
    cJSON_ArrayForEach(port, ports)
        if (!*name || !json_get(port, "name") || text_equal(json_string(port, "name"), name))
            return error_set(err, "\"%s\": each of several ports needs a name of its own", text);
    cJSON_AddItemToArray(ports, port = cJSON_CreateObject());
    json_set(port, "name", *name ? cJSON_CreateString(name) : NULL);
    json_set(port, "port", cJSON_CreateNumber((double)number));
    json_set(port, "protocol", cJSON_CreateString(protocol_named(rest)));
    return true;
}

static bool add_label(cJSON *labels, const char *text, struct error *err)
{
    char *rest = scratch_printf("%s", text);
    const char *key = next_piece(&rest, "="), *value = next_piece(&rest, "");

    if (!value || !label_key_valid(key) || !label_value_valid(value))
        return error_set(err, "\"%s\" is not a label's KEY=VALUE", text);
    json_set(labels, key, cJSON_CreateString(value));
    return true;
}

/* Adds each item of a comma-separated list, which may be NULL, to the tree. Returns the tree's JSON
 * on the heap, or NULL on error. */
static char *read_list(const char *list, cJSON *tree,
                       bool (*add)(cJSON *, const char *, struct error *), struct error *err)
{
    char *rest = list ? scratch_printf("%s", list) : NULL;
    struct buf text = { 0 };

    for (const char *piece; (piece = next_piece(&rest, ","));)
        if (!add(tree, piece, err))
            return NULL;
    json_add_tree(&text, tree);
    return buf_take(&text);
}

static bool check_given(const struct given *given, struct error *err)
{
    const struct {
        const char *option, *value;
    } needed[] = { { "--service", given->service },
                   { "--ports", given->ports },
                   { "--pod", given->pod },
                   { "--pod-ip", given->pod_ip } };

    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!needed[i].value)
            return error_set(err, "%s is needed", needed[i].option);
    if (!dns_name_valid(given->pod))
        return error_set(err, "\"%s\" cannot be the name of a pod", given->pod);
    if (given->node && !dns_name_valid(given->node))
        return error_set(err, "\"%s\" cannot be the name of a node", given->node);
    if (given->pod_uid && !label_value_valid(given->pod_uid))
        return error_set(err, "\"%s\" cannot be the uid of a pod", given->pod_uid);
    return true;
}

bool registration_read(struct registration *registration, struct error *err)
{
    struct given given = flags;

    if (!add_deckhouse(&given, err) || !check_given(&given, err) ||
        !read_service(registration, given.service, err))
        return false;
    if (!read_ips(registration, given.pod_ip, err))
        return error_wrap(err, "%s", flags.pod_ip ? "--pod-ip" : "ADDON_OPERATOR_LISTEN_ADDRESS");
    registration->ports = read_list(given.ports, cJSON_CreateArray(), add_port, err);
    if (!registration->ports)
        return error_wrap(err, "--ports");
    registration->labels = read_list(given.labels, cJSON_CreateObject(), add_label, err);
    if (!registration->labels)
        return error_wrap(err, "--labels");
    registration->pod = given.pod;
    registration->pod_uid = given.pod_uid;
    registration->node = given.node;
    registration->remove_selector = given.remove_selector;
    registration->deckhouse = text_equal(given.service, DECKHOUSE_SERVICE);
    flags = given; /* so that START records what Deckhouse's variables stood for */
    return true;
}

void registration_clear(struct registration *registration)
{
    free(registration->namespace);
    free(registration->service);
    free(registration->ports);
    free(registration->labels);
}
