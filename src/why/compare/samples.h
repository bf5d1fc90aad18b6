/* One request for each rule of an Ingress, an HTTPRoute or a GRPCRoute. All is in scratch. */
#ifndef WHY_COMPARE_SAMPLES_H
#define WHY_COMPARE_SAMPLES_H

#include "why/path/routing.h"

struct sample_request {
    struct sample_request *prev, *next;
    const char *title; /* as it would be asked: "http://shop.example/cart -X POST" */
    struct http_request request;
};

struct sample_requests {
    struct sample_request *list;
    bool is_partial; /* some rule has none, since it has a pattern or no listener */
};

/* A star stands for the rest of a prefix's path, and the label "any" for a wildcard. */
struct sample_requests samples_of(struct walk *walk, const struct item *route);

#endif
