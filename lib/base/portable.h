/* What only some C libraries have, for the code that must also build outside Linux. */
#ifndef BASE_PORTABLE_H
#define BASE_PORTABLE_H

#include <stdbool.h>
#include <unistd.h>

#ifndef __linux__
extern char **environ;
#endif

/* A pipe whose ends no child inherits. It is for programs with one thread that starts children. */
bool pipe_open(int fds[2]);

/* As memrchr. */
const char *bytes_find_last(const char *bytes, char wanted, size_t len);

#endif
