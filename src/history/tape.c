#include "tape.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bounds.h"
#include "clock.h"
#include "compute/dumpread.h"
#include "mem.h"
#include "scan.h"

enum { READ_BYTES = 128 << 10 };

static const char header_opening[] = "{\"type\":\"RECORDING\"";
static const char start_opening[] = "{\"type\":\"START\"";

static int is_part(const struct dirent *entry)
{
    return fnmatch("*.ndjson", entry->d_name, FNM_PERIOD) == 0 ||
           fnmatch("*.ndjson.*", entry->d_name, FNM_PERIOD) == 0;
}

static bool is_readable(const char *file)
{
    return fnmatch("*.ndjson", file, 0) == 0 || fnmatch("*.ndjson.gz", file, 0) == 0;
}

static bool list_directory(struct tape *tape, const char *path, struct error *err)
{
    struct dirent **names;
    const int count = scandir(path, &names, is_part, versionsort);

    if (count == -1)
        return error_set(err, "read %s: %s", path, strerror(errno));
    tape->paths = xcalloc((size_t)count, sizeof *tape->paths);
    for (int i = 0; i < count; i++) {
        const char *file = scratch_printf("%s/%s", path, names[i]->d_name);
        const char *last = tape->count ? tape->paths[tape->count - 1] : NULL;
        const bool is_copy = last && strncmp(file, last, strlen(last)) == 0; /* compressed */

        if (!is_copy && is_readable(file))
            tape->paths[tape->count++] = xstrdup(file);
        else if (!is_copy && !tape->quiet)
            diag_warn("%s was skipped: only plain and gzipped files can be read", file);
        free(names[i]);
    }
    free(names);
    return tape->count > 0 ||
           error_set(err, "%s holds no recording: no file is named *.ndjson", path);
}

static bool find_files(struct tape *tape, const char *path, struct error *err)
{
    struct stat st = { 0 };

    if (strcmp(path, "-") != 0 && stat(path, &st) == -1)
        return error_set(err, "open %s: %s", path, strerror(errno));
    if (S_ISDIR(st.st_mode))
        return list_directory(tape, path, err);
    tape->paths = xcalloc(1, sizeof *tape->paths);
    tape->paths[tape->count++] = xstrdup(path);
    return true;
}

bool tape_open(struct tape *tape, const char *path, struct error *err)
{
    *tape = (struct tape){ .name = path };
    return find_files(tape, path, err);
}

static void close_file(struct tape *tape)
{
    if (tape->file)
        gzclose(tape->file);
    tape->file = NULL;
    lines_free(&tape->lines);
}

void tape_close(struct tape *tape)
{
    close_file(tape);
    for (size_t i = 0; i < tape->count; i++)
        free(tape->paths[i]);
    free(tape->paths);
}

/* Leaves no file open if the recorder has deleted this one since the directory was read. */
static bool open_next(struct tape *tape, struct error *err)
{
    const char *path = tape->paths[tape->next++];
    const bool is_stdin = strcmp(path, "-") == 0;

    tape->name = is_stdin ? "stdin" : path;
    tape->drained = false;
    tape->file = is_stdin ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    return tape->file || (errno == ENOENT && tape->count > 1) ||
           error_set(err, "open %s: %s", tape->name, strerror(errno));
}

static bool read_more(struct tape *tape, struct error *err)
{
    static char chunk[READ_BYTES];
    const int got = gzread(tape->file, chunk, sizeof chunk);
    int code;
    const char *problem = gzerror(tape->file, &code);

    if (got < 0)
        return error_set(err, "read %s", problem);
    lines_feed(&tape->lines, (struct span){ chunk, (size_t)got });
    tape->drained = got == 0;
    return true;
}

