/* Which addresses the operator lets Services point at. */
#ifndef CHECK_ALLOW_H
#define CHECK_ALLOW_H

#include "base/buf.h"
#include "base/ip.h"
#include "check/reason.h"

/* Starts as { 0 }, which allows nothing. */
struct allow {
    struct ip_range *ranges;
    size_t count;
    bool any;
};

/* Reads "any", or a list of ranges and addresses. On failure there is nothing to free. */
bool allow_parse(const char *text, struct allow *allow, struct error *err);
void allow_free(struct allow *allow);

/* If --allow can never cover the address, returns its sort, such as "cloud metadata". Otherwise
 * returns NULL. */
const char *allow_forbids(const struct ip *addr);

/* REASON_OK, REASON_NOT_ALLOWED or REASON_FORBIDDEN. */
enum reason allow_verdict(const struct allow *allow, const struct ip *addr);

/* A sentence for a refused address, in scratch, that says what can be done about it. */
const char *allow_explain(const struct ip *addr);

#endif
