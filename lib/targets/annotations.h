/* What a Service's annotations ask of the targets job. */
#ifndef TARGETS_ANNOTATIONS_H
#define TARGETS_ANNOTATIONS_H

#include "check/problem.h"
#include "check/spec.h"
#include "check/target.h"
#include "cluster/service.h"

/* The settings of the cosmos preset. */
struct preset {
    int64_t sync_period_s, block_miss;
};

enum request_mode {
    REQUEST_OFF,   /* the Service has not opted in */
    REQUEST_LEAVE, /* its settings cannot be used, so what is published stays as it is */
    REQUEST_WANT,  /* its targets are to be checked and published */
};

enum { MAX_PROBLEMS = 16 };

/* What one Service asks for. All of it is in scratch, except the selectors and the check, which
 * request_free frees. */
struct request {
    enum request_mode mode;
    cJSON *settings;    /* our annotations, without their prefix */
    struct check check; /* with its implied values; all 0 unless it could be read */
    struct target_list targets, backups, sentinels;
    bool has_misspelt_list; /* an annotation's key is nearly that of the targets or the backups */
    const char *drain;      /* in the form of list_words, with canonical addresses */
    bool has_pods, has_nodes;
    struct selector selector, node_selector;
    const char *node_address; /* InternalIP or ExternalIP */
    const char *refusal;      /* why the mode is REQUEST_LEAVE; also the last of the problems */
    struct problem problems[MAX_PROBLEMS];
    size_t problem_count;
};

/* The form of the nth annotation that a Service may have. Its name is NULL after the last. */
struct setting_form annotation_form(size_t n);

/* Whether the Service has an annotation with our prefix, or with a misspelling of the prefix. */
bool service_is_annotated(const struct service *service);

/* Reads the Service's annotations. The preset may be NULL. */
struct request request_read(const struct service *service, const struct preset *preset);

/* The same, from the settings of an earlier request in place of the Service's annotations. */
struct request request_from_settings(const struct service *service, const struct preset *preset,
                                     cJSON *settings);

void request_free(struct request *request);

void request_note(struct request *request, struct problem problem);

/* Sets the mode to REQUEST_LEAVE, and notes why. Returns false. */
bool request_refuse(struct request *request, enum problem_type type, const char *why);

/* Whether a Service's share-with annotation lets Services of this namespace use its endpoints. */
bool service_is_shared_with(const struct service *lender, const char *namespace);

/* The nth item, counting the targets first and then the backups. NULL after the last. */
static inline const struct target *request_target(const struct request *request, size_t n)
{
    if (n < request->targets.count)
        return &request->targets.items[n];
    n -= request->targets.count;
    return n < request->backups.count ? &request->backups.items[n] : NULL;
}

#endif
