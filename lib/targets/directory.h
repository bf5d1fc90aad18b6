/* What a checked Service may need to know of any other: its cluster IPs, its slices, and which
 * Services refer to it. */
#ifndef TARGETS_DIRECTORY_H
#define TARGETS_DIRECTORY_H

#include "cluster/cluster.h"

struct seen_slice {
    UT_hash_handle hh;
    struct seen_slice *prev, *next; /* of its Service */
    struct directory_entry *service;
    char *text;
    bool is_from_kubernetes; /* its EndpointSlice controller wrote it */
    char key[];
};

struct cluster_ip {
    UT_hash_handle hh;
    struct ip addr;
    struct directory_entry *service; /* NULL while it is not in the table */
};

/* One Service's mention of another, which need not exist. */
struct reference {
    struct reference *prev, *next; /* to the same Service */
    struct directory_entry *from, *to;
    bool borrows; /* its endpoints; otherwise it only gives its DNS name */
};

struct directory_entry {
    UT_hash_handle hh;
    struct cluster_ip cluster_ips[FAMILY_COUNT];
    struct seen_slice *slices;
    struct reference *referrers;
    struct reference *references; /* an array */
    size_t reference_count;
    uint64_t visit; /* the last search that came by */
    char key[];
};

/* Starts as { .changed = ... }. */
struct directory {
    /* A Service that the one with this key refers to has changed, or a slice that Kubernetes wrote
     * for it has come or gone. Changes of endpoints are not told. */
    void (*changed)(struct directory *directory, const char *key);

    struct directory_entry *entries;
    struct seen_slice *slices;
    struct cluster_ip *cluster_ips;
    uint64_t visit;
    const struct directory_entry *searched; /* whose borrowers have that visit, or NULL */
};

void directory_update_service(struct directory *directory, const struct change *change);
void directory_update_slice(struct directory *directory, const struct change *change);
void directory_free(struct directory *directory);

struct mention {
    const char *key;
    bool borrows;
};

/* Replaces the references of the Service with this key. */
void directory_refer(struct directory *directory, const char *key, const struct mention *mentions,
                     size_t count);

/* Whether the first Service is the second, or borrows from it, however indirectly. */
bool directory_leads_to(struct directory *directory, const char *from, const char *to);

/* The first of a list, or NULL. */
const struct seen_slice *directory_slices(const struct directory *directory, const char *key);

/* The key of the Service that has this cluster IP, or NULL. */
const char *directory_owner_of(const struct directory *directory, const struct ip *addr);

#endif
