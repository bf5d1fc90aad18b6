/* What a checked Service may need to know about any other Service: its cluster IPs, its slices, and
 * which Services refer to it. A Service with a service: item borrows the endpoints of the Service
 * that the item names, which is called the lender. */
#ifndef TARGETS_DIRECTORY_H
#define TARGETS_DIRECTORY_H

#include "cluster/cluster.h"

struct seen_slice {
    UT_hash_handle hh;
    struct seen_slice *prev, *next; /* among the slices of its Service */
    struct directory_entry *service;
    char *text;
    bool is_from_kubernetes; /* Kubernetes' EndpointSlice controller wrote it */
    char key[];
};

struct cluster_ip {
    UT_hash_handle hh;
    struct ip addr;
    struct directory_entry *service; /* NULL while it is not in the table */
};

/* One Service's reference to another, which need not exist. */
struct reference {
    struct reference *prev, *next; /* among the references to the same Service */
    struct directory_entry *from, *to;
    bool borrows; /* true for a service: item, and false for the other's DNS name */
};

struct directory_entry {
    UT_hash_handle hh;
    struct cluster_ip cluster_ips[FAMILY_COUNT];
    struct seen_slice *slices;
    struct reference *referrers;
    struct reference *references; /* an array */
    size_t reference_count;
    uint64_t visit; /* the number of the last search for borrowers that reached it */
    char key[];
};

/* Starts as { .changed = ... }. */
struct directory {
    /* Called with the key of a Service when a Service that it refers to has changed, or when a
     * slice that Kubernetes wrote for it has appeared or gone. It is not called for changes of
     * endpoints. */
    void (*changed)(struct directory *directory, const char *key);

    struct directory_entry *entries;
    struct seen_slice *slices;
    struct cluster_ip *cluster_ips;
    uint64_t visit;                         /* the number of the last search for borrowers */
    const struct directory_entry *searched; /* the lender of that search, or NULL */
};

void directory_update_service(struct directory *directory, const struct change *change);
void directory_update_slice(struct directory *directory, const struct change *change);
void directory_free(struct directory *directory);

/* A reference, as directory_refer takes it. */
struct mention {
    const char *key;
    bool borrows;
};

/* Replaces the references of the Service with this key. */
void directory_refer(struct directory *directory, const char *key, const struct mention *mentions,
                     size_t count);

/* Whether the first Service is the second, or borrows from it, however indirectly. */
bool directory_leads_to(struct directory *directory, const char *from, const char *to);

/* The first in the list of the Service's slices, or NULL. */
const struct seen_slice *directory_slices(const struct directory *directory, const char *key);

/* The key of the Service that has this cluster IP, or NULL. */
const char *directory_owner_of(const struct directory *directory, const struct ip *addr);

#endif
