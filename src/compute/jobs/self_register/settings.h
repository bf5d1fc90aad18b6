/* The validated options of the self-register job: which pod registers, and under which Service. */
#ifndef COMPUTE_JOBS_SELF_REGISTER_SETTINGS_H
#define COMPUTE_JOBS_SELF_REGISTER_SETTINGS_H

#include "base/ip.h"
#include "base/opts.h"
#include "stream/emitter.h"

/* Starts as { 0 }, and owns all but the texts that point into the command line or environment. */
struct registration {
    char *namespace, *service;
    const char *pod, *pod_uid, *node; /* the last two may be NULL */
    struct ip ips[FAMILY_COUNT];      /* in the order given, and one of a family at most */
    size_t ip_count;
    char *ports;  /* a JSON array */
    char *labels; /* a JSON object */
    bool remove_selector;
    bool deckhouse; /* the Service is Deckhouse's own */
};

extern const struct opt registration_options[];

/* Whether or not it succeeds, the caller ends with registration_clear. */
bool registration_read(struct registration *registration, struct error *err);
void registration_clear(struct registration *registration);

#endif
