/* Counts the votes of an authority: the Sentinels, or the members of a replication group. Each
 * names a master. */
#ifndef HEALTH_OBSERVE_BALLOT_H
#define HEALTH_OBSERVE_BALLOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A member is known by a hash of its name. */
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
    const char *master;   /* that a majority of the seats names, or NULL */
    int64_t at_ms;        /* when the oldest vote of the newest such majority was cast */
    struct seats present; /* all members that are listed now */
    bool present_agree;   /* a majority of those names the master too */
    bool
        has_new_names; /* a name has yet to be looked up, and may turn out to be another member's */
    bool is_of_group;  /* the voters are the targets themselves */

    /* Where else the master's host leads, each as HOST:PORT. */
    const char **aliases;
    size_t alias_count;
    bool is_unresolved; /* no lookup of that host has had an answer */
    bool awaits_lookup; /* the first has yet to end */
};

/* The seats are those of the members that were known when the last primary was chosen; with none,
 * every member has one. Any other member votes only in a seat whose member is no longer listed. So
 * neither a list that shrinks nor one that grows can make a minority a majority. */
struct ballot ballot_count(const struct vote *votes, size_t count, struct seats seats);

#endif