static struct span first_line(const struct tape *tape)
{
    const struct span all = lines_rest(&tape->lines);
    const char *text = all.p + (strncmp(all.p, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    const char *from = text + strspn(text, " \t\r\n");
    const char *newline = memchr(from, '\n', all.len - (size_t)(from - all.p));

    return (struct span){ from, (size_t)((newline ? newline : all.p + all.len) - from) };
}

bool record_is_header(const struct record *record)
{
    return record->type == RECORD_UNKNOWN &&
           span_is(span_member(record->line, "type"), "\"RECORDING\"");
}

static bool is_header_line(struct span line)
{
    struct record record;
    struct error err;

    return record_parse(line, &record, &err) && record_is_header(&record);
}

bool tape_take_dump(struct tape *tape, struct span *dump, struct error *err)
{
    struct span first;
    int code;

    *dump = (struct span){ 0 };
    if (tape->count > 1)
        return true;
    if (!open_next(tape, err) || !read_more(tape, err))
        return false;
    first = first_line(tape);
    if (tape->drained || dump_is_stream(first) ||
        strncmp(first.p, header_opening, strlen(header_opening)) == 0 || is_header_line(first))
        return true;
    while (!tape->drained) {
        if (lines_rest(&tape->lines).len > MAX_DUMP_BYTES)
            return error_set(err, "%s is longer than the limit of %d MiB", tape->name,
                             MAX_DUMP_BYTES >> 20);
        if (!read_more(tape, err))
            return false;
    }
    gzerror(tape->file, &code);
    *dump = lines_rest(&tape->lines);
    return code == Z_OK || error_set(err, "%s: the compressed data is cut short", tape->name);
}

const char *tape_place(const struct tape *tape)
{
    return scratch_printf("%s, line %zu", tape->name, tape->lines.number);
}

static void warn_of_cut(const struct tape *tape)
{
    if (!tape->quiet)
        diag_warn("%s is cut short, and was skipped", tape_place(tape));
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

/* TAPE_ENDED stands for a line that holds no record, and is no fault. */
static enum tape_step take_line(struct tape *tape, struct span line, struct record *record,
                                struct error *err)
{
    struct scan s;

    if (tape->lines.number == 1 && line.len >= 3 && memcmp(line.p, "\xEF\xBB\xBF", 3) == 0)
        line = (struct span){ line.p + 3, line.len - 3 };
    if (line.len > 0 && line.p[line.len - 1] == '\r')
        line.len--;
    s = scan_on(line);
    if (scan_finish(&s))
        return TAPE_ENDED;
    if (record_parse(line, record, err))
        return TAPE_RECORD;
    if (parse_after_cut(line, record)) {
        warn_of_cut(tape);
        return TAPE_RECORD;
    }
    if (tape->drained) {
        warn_of_cut(tape);
        return TAPE_ENDED;
    }
    error_prefix(err, "%s", tape_place(tape));
    return TAPE_FAILED;
}

static bool refill(struct tape *tape, struct error *err)
{
    if (!tape->file)
        return open_next(tape, err);
    if (lines_rest(&tape->lines).len > MAX_LINE_BYTES)
        return error_set(err, "%s, line %zu: longer than the limit of %d MiB", tape->name,
                         tape->lines.number + 1, MAX_LINE_BYTES >> 20);
    if (!tape->drained)
        return read_more(tape, err);
    if (lines_rest(&tape->lines).len > 0)
        lines_feed(&tape->lines, span_of("\n"));
    else
        close_file(tape);
    return true;
}

enum tape_step tape_next(struct tape *tape, struct record *record, struct error *err)
{
    while (tape->file || tape->next < tape->count) {
        struct span line;

        if (lines_next(&tape->lines, &line)) {
            const enum tape_step step = take_line(tape, line, record, err);

            if (step != TAPE_ENDED)
                return step;
        } else if (!refill(tape, err)) {
            return TAPE_FAILED;
        }
    }
    return TAPE_ENDED;
}

int64_t record_time_ms(const struct record *record, int64_t fallback)
{
    const struct scratch_mark mark = scratch_mark();
    const char *text = json_decode(record->time);
    int64_t ms;

    if (!text || !time_parse(text, &ms))
        ms = fallback;
    scratch_release(mark);
    return ms;
}

int64_t tape_last_time(const char *path)
{
    struct tape tape = { .name = path, .quiet = true };
    struct record record;
    struct error err;
    struct stat st;
    int64_t last_ms = 0;

    if (stat(path, &st) == 0 && (S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)) &&
        find_files(&tape, path, &err)) {
        tape.next = tape.count - 1;
        while (tape_next(&tape, &record, &err) == TAPE_RECORD) {
            const int64_t ms = record_time_ms(&record, 0);

            last_ms = ms > last_ms ? ms : last_ms;
        }
    }
    tape_close(&tape);
    return last_ms;
}
