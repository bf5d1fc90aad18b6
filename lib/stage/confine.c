#include "stage/confine.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/mem.h"

/* mk/confine.mk sets these from the compiler's flags. Nothing loosens a build at run time. */
#ifndef IS_SANITIZED
#define IS_SANITIZED false
#endif
#ifndef COVERAGE_DIR
#define COVERAGE_DIR ""
#endif

enum {
    MAY_READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    MAY_WRITE = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG,
    /* The rights in Landlock's first version. Seccomp refuses the system calls that later rights
     * control. */
    ALL_FILE_RIGHTS = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1,
    SOCKET_TYPE_BITS = 0xF,
};

/* Allowed with any arguments. By name, since no architecture has them all. */
static const char plain_calls[] =
    "brk madvise mmap mmap2 mprotect mremap munmap futex futex_time64 sched_yield "
    "read readv pread64 write writev lseek _llseek close pipe2 eventfd2 "
    "access faccessat faccessat2 fstat fstat64 fstatat64 newfstatat lstat lstat64 stat stat64 "
    "statx "
    "getcwd getdents64 readlink readlinkat "
    "connect getpeername getsockname getsockopt setsockopt shutdown "
    "recv recvfrom recvmsg send sendmsg sendto "
    "epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait poll ppoll ppoll_time64 "
    "clock_getres clock_gettime clock_gettime64 clock_nanosleep gettimeofday nanosleep time "
    "getegid getegid32 geteuid geteuid32 getgid getgid32 getuid getuid32 getpid gettid "
    "getrandom sysinfo uname "
    "restart_syscall rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack sigreturn exit "
    "exit_group";

/* LeakSanitizer stops and inspects the process from a second one. */
static const char sanitizer_calls[] = "clone getdents getppid open openat pipe prctl ptrace wait4";
static const char coverage_calls[] = "fcntl mkdir mkdirat open openat";

static bool close_inherited(struct error *err)
{
    DIR *open_ones = opendir("/proc/self/fd");

    if (!open_ones)
        return error_set(err, "inherited descriptors stay open (/proc/self/fd: %s)",
                         strerror(errno));
    for (const struct dirent *entry; (entry = readdir(open_ones));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
    closedir(open_ones);
    return true;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

/* unsetenv would leave the values in memory. */
static void wipe_environment(const char *const *kept_prefixes)
{
    static const char *const for_tools[] = { "UBSAN_", "GCOV_", "FAKETIME", NULL };
    char **kept = environ;

    for (char **variable = environ; *variable; variable++) {
        if (starts_with_any(*variable, kept_prefixes) || starts_with_any(*variable, for_tools))
            *kept++ = *variable;
        else
            explicit_bzero(*variable, strlen(*variable));
    }
    *kept = NULL;
}

/* With CAP_NET_ADMIN, any IP socket could change the firewall. Root still reads others' files. */
static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 },
                                  kept[_LINUX_CAPABILITY_U32S_3] = { 0 };

    syscall(SYS_capget, &header, held);
    kept[0].effective = kept[0].permitted =
        held[0].effective & (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH));
    syscall(SYS_capset, &header, kept);
}

static void allow_path(int ruleset, const char *path, uint64_t rights)
{
    struct landlock_path_beneath_attr rule = { rights, open(path, O_PATH | O_CLOEXEC) };
    struct stat status;

    if (rule.parent_fd == -1)
        return;
    if (fstat(rule.parent_fd, &status) == 0 && !S_ISDIR(status.st_mode))
        rule.allowed_access &= LANDLOCK_ACCESS_FS_READ_FILE;
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(rule.parent_fd);
}

static bool restrict_files(const char *const *readable, struct error *err)
{
    const struct landlock_ruleset_attr handled = { .handled_access_fs = ALL_FILE_RIGHTS };
    const int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    int problem = errno;

    if (ruleset != -1) {
        for (; *readable; readable++)
            allow_path(ruleset, *readable, MAY_READ);
        if (IS_SANITIZED) {
            allow_path(ruleset, "/", MAY_WRITE);
            allow_path(ruleset, "/proc", MAY_READ);
            allow_path(ruleset, "/proc/self/exe", MAY_READ);
            allow_path(ruleset, "/usr/lib", MAY_READ);
        }
        if (*COVERAGE_DIR)
            allow_path(ruleset, COVERAGE_DIR, MAY_READ | MAY_WRITE);
        problem = syscall(SYS_landlock_restrict_self, ruleset, 0) == -1 ? errno : 0;
        close(ruleset);
    }
    return !problem ||
           error_set(err, "reading files is not restricted (Landlock: %s)", strerror(problem));
}

