/* A profile: what the operator lets a probe send, beyond what an annotation can say.
 * endpipe-profiles(5) describes the file. */
#ifndef PROBE_PROFILE_H
#define PROBE_PROFILE_H

#include <openssl/x509.h>

#include "base/texts.h"
#include "check/allow.h"

struct profile_step {
    bool expects; /* false for a step that sends */
    struct buf bytes;
};

/* Each pointer may be NULL, and each list empty. Nothing here may reach a note, a log or any other
 * output. */
struct profile {
    char *user, *password, *database, *method;
    char *sentinel_user, *sentinel_password;
    struct texts header_names, header_values; /* in pairs */
    struct profile_step *steps;
    size_t step_count;

    bool sends_unverified; /* see secrets.h */
    bool must_verify;      /* TLS is required, and the server's certificate is verified */
    X509_STORE *authorities;
    X509 *certificate;
    STACK_OF(X509) * chain;
    EVP_PKEY *key;

    /* Who may use it, and for what. */
    struct allow addresses;
    struct texts namespaces, checks, ports, paths, hosts;

    unsigned references;
};

/* Reads the files that a profile names. The name is a path inside the directory of profiles. An
 * error must not quote the name, since it may be a password that was typed in the wrong place. */
struct profile_files {
    bool (*read)(struct profile_files *files, const char *name, struct buf *out, struct error *err);
};

/* Returns a profile with one reference, or NULL. An error quotes nothing from any of the files. */
struct profile *profile_parse(struct span yaml, struct profile_files *files, struct error *err);

/* Gives up one reference. Takes NULL. */
void profile_release(struct profile *profile);

/* These take NULL for a check that has no profile. */
const char *profile_header(const struct profile *profile, const char *name);
bool profile_has_secret_header(const struct profile *profile);

/* Whether it has a secret header or a client certificate. Takes NULL too. */
bool profile_has_http_credentials(const struct profile *profile);

#endif
