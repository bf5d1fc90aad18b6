/* A child process with a pipe to its stdin and one from its stdout. Neither ever blocks. */
#ifndef HEALTH_RUN_CHILD_H
#define HEALTH_RUN_CHILD_H

#include <sys/types.h>

#include "base/diag.h"

/* Starts as { 0 }. */
struct child {
    pid_t pid; /* 0 while there is none */
    int to, from;
};

/* Runs the shell command, or ep-probe if that is NULL, in a process group of its own. */
bool child_start(struct child *child, const char *command, struct error *err);

/* Kills the whole group, and returns the child's status as waitpid gives it. */
int child_kill(struct child *child);

/* Closes its stdin, and returns its status once it has exited. */
int child_wait(struct child *child);

#endif
