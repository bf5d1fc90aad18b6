#include "base/portable.h"

#include <fcntl.h>

bool pipe_open(int fds[2])
{
    return pipe(fds) == 0 && fcntl(fds[0], F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(fds[1], F_SETFD, FD_CLOEXEC) == 0;
}

const char *bytes_find_last(const char *bytes, char wanted, size_t len)
{
    while (len-- > 0)
        if (bytes[len] == wanted)
            return bytes + len;
    return NULL;
}
