#include "recording/reader.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/mem.h"
#include "base/texts.h"
#include "stream/dump.h"
#include "json/scan.h"

enum { READ_BYTES = 128 << 10 };

static const char header_opening[] = "{\"type\":\"RECORDING\"";
static const char start_opening[] = "{\"type\":\"START\"";

static int is_part(const struct dirent *entry)
{
    return fnmatch("*.ndjson", entry->d_name, FNM_PERIOD) == 0 ||
           fnmatch("*.ndjson.*", entry->d_name, FNM_PERIOD) == 0;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return text_compare_naturally((*a)->d_name, (*b)->d_name);
}

static bool is_readable(const char *file)
{
    return fnmatch("*.ndjson", file, 0) == 0 || fnmatch("*.ndjson.gz", file, 0) == 0;
}

static bool list_directory(struct recording *recording, const char *path, struct error *err)
{
    struct dirent **names;
    const int count = scandir(path, &names, is_part, compare_names);

    if (count == -1)
        return error_set(err, "read %s: %s", path, strerror(errno));
    recording->paths = xcalloc((size_t)count, sizeof *recording->paths);
    for (int i = 0; i < count; i++) {
        const char *file = scratch_printf("%s/%s", path, names[i]->d_name);
        const char *last = recording->count ? recording->paths[recording->count - 1] : NULL;
        const bool is_copy = last && strncmp(file, last, strlen(last)) == 0; /* compressed */

        if (!is_copy && is_readable(file))
            recording->paths[recording->count++] = xstrdup(file);
        else if (!is_copy && !recording->quiet)
            diag_warn("%s was skipped: only plain and gzipped files can be read", file);
        free(names[i]);
    }
    free(names);
    return recording->count > 0 ||
           error_set(err, "%s holds no recording: no file is named *.ndjson", path);
}

static bool find_files(struct recording *recording, const char *path, struct error *err)
{
    struct stat st = { 0 };

    if (strcmp(path, "-") != 0 && stat(path, &st) == -1)
        return error_set(err, "open %s: %s", path, strerror(errno));
    if (S_ISDIR(st.st_mode))
        return list_directory(recording, path, err);
    recording->paths = xcalloc(1, sizeof *recording->paths);
    recording->paths[recording->count++] = xstrdup(path);
    return true;
}

bool recording_open(struct recording *recording, const char *path, struct error *err)
{
    *recording = (struct recording){ .name = path };
    return find_files(recording, path, err);
}

static void close_file(struct recording *recording)
{
    if (recording->file)
        gzclose(recording->file);
    recording->file = NULL;
    linebuf_free(&recording->lines);
}

void recording_close(struct recording *recording)
{
    close_file(recording);
    for (size_t i = 0; i < recording->count; i++)
        free(recording->paths[i]);
    free(recording->paths);
}

/* Leaves no file open if the recorder has deleted this one since the directory was read. */
static bool open_next(struct recording *recording, struct error *err)
{
    const char *path = recording->paths[recording->next++];
    const bool is_stdin = strcmp(path, "-") == 0;

    recording->name = is_stdin ? "stdin" : path;
    recording->drained = false;
    recording->file = is_stdin ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    return recording->file || (errno == ENOENT && recording->count > 1) ||
           error_set(err, "open %s: %s", recording->name, strerror(errno));
}

static bool read_more(struct recording *recording, struct error *err)
{
    static char chunk[READ_BYTES];
    const int got = gzread(recording->file, chunk, sizeof chunk);
    int code;
    const char *problem = gzerror(recording->file, &code);

    if (got < 0)
        return error_set(err, "read %s", problem);
    linebuf_feed(&recording->lines, (struct span){ chunk, (size_t)got });
    recording->drained = got == 0;
    return true;
}

static struct span first_line(const struct recording *recording)
{
    const struct span all = span_without_bom(linebuf_rest(&recording->lines));
    const char *from = all.p + strspn(all.p, " \t\r\n");
    const char *newline = memchr(from, '\n', all.len - (size_t)(from - all.p));

    return (struct span){ from, (size_t)((newline ? newline : all.p + all.len) - from) };
}

static bool is_header_line(struct span line)
{
    struct record record;
    struct error err;

    return record_parse(line, &record, &err) && record.type == RECORD_RECORDING;
}

