#include "why/path/resolver.h"

#include <strings.h>

#include "base/mem.h"
#include "why/path/wording.h"

enum { CLUSTER_NDOTS = 5, MOST_NDOTS = 15 };

static char *without_final_dot(const char *name)
{
    const size_t len = strlen(name);

    return scratch_copy(name, len && name[len - 1] == '.' ? len - 1 : len);
}

static void read_options(struct pod_resolver *resolver, const cJSON *options)
{
    const cJSON *option;

    cJSON_ArrayForEach(option, options) {
        if (strcmp(json_text(option, "name"), "ndots") == 0)
            resolver->ndots = strtol(json_text(option, "value"), NULL, 10);
        resolver->uses_tcp |= strcmp(json_text(option, "name"), "use-vc") == 0;
    }
    resolver->ndots = resolver->ndots > MOST_NDOTS ? MOST_NDOTS : resolver->ndots;
}

/* The kubelet puts the nameservers of dnsConfig after those of the dnsPolicy, so they are asked
 * first only under the policy
 * None. */
struct pod_resolver resolver_of(const cJSON *pod_spec, const char *namespace)
{
    const char *policy = json_text(pod_spec, "dnsPolicy");
    const cJSON *config = json_get(pod_spec, "dnsConfig"), *search;
    const cJSON *searches = json_array(config, "searches");
    const char *first =
        cJSON_GetStringValue(cJSON_GetArrayItem(json_array(config, "nameservers"), 0));
    struct pod_resolver resolver = { NAMESERVER_NODE, .searches = cJSON_CreateArray(), .ndots = 1 };

    if (strcmp(policy, "None") == 0) {
        resolver.nameserver = NAMESERVER_LISTED;
        resolver.address = first ? first : "";
        resolver.setting = "its dnsPolicy is None";
    } else if (strcmp(policy, "Default") == 0) {
        resolver.setting = "its dnsPolicy is Default";
    } else if (json_tristate(pod_spec, "hostNetwork") == TRI_TRUE &&
               strcmp(policy, "ClusterFirstWithHostNet") != 0) {
        resolver.setting = "it has hostNetwork without the dnsPolicy ClusterFirstWithHostNet";
    } else {
        resolver.nameserver = NAMESERVER_CLUSTER;
        resolver.ndots = CLUSTER_NDOTS;
        names_add(resolver.searches, scratch_printf("%s.svc." CLUSTER_DOMAIN, namespace));
        names_add(resolver.searches, "svc." CLUSTER_DOMAIN);
        names_add(resolver.searches, CLUSTER_DOMAIN);
    }
    cJSON_ArrayForEach(search, searches)
        if (cJSON_IsString(search) && *without_final_dot(search->valuestring))
            names_add(resolver.searches, without_final_dot(search->valuestring));
    read_options(&resolver, json_array(config, "options"));
    return resolver;
}

bool resolver_tries_bare_first(const struct pod_resolver *resolver, const char *host)
{
    int64_t dots = 0;

    for (const char *p = host; *p; p++)
        dots += *p == '.';
    return dots >= resolver->ndots;
}

cJSON *resolver_candidates(const struct pod_resolver *resolver, const char *host)
{
    const char *bare = without_final_dot(host);
    const bool is_absolute = strcmp(bare, host) != 0;
    const bool is_bare_first = is_absolute || resolver_tries_bare_first(resolver, host);
    const cJSON *searches = is_absolute ? NULL : resolver->searches, *search;
    cJSON *names = cJSON_CreateArray();

    if (is_bare_first)
        names_add(names, bare);
    cJSON_ArrayForEach(search, searches)
        names_add(names, scratch_printf("%s.%s", bare, search->valuestring));
    if (!is_bare_first)
        names_add(names, bare);
    return names;
}

const char *hosts_file_address(const cJSON *pod_spec, const char *host)
{
    const cJSON *aliases = json_array(pod_spec, "hostAliases"), *alias, *name;

    if (strcmp(host, "localhost") == 0)
        return "127.0.0.1";
    cJSON_ArrayForEach(alias, aliases) {
        const cJSON *names = json_array(alias, "hostnames");

        cJSON_ArrayForEach(name, names)
            if (cJSON_IsString(name) && strcasecmp(name->valuestring, host) == 0)
                return json_text(alias, "ip");
    }
    return NULL;
}

bool name_is_under(const char *name, const char *domain)
{
    const char *bare = without_final_dot(name);
    const size_t len = strlen(bare), tail = strlen(domain);

    return len > tail && bare[len - tail - 1] == '.' && strcmp(bare + len - tail, domain) == 0;
}

bool service_name_parse(const char *full_name, struct service_name *name)
{
    static const char zone[] = "svc." CLUSTER_DOMAIN;
    char *rest = without_final_dot(full_name);
    const char *labels[3];
    size_t count = 0;

    if (!name_is_under(rest, zone))
        return false;
    rest[strlen(rest) - sizeof zone] = '\0';
    while (rest && count < COUNT_OF(labels))
        if (!*(labels[count++] = strsep(&rest, ".")))
            return false;
    if (rest || count < 2)
        return false;
    *name = (struct service_name){ count == 3 ? labels[0] : NULL, labels[count - 2],
                                   labels[count - 1] };
    return true;
}

bool endpoint_goes_by(const struct endpoint *endpoint, const char *hostname)
{
    char *dashed = scratch_printf("%s", endpoint->address ? endpoint->address : "");

    if (endpoint->hostname && *endpoint->hostname)
        return strcmp(endpoint->hostname, hostname) == 0;
    for (char *p = dashed; (p = strpbrk(p, ".:"));)
        *p = '-';
    return strcmp(dashed, hostname) == 0;
}
