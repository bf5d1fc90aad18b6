/* A profile: what the operator lets a probe send, beyond what an annotation can say. */
#ifndef PROBE_PROFILE_H
#define PROBE_PROFILE_H

/* Each text may be NULL. None of them may reach a note, a log or any other output. */
struct profile {
    char *user, *password, *database;
};

#endif
