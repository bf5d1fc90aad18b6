/* Reads Kubernetes' protobuf form, in which a listing of pods costs the API server about half as
 * much as in JSON. Each pod is turned into exactly the JSON that trimming the server's JSON would
 * give, so later code cannot tell which form was used. */
#ifndef WATCH_PROTOBUF_H
#define WATCH_PROTOBUF_H

#include <stdint.h>

#include "base/buf.h"

/* A reply starts with these four bytes, which an envelope message follows. */
#define PROTOBUF_MAGIC ((struct span){ "k8s", 4 })

enum { ENVELOPE_TYPE = 1, ENVELOPE_PAYLOAD = 2, LIST_METADATA = 1, LIST_ITEM = 2 };

struct protobuf_field {
    uint64_t number;
    uint64_t value; /* an integer, or the length of the bytes */
    bool has_bytes;
    struct span bytes;
};

/* Both read one field from the front of rest, and return false if it is malformed or cut short.
 * protobuf_take_header stops before the field's bytes, which need not have arrived. */
bool protobuf_take_header(struct span *rest, struct protobuf_field *field);
bool protobuf_take_field(struct span *rest, struct protobuf_field *field);

enum protobuf_message { MESSAGE_TYPE, MESSAGE_LIST_METADATA, MESSAGE_POD };

/* Appends a JSON object. False for a malformed message, which leaves a fragment. */
bool protobuf_to_json(struct span message, enum protobuf_message type, struct buf *out);

bool protobuf_is_reply(struct span body);

/* A refusal's Status as JSON, in scratch. Any other body is returned as it is. */
struct span protobuf_status_to_json(struct span body);

#endif
