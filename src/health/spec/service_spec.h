/* What a CHECK record asks for one Service, as typed values that never change afterwards. */
#ifndef HEALTH_SPEC_SERVICE_SPEC_H
#define HEALTH_SPEC_SERVICE_SPEC_H

#include "check/spec.h"
#include "check/target.h"
#include "health/spec/port_set.h"

/* The settings for all Services, from the first CHECK record. */
struct rules {
    char *manager;
    char *memory_namespace; /* NULL if the input does not show the Leases that keep memory */
    int64_t default_max_lag;
    bool is_cosmos;
};

/* An item of a list of targets. It owns its texts. See struct target for the first four members. */
struct list_item {
    char *name, *hostname;
    struct ip addr;
    uint16_t port;
    bool backup;
    bool is_service; /* a placeholder for a service: item; its endpoints arrive separately */
};

/* Addresses that all get the same check: a Service's targets, or its Sentinels. */
struct group_spec {
    struct check check;
    char *probe_settings; /* JSON, for the prober */
    struct list_item *items;
    size_t item_count, address_limit;
    struct port_set *ports; /* the ports of a listed address or a Node */
    unsigned families;      /* the FAMILY_BITs that names are resolved in */
    char *drain;            /* as from list_words, or NULL */
    bool takes_selected;    /* the Service's pods and Nodes belong to it */
    bool has_one_port;      /* every address is on "ports", whatever port its source gives it */
    bool pairs_families;    /* a listed IPv4 and IPv6 address can be one server */
};

enum hints { HINTS_NONE, HINTS_ZONE, HINTS_NODE };

enum endpoints_role {
    ENDPOINTS_UNWANTED,
    ENDPOINTS_COPY,  /* an Endpoints object repeats the slices for older readers */
    ENDPOINTS_ALONE, /* no slices are written; the Endpoints list only ready addresses */
};

struct service_spec {
    char *uid, *labels; /* the labels are JSON */
    bool terminating;
    enum hints hints;
    enum endpoints_role endpoints;
    unsigned endpoints_families; /* the FAMILY_BITs that the Endpoints object lists */
    uint64_t lists_hash;         /* changes with the items of targets and backups */
    struct group_spec targets;
    struct group_spec *sentinels; /* NULL unless the Service has sentinel-master */
    char *pod_services; /* with Sentinels: JSON that maps cluster IPs to the names of pods */
    struct port_set *port_sets;
};

struct rules rules_read(const cJSON *record);
void rules_free(struct rules *rules);

/* From a CHECK record whose action is "want". NULL if its settings cannot be read. */
struct service_spec *service_spec_read(const cJSON *want, const struct rules *rules,
                                       struct error *err);
void service_spec_free(struct service_spec *spec); /* takes NULL */

#endif
