/* Preloaded into a program that must open no socket: it ends with status 99 if it tries. */
#include <sys/socket.h>
#include <unistd.h>

int socket(int domain, int type, int protocol) /* NOLINT: glibc names them otherwise */
{
    (void)domain, (void)type, (void)protocol;
    _exit(99);
}
