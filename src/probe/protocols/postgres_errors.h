/* What an error from PostgreSQL, or from a pooler in front of it, says about the server. */
#ifndef PROBE_POSTGRES_ERRORS_H
#define PROBE_POSTGRES_ERRORS_H

#include "probe/protocols/wire.h"

/* How far the probe had got when the error came. */
enum login_stage { LOGIN_NOT_ASKED_FOR, LOGIN_SENT, LOGIN_ACCEPTED };

struct postgres_error {
    struct span code, routine, message; /* fields of the ErrorResponse */
    enum login_stage stage;
};

/* The profile may be NULL. */
struct error_meaning postgres_error_meaning(const struct postgres_error *error,
                                            const struct profile *profile);

#endif
