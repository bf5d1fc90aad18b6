#include "probe/protocols/postgres_errors.h"

#define SERVER_REFUSES_POOLER "the pooler cannot log in to its server"

struct known_error {
    const char *text;
    struct error_meaning meaning;
};

/* These are matched by the start of the SQLSTATE. The first row that matches counts. */
static const struct known_error server_errors[] = {
    { "57P02", { REASON_STARTING } },
    { "57P03", { REASON_STARTING } },
    { "53300", { REASON_FULL } },
    { "53200", { REASON_FULL, "it is out of memory" } },
    { "57014", { REASON_TIMEOUT, "the server cancelled the query" } },
    { "55P03", { REASON_TIMEOUT, "the query waited for a lock" } },
    { "28P01", { REASON_AUTH, "the user or the password is wrong" } },
    { "28", { REASON_AUTH, "pg_hba.conf or the server refuses the user" } },
    { "42501", { REASON_AUTH, "the user lacks a privilege" } },
    { "3D000", { REASON_PROFILE, "the database does not exist" } },
    { 0 }
};

/* These are matched by a part of the message. PgBouncer gives the code of a protocol violation to
 * its own errors, and in some versions also to those that it passes on from its server. */
static const struct known_error pooler_errors[] = {
    { "no more connections allowed", { REASON_FULL } },
    { "client connections exceeded", { REASON_FULL } },
    { "query_wait_timeout", { REASON_FULL, "the pool has no free connection" } },
    { "too many clients already", { REASON_FULL } },
    { "remaining connection slots", { REASON_FULL } },
    { "too many connections for database", { REASON_FULL } },
    { "too many connections for role",
      { REASON_AUTH, "the user has reached its connection limit" } },
    { "permission denied for database", { REASON_AUTH, "the user lacks a privilege" } },
    { "query timeout", { REASON_TIMEOUT, "the pooler cancelled the query" } },
    { "is shutting down", { REASON_STARTING } },
    { "the database system is", { REASON_STARTING } },
    { "\" is disabled", { REASON_NOT_SERVING, "the pooler has disabled the database" } },
    { "does not allow connections",
      { REASON_NOT_SERVING, "the pooler has disabled the database" } },
    { "not currently accepting", { REASON_NOT_SERVING, "the database allows no connections" } },
    { "cannot connect to server", { REASON_NOT_SERVING, SERVER_REFUSES_POOLER } },
    { "(server down)", { REASON_NOT_SERVING, SERVER_REFUSES_POOLER } },
    { "server login", { REASON_NOT_SERVING, SERVER_REFUSES_POOLER } },
    { "authentication failed for user", { REASON_NOT_SERVING, SERVER_REFUSES_POOLER } },
    { "pg_hba.conf", { REASON_NOT_SERVING, SERVER_REFUSES_POOLER } },
    { "role \"", { REASON_NOT_SERVING, SERVER_REFUSES_POOLER } },
    { "bouncer config error", { REASON_NOT_SERVING, "the pooler cannot look up its users" } },
    { "no such database", { REASON_PROFILE, "the pooler does not know the database" } },
    { "\" does not exist", { REASON_PROFILE, "the database does not exist" } },
    { "SSL required", { REASON_PROFILE, "the pooler requires TLS" } },
    { "TLS connection required", { REASON_PROFILE, "the pooler requires TLS" } },
    { "certificate required", { REASON_PROFILE, "the pooler requires a client certificate" } },
    { "no such user", { REASON_AUTH, "the pooler does not know the user" } },
    { "login rejected", { REASON_AUTH, "the pooler refuses the user" } },
    { "no authentication method", { REASON_AUTH, "the pooler refuses the user" } },
    { "authentication failed", { REASON_AUTH, "the user or the password is wrong" } },
    { 0 }
};

static struct error_meaning pooler_error_meaning(const struct postgres_error *error)
{
    for (const struct known_error *known = pooler_errors; known->text && error->message.p; known++)
        if (memmem(error->message.p, error->message.len, known->text, strlen(known->text)))
            return known->meaning;
    if (error->stage == LOGIN_SENT)
        return (struct error_meaning){ REASON_AUTH, "the server refuses the login" };
    return (struct error_meaning){ REASON_SERVER_ERROR };
}

/* The default database and template0 are not the ones that clients use. */
static bool names_clients_database(const struct profile *profile)
{
    return profile && profile->database && strcmp(profile->database, "template0") != 0;
}

struct error_meaning postgres_error_meaning(const struct postgres_error *error,
                                            const struct profile *profile)
{
    const struct span code = error->code;

    if (span_is(code, "08P01"))
        return pooler_error_meaning(error);
    /* PostgreSQL names the routine that raised each of its errors, and a pooler names none. */
    if (span_starts_with(code, "28") && error->stage == LOGIN_ACCEPTED && error->routine.len == 0)
        return (struct error_meaning){ REASON_NOT_SERVING, SERVER_REFUSES_POOLER };
    if (span_is(code, "53300") && span_is(error->routine, "InitializeSessionUserId"))
        return (struct error_meaning){ REASON_AUTH, "the user has reached its connection limit" };
    if (span_is(code, "55000") && span_is(error->routine, "CheckMyDatabase"))
        return (struct error_meaning){ names_clients_database(profile) ? REASON_NOT_SERVING
                                                                       : REASON_PROFILE,
                                       "the database allows no connections" };
    for (const struct known_error *known = server_errors; known->text; known++)
        if (span_starts_with(code, known->text))
            return known->meaning;
    return (struct error_meaning){ REASON_SERVER_ERROR };
}
