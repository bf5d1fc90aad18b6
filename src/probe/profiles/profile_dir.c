#include "probe/profiles/profile_dir.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "prober_api/messages.h"

enum { RECHECK_MS = 1000, MAX_FILE_BYTES = 1 << 20 /* as for a whole Secret */, MAX_LOADS = 3 };

/* Only a file that exists is cached, so tenants cannot fill the table with made-up names. */
struct cached_profile {
    UT_hash_handle hh;
    char *name;
    struct profile *profile; /* NULL if it is broken */
    struct error why_broken;
    struct profile_files reader;
    struct texts files; /* all that were read for it */
    uint64_t hash;      /* of the contents of those files */
    int64_t checked_ms;
};

static struct cached_profile *entries;

static const char *path_of(const char *file)
{
    return scratch_printf("%s/%s", prober_settings.profiles, file);
}

/* Adds the file's contents, or the error, to the hash. A pipe or a device could block every probe,
 * so only a regular file is opened. */
static bool read_file(const char *file, struct buf *out, uint64_t *hash, struct error *err)
{
    struct stat status;
    const bool exists = stat(path_of(file), &status) == 0;
    const char *problem = NULL;

    if (exists && !S_ISREG(status.st_mode))
        problem = "it is not a regular file";
    else if (exists && status.st_size > MAX_FILE_BYTES)
        problem = "it is larger than 1 MiB";
    else if (!exists || !buf_read_file(out, path_of(file), MAX_FILE_BYTES, err))
        problem = strerror(errno);
    *hash = hash_bytes(hash_text(*hash, problem), buf_span(out).p, out->len);
    return !problem || error_set(err, "cannot read the file: %s", problem);
}

static bool read_and_remember(struct profile_files *reader, const char *file, struct buf *out,
                              struct error *err)
{
    struct cached_profile *entry = OWNER_OF(reader, struct cached_profile, reader);

    texts_add(&entry->files, file);
    return read_file(file, out, &entry->hash, err);
}

/* Compares the contents, since a file can be replaced with no change of time or inode. */
static bool is_current(const struct cached_profile *entry)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < entry->files.count; i++) {
        struct buf bytes = { 0 };
        struct error ignored;

        read_file(entry->files.items[i], &bytes, &hash, &ignored);
        buf_free(&bytes);
    }
    return entry->files.count > 0 && hash == entry->hash;
}

static void unload(struct cached_profile *entry)
{
    profile_release(entry->profile);
    texts_free(&entry->files);
    entry->profile = NULL;
    entry->hash = 0;
}

/* A Secret's files change together, perhaps between two of our reads. So the files are compared
 * again after each load, or a new password could go to the old addresses. */
static void refresh(struct cached_profile *entry, const char *file)
{
    for (int loads = 0; !is_current(entry); loads++) {
        struct buf yaml = { 0 };

        unload(entry);
        if (loads == MAX_LOADS) {
            error_format(&entry->why_broken, "its files keep changing");
            return;
        }
        if (read_and_remember(&entry->reader, file, &yaml, &entry->why_broken))
            entry->profile = profile_parse(buf_span(&yaml), &entry->reader, &entry->why_broken);
        buf_free(&yaml);
    }
}

static struct cached_profile *add_entry(const char *name)
{
    struct cached_profile *entry = xcalloc(1, sizeof *entry);

    entry->name = xstrdup(name);
    entry->reader.read = read_and_remember;
    TABLE_ADD(entries, entry->name, entry);
    return entry;
}

static void remove_entry(struct cached_profile *entry)
{
    HASH_DEL(entries, entry);
    unload(entry);
    free(entry->name);
    free(entry);
}

static struct cached_profile *current_entry(const char *name, int64_t now_ms, struct error *err)
{
    struct cached_profile *entry;
    struct stat status;
    const char *file;

    HASH_FIND_STR(entries, name, entry);
    if (entry && now_ms - entry->checked_ms < RECHECK_MS)
        return entry;
    file = scratch_printf("%s.yaml", name);
    if (stat(path_of(file), &status) == -1) {
        error_format(err, "cannot read %s in the directory of --profiles: %s", file,
                     strerror(errno));
        if (entry)
            remove_entry(entry);
        return NULL;
    }
    if (!entry)
        entry = add_entry(name);
    entry->checked_ms = now_ms;
    refresh(entry, file);
    return entry;
}

struct profile *profile_dir_get(const char *name, int64_t now_ms, struct error *err)
{
    const struct cached_profile *entry;

    if (!prober_settings.profiles) {
        error_format(err, "endpipe was started without --profiles");
        return NULL;
    }
    entry = current_entry(name, now_ms, err);
    if (!entry)
        return NULL;
    if (entry->profile)
        entry->profile->references++;
    else
        *err = entry->why_broken;
    return entry->profile;
}