static void allow_calls(scmp_filter_ctx filter, const char *names)
{
    char *words = scratch_copy(names, strlen(names));

    for (const char *name; (name = strsep(&words, " "));)
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name), 0);
}

static void allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1, condition);
}

static void allow_ip_sockets(scmp_filter_ctx filter, scmp_datum_t family)
{
    static const scmp_datum_t types[] = { SOCK_STREAM, SOCK_DGRAM };

    for (size_t i = 0; i < COUNT_OF(types); i++)
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 2, SCMP_A0(SCMP_CMP_EQ, family),
                         SCMP_A1(SCMP_CMP_MASKED_EQ, SOCKET_TYPE_BITS, types[i]));
}

/* Not F_SETOWN or O_ASYNC, which have the kernel signal another process. */
static void allow_descriptor_flags(scmp_filter_ctx filter, int call)
{
    allow_if(filter, call, SCMP_A1(SCMP_CMP_EQ, F_GETFD));
    allow_if(filter, call, SCMP_A1(SCMP_CMP_EQ, F_SETFD));
    allow_if(filter, call, SCMP_A1(SCMP_CMP_EQ, F_GETFL));
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 2, SCMP_A1(SCMP_CMP_EQ, F_SETFL),
                     SCMP_A2(SCMP_CMP_MASKED_EQ, O_ASYNC, 0));
}

static scmp_filter_ctx new_filter(uint32_t default_action)
{
    scmp_filter_ctx filter = seccomp_init(default_action);

    if (!filter)
        mem_exhausted();
    seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    return filter;
}

static bool load_filter(scmp_filter_ctx filter, struct error *err)
{
    const int status = seccomp_load(filter);

    seccomp_release(filter);
    return status == 0 ||
           error_set(err, "system calls are not restricted (seccomp: %s)", strerror(-status));
}

static bool restrict_calls(struct error *err)
{
    const scmp_datum_t writing = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ERRNO(EPERM));

    allow_calls(filter, plain_calls);
    if (IS_SANITIZED)
        allow_calls(filter, sanitizer_calls);
    if (*COVERAGE_DIR)
        allow_calls(filter, coverage_calls);
    allow_ip_sockets(filter, AF_INET);
    allow_ip_sockets(filter, AF_INET6);
    allow_descriptor_flags(filter, SCMP_SYS(fcntl));
    allow_descriptor_flags(filter, SCMP_SYS(fcntl64));
    allow_if(filter, SCMP_SYS(open), SCMP_A1(SCMP_CMP_MASKED_EQ, writing, 0));
    allow_if(filter, SCMP_SYS(openat), SCMP_A2(SCMP_CMP_MASKED_EQ, writing, 0));
    allow_if(filter, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIONREAD));
    allow_if(filter, SCMP_SYS(prlimit64), SCMP_A0(SCMP_CMP_EQ, 0));
    allow_if(filter, SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid())); /* abort */
    return load_filter(filter, err);
}

static void add_missing(struct error *all, const struct error *part)
{
    error_format(all, "%s",
                 scratch_printf("%s%s%s", all->text, *all->text ? "; " : "", part->text));
}

bool confine_to_network(const struct confinement *confinement, struct error *err)
{
    struct error part;

    *err = (struct error){ 0 };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }); /* a core file would hold its secrets */
    drop_capabilities();
    if (!close_inherited(&part))
        add_missing(err, &part);
    if (!restrict_files(confinement->readable, &part))
        add_missing(err, &part);
    if (!restrict_calls(&part))
        add_missing(err, &part);
    wipe_environment(confinement->kept_variables); /* last, since a path may be part of it */
    return !*err->text;
}

bool confine_without_sockets(struct error *err)
{
    static const int refused[] = { SCMP_SYS(socket), SCMP_SYS(socketpair), SCMP_SYS(connect),
                                   SCMP_SYS(io_uring_setup) };
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW);

    for (size_t i = 0; i < COUNT_OF(refused); i++)
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), refused[i], 0);
    return load_filter(filter, err);
}
