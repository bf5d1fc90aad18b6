#include "apply/record/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/texts.h"

static const char draft[] = ".draft";

static bool fail(const struct files *files, const char *what, struct error *err)
{
    const int cause = errno;

    error_set(err, "%s %s: %s", what, files->path, strerror(cause));
    errno = cause;
    return false;
}

static bool is_writable_directory(const char *path)
{
    struct stat st;

    if (stat(path, &st) == 0 && !S_ISDIR(st.st_mode)) {
        errno = ENOTDIR;
        return false;
    }
    return faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0;
}

bool files_prepare(const struct files *files, struct error *err)
{
    char *path = xstrdup(files->path);

    for (char *slash = path + 1; (slash = strchr(slash, '/')) && slash[1]; *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    free(path);
    if (mkdir(files->path, 0700) == -1 && errno != EEXIST)
        return fail(files, "make the directory", err);
    return is_writable_directory(files->path) || fail(files, "write in", err);
}

static bool is_deleted(int fd)
{
    struct stat st;

    return fstat(fd, &st) == 0 && st.st_nlink == 0;
}

static bool lock_directory(struct files *files, struct error *err)
{
    if (files->directory != -1 && is_deleted(files->directory)) {
        close(files->directory);
        files->directory = -1;
    }
    if (files->directory == -1 && !files_prepare(files, err))
        return false;
    if (files->directory == -1)
        files->directory = open(files->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (files->directory == -1)
        return fail(files, "open", err);
    if (flock(files->directory, LOCK_EX | LOCK_NB) == -1 && errno == EWOULDBLOCK)
        return error_set(err, "another process records in %s", files->path);
    return true;
}

void files_close(struct files *files)
{
    if (files->file == -1)
        return;
    close(files->file);
    files->file = -1;
    if (!files->sealed)
        unlinkat(files->directory, draft, 0);
}

bool files_open(struct files *files, struct error *err)
{
    files_close(files);
    if (!lock_directory(files, err))
        return false;
    unlinkat(files->directory, draft, 0);
    files->file = openat(files->directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    files->file_bytes = 0;
    files->sealed = false;
    return files->file != -1 || fail(files, "make a file in", err);
}

/* Only files that are named as ours are counted or deleted, compressed or not. */
static int is_ours(const struct dirent *entry)
{
    return fnmatch("[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-*T*Z.ndjson*", entry->d_name, 0) == 0;
}

static int64_t size_of(const struct files *files, const char *name)
{
    struct stat st;

    return fstatat(files->directory, name, &st, 0) == 0 ? st.st_size : 0;
}

/* Lists the locked directory, which its path may no longer lead to. The oldest file comes first. */
static struct texts list_files(const struct files *files)
{
    const int fd = openat(files->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd == -1 ? NULL : fdopendir(fd);
    struct texts names = { 0 };

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (is_ours(entry))
            texts_add(&names, entry->d_name);
    if (listing)
        closedir(listing);
    else if (fd != -1)
        close(fd);
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, texts_compare);
    return names;
}

/* Returns the newest file's number. With "prune", also deletes the oldest files until the rest fit
 * the cap. */
static unsigned long survey(struct files *files, bool prune)
{
    struct texts names = list_files(files);
    const size_t older = prune && names.count ? names.count - 1 : 0;
    const unsigned long newest = names.count ? strtoul(names.items[names.count - 1], NULL, 10) : 0;

    files->older_bytes = 0;
    for (size_t i = 0; i < older; i++)
        files->older_bytes += size_of(files, names.items[i]);
    for (size_t i = 0; i < older && files->older_bytes + files->file_bytes > files->cap_bytes;
         i++) {
        files->older_bytes -= size_of(files, names.items[i]);
        unlinkat(files->directory, names.items[i], 0);
    }
    texts_free(&names);
    return newest;
}

bool files_append(struct files *files, struct span lines, struct error *err)
{
    if (is_deleted(files->file))
        return error_set(err, "the newest file in %s was deleted", files->path);
    for (size_t done = 0; done < lines.len;) {
        const ssize_t wrote = write(files->file, lines.p + done, lines.len - done);

        if (wrote == -1) {
            fail(files, "write in", err);
            (void)!ftruncate(files->file, files->file_bytes); /* leaves no half line */
            return false;
        }
        done += (size_t)wrote;
    }
    files->file_bytes += (int64_t)lines.len;
    if (files->sealed && files->older_bytes > 0 &&
        files->older_bytes + files->file_bytes > files->cap_bytes)
        survey(files, true);
    return true;
}

/* The number orders the files, whatever the clock does; the time is for people. */
bool files_seal(struct files *files, struct error *err)
{
    const time_t now = time(NULL);
    char name[64];
    const int used = snprintf(name, 24, "%08lu-", survey(files, false) + 1);
    struct tm tm;

    strftime(name + used, sizeof name - (size_t)used, "%Y%m%dT%H%M%SZ.ndjson", gmtime_r(&now, &tm));
    if (fdatasync(files->file) == -1 ||
        renameat(files->directory, draft, files->directory, name) == -1)
        return fail(files, "write in", err);
    files->sealed = true;
    survey(files, true);
    return true;
}
