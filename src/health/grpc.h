/* One call of grpc.health.v1.Health/Check, as bytes in and bytes out. */
#ifndef GRPC_H
#define GRPC_H

#include "http.h"

struct grpc_call;

/* Appends the first bytes to send. */
struct grpc_call *grpc_begin(const struct check *check, const char *host, struct buf *out);

/* Appends whatever HTTP/2 wants sent in return. Call only while it returns PROGRESS_MORE. */
enum progress grpc_feed(struct grpc_call *call, struct span bytes, struct buf *out);

/* Fills in what a finished call means. */
void grpc_judge(const struct grpc_call *call, struct result *result);

/* Takes NULL too. */
void grpc_free(struct grpc_call *call);

#endif
