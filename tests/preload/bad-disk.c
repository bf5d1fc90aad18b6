/* Preloaded into k8s-apply. While the file "disk-slow" exists in the working directory, a write to
 * a regular file other than stdout and stderr hangs; while "disk-full" does, it fails. */
#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int fd, const void *bytes, size_t len) /* NOLINT: glibc names them otherwise */
{
    struct stat st;
    const bool on_disk = fd > STDERR_FILENO && fstat(fd, &st) == 0 && S_ISREG(st.st_mode);

    while (on_disk && access("disk-slow", F_OK) == 0)
        usleep(20000);
    if (on_disk && access("disk-full", F_OK) == 0) {
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_write, fd, bytes, len);
}
