#include "apply/record/disk.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "apply/record/files.h"

enum { CHUNK_BYTES = 64 << 10 };

struct disk_request {
    enum disk_step step;
    struct line *line;
};

struct disk_requests {
    struct disk_request *items;
    size_t count, room;
};

/* The lock is never held across a call to the disk. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t asked = PTHREAD_COND_INITIALIZER, rested;
static struct disk_requests queue;
static struct disk_status status;

/* Only the disk's thread uses these. */
static struct files files;
static struct buf chunk;

static void note_fault(const struct error *err, bool misconfigured)
{
    files_close(&files);
    pthread_mutex_lock(&lock);
    status.faults++;
    status.fault = *err;
    status.misconfigured = misconfigured;
    pthread_mutex_unlock(&lock);
}

static void flush_chunk(void)
{
    struct error err;

    if (chunk.len > 0 && files.file != -1 && !files_append(&files, buf_span(&chunk), &err))
        note_fault(&err, false);
    pthread_mutex_lock(&lock);
    status.backlog -= chunk.len;
    pthread_mutex_unlock(&lock);
    buf_cut(&chunk, 0);
}

static void carry_out(struct disk_request request)
{
    struct error err;

    if (request.step == DISK_WRITE) {
        buf_append(&chunk, request.line->text, request.line->len);
        line_drop(request.line);
        if (chunk.len >= CHUNK_BYTES)
            flush_chunk();
        return;
    }
    flush_chunk();
    if (request.step == DISK_SEAL && files.file == -1)
        return;
    if (!(request.step == DISK_OPEN ? files_open : files_seal)(&files, &err)) {
        note_fault(&err, false);
    } else if (request.step == DISK_SEAL) {
        pthread_mutex_lock(&lock);
        status.seals++;
        pthread_mutex_unlock(&lock);
    }
}

static struct disk_requests await_requests(void)
{
    struct disk_requests taken;

    pthread_mutex_lock(&lock);
    while (queue.count == 0) {
        status.busy = false;
        pthread_cond_signal(&rested);
        pthread_cond_wait(&asked, &lock);
    }
    taken = queue;
    queue = (struct disk_requests){ 0 };
    pthread_mutex_unlock(&lock);
    return taken;
}

static void *work(void *unused)
{
    struct error err;

    if (!files_prepare(&files, &err) && (errno == EACCES || errno == ENOTDIR || errno == ENOENT))
        note_fault(&err, true);
    for (;;) {
        const struct disk_requests taken = await_requests();

        for (size_t i = 0; i < taken.count; i++)
            carry_out(taken.items[i]);
        flush_chunk();
        free(taken.items);
    }
    return unused;
}

void disk_start(const char *directory, int64_t cap_bytes)
{
    sigset_t all, before;
    pthread_condattr_t monotonic;
    pthread_t thread;
    int failure;

    files = (struct files){ directory, cap_bytes, .directory = -1, .file = -1 };
    status.busy = true;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&rested, &monotonic);
    pthread_condattr_destroy(&monotonic);
    /* The thread blocks all signals. So the main thread handles them, and SIGXFSZ becomes a failed
     * write. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    failure = pthread_create(&thread, NULL, work, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        diag_die(EXIT_TEMPORARY, "start the recorder: %s", strerror(failure));
}

void disk_ask(enum disk_step step, struct line *line)
{
    pthread_mutex_lock(&lock);
    if (queue.count == queue.room) {
        queue.room = queue.room * 2 + 16;
        queue.items = xreallocarray(queue.items, queue.room, sizeof *queue.items);
    }
    queue.items[queue.count++] = (struct disk_request){ step, line ? line_hold(line) : NULL };
    status.backlog += line ? line->len : 0;
    status.busy = true;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&asked);
}

static struct timespec deadline_in(int64_t ms)
{
    struct timespec now;
    int64_t ns;

    clock_gettime(CLOCK_MONOTONIC, &now);
    ns = now.tv_nsec + ms * 1000000;
    return (struct timespec){ now.tv_sec + ns / 1000000000, ns % 1000000000 };
}

struct disk_status disk_status(int64_t patience_ms)
{
    struct disk_status copy;

    pthread_mutex_lock(&lock);
    if (patience_ms > 0) {
        const struct timespec deadline = deadline_in(patience_ms);

        while (status.busy && pthread_cond_timedwait(&rested, &lock, &deadline) == 0)
            continue;
    }
    copy = status;
    pthread_mutex_unlock(&lock);
    return copy;
}