bool recording_read_dump(struct recording *recording, struct span *dump, struct error *err)
{
    struct span first;
    int code;

    *dump = (struct span){ 0 };
    if (recording->count > 1)
        return true;
    if (!open_next(recording, err) || !read_more(recording, err))
        return false;
    first = first_line(recording);
    if (recording->drained || dump_is_stream(first) ||
        strncmp(first.p, header_opening, strlen(header_opening)) == 0 || is_header_line(first))
        return true;
    while (!recording->drained) {
        if (linebuf_rest(&recording->lines).len > MAX_DUMP_BYTES)
            return error_set(err, "%s is longer than the limit of %d MiB", recording->name,
                             MAX_DUMP_BYTES >> 20);
        if (!read_more(recording, err))
            return false;
    }
    gzerror(recording->file, &code);
    *dump = linebuf_rest(&recording->lines);
    return code == Z_OK || error_set(err, "%s: the compressed data is cut short", recording->name);
}

const char *recording_place(const struct recording *recording)
{
    return scratch_printf("%s, line %zu", recording->name, recording->lines.number);
}

static void warn_of_cut(const struct recording *recording)
{
    if (!recording->quiet)
        diag_warn("%s is cut short, and was skipped", recording_place(recording));
}

/* After a crash, "tee -a" or cat puts the next run's first line right behind half a line. */
static bool parse_after_cut(struct span line, struct record *record)
{
    const char *at = memmem(line.p + 1, line.len - 1, start_opening, strlen(start_opening));
    struct error err;

    if (!at)
        at = memmem(line.p + 1, line.len - 1, header_opening, strlen(header_opening));
    return at && record_parse((struct span){ at, line.len - (size_t)(at - line.p) }, record, &err);
}

/* Returns RECORDING_ENDED for a line that is to be skipped: a blank one, or a last one that was cut
 * short. */
static enum recording_step take_line(struct recording *recording, struct span line,
                                     struct record *record, struct error *err)
{
    struct scan s;

    if (line.len > 0 && line.p[line.len - 1] == '\r')
        line.len--;
    s = scan_on(line);
    if (scan_finish(&s))
        return RECORDING_ENDED;
    if (record_parse(line, record, err))
        return RECORDING_RECORD;
    if (parse_after_cut(line, record)) {
        warn_of_cut(recording);
        return RECORDING_RECORD;
    }
    if (recording->drained) {
        warn_of_cut(recording);
        return RECORDING_ENDED;
    }
    error_prefix(err, "%s", recording_place(recording));
    return RECORDING_FAILED;
}

static bool refill(struct recording *recording, struct error *err)
{
    if (!recording->file)
        return open_next(recording, err);
    if (linebuf_rest(&recording->lines).len > MAX_LINE_BYTES)
        return error_set(err, "%s, line %zu: longer than the limit of %d MiB", recording->name,
                         recording->lines.number + 1, MAX_LINE_BYTES >> 20);
    if (!recording->drained)
        return read_more(recording, err);
    if (linebuf_rest(&recording->lines).len > 0)
        linebuf_feed(&recording->lines, span_of("\n"));
    else
        close_file(recording);
    return true;
}

enum recording_step recording_next(struct recording *recording, struct record *record,
                                   struct error *err)
{
    while (recording->file || recording->next < recording->count) {
        struct span line;

        if (linebuf_next(&recording->lines, &line)) {
            const enum recording_step step = take_line(recording, line, record, err);

            if (step != RECORDING_ENDED)
                return step;
        } else if (!refill(recording, err)) {
            return RECORDING_FAILED;
        }
    }
    return RECORDING_ENDED;
}

int64_t recording_last_time(const char *path)
{
    struct recording recording = { .name = path, .quiet = true };
    struct record record;
    struct error err;
    struct stat st;
    int64_t last_ms = 0;

    if (stat(path, &st) == 0 && (S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)) &&
        find_files(&recording, path, &err)) {
        recording.next = recording.count - 1;
        while (recording_next(&recording, &record, &err) == RECORDING_RECORD) {
            const int64_t ms = record_time_ms(&record, 0);

            last_ms = ms > last_ms ? ms : last_ms;
        }
    }
    recording_close(&recording);
    return last_ms;
}
