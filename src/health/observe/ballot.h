/* Counts the votes of an authority: the Sentinels, or the members of a replication group. Each
 * names a master. */
#ifndef HEALTH_OBSERVE_BALLOT_H
#define HEALTH_OBSERVE_BALLOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The members whose votes count, each as a hash of its name. */
struct seats {
    const uint64_t *members;
    size_t count;
};

struct vote {
    uint64_t member;    /* two addresses of one member have one vote between them */
    const char *master; /* HOST:PORT, or NULL if it names none now */
    int64_t at_ms;
};

/* Borrows from the votes, and is otherwise in scratch. */
struct ballot {
    const char *master;   /* the server that a majority of the seats names, or NULL */
    int64_t at_ms;        /* when the oldest vote that this majority needs was cast */
    struct seats present; /* all members that are listed now */
    bool present_agree;   /* a majority of the present members names the same master */
    /* Some voter's name has yet to be looked up, and may lead to a known member. */
    bool has_new_names;
    bool is_of_replication_group; /* the voters are the targets themselves */

    /* Where else the master's host leads, each as HOST:PORT. */
    const char **aliases;
    size_t alias_count;
    bool is_unresolved; /* no lookup of that host has had an answer */
    bool awaits_lookup; /* the first lookup of that host has yet to end */
};

/* The seats belong to the members that were known when the last primary was chosen. If there are
 * none, every present member has one. A member with no seat votes only in the place of a member
 * that is no longer listed. So a list that shrinks or grows cannot turn a minority into a
 * majority. */
struct ballot ballot_count(const struct vote *votes, size_t count, struct seats seats);

#endif
