/* Prints a recording as one stream. */
#ifndef HISTORY_REPLAY_H
#define HISTORY_REPLAY_H

#include "recording/reader.h"

enum replay_form {
    REPLAY_RECEIVED, /* what k8s-apply read */
    REPLAY_SEEN,     /* only what ep-compute and ep-health --replay start from */
    REPLAY_FINAL,    /* only what is wanted in the end */
    REPLAY_SETTINGS, /* the stages' settings, as NAME=VALUE and a NUL each */
};

struct replay_request {
    enum replay_form form;
    int64_t until_ms;
    bool results;  /* keep the RESULT records */
    bool writable; /* leave out "replayed" from START, so that k8s-apply will write the stream */
};

/* Writes to the stage's output a stream that lacks only its END. */
bool replay(struct recording *recording, const struct replay_request *request, struct error *err);

#endif
