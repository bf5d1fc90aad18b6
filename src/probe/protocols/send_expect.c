/* The send-expect check: the steps of a profile. An expect step waits until its bytes appear
 * anywhere after those that the one before it matched. */
#include <stdio.h>

#include "probe/protocols/protocol.h"

struct dialogue {
    struct exchange exchange;
    size_t step;          /* the step that is waiting for its bytes */
    struct buf unmatched; /* the last bytes received, where a match may yet begin */
    size_t total;
    char note[64];
};

static struct dialogue *dialogue_of(struct exchange *exchange)
{
    return OWNER_OF(exchange, struct dialogue, exchange);
}

static bool take_match(struct buf *unmatched, struct span wanted)
{
    const struct span text = buf_span(unmatched);
    const char *match = memmem(text.p, text.len, wanted.p, wanted.len);

    if (match)
        buf_shift(unmatched, (size_t)(match - text.p) + wanted.len);
    else if (text.len >= wanted.len)
        buf_shift(unmatched, text.len - wanted.len + 1);
    return match != NULL;
}

/* No reply is awaited to whatever is sent after the last expect step. */
static enum progress run_steps(struct dialogue *dialogue)
{
    struct exchange *exchange = &dialogue->exchange;

    for (; dialogue->step < exchange->profile->step_count; dialogue->step++) {
        const struct profile_step *step = &exchange->profile->steps[dialogue->step];

        if (!step->expects) {
            buf_add_span(&exchange->out, buf_span(&step->bytes));
        } else if (!take_match(&dialogue->unmatched, buf_span(&step->bytes))) {
            snprintf(dialogue->note, sizeof dialogue->note, "step %zu did not get what it expects",
                     dialogue->step + 1);
            exchange->result.note = dialogue->note;
            return PROGRESS_MORE;
        }
    }
    exchange->result = (struct result){ .reason = REASON_OK };
    return PROGRESS_DONE;
}

static void begin(struct exchange *exchange, const char *authority)
{
    (void)authority;
    run_steps(dialogue_of(exchange));
}

static enum progress receive(struct exchange *exchange, struct span bytes)
{
    struct dialogue *dialogue = dialogue_of(exchange);
    const size_t room = MAX_PROBE_BYTES - dialogue->total;
    const size_t len = bytes.len < room ? bytes.len : room;
    enum progress progress;

    dialogue->total += len;
    buf_append(&dialogue->unmatched, bytes.p, len);
    progress = run_steps(dialogue);
    if (progress == PROGRESS_DONE || len == bytes.len)
        return progress;
    exchange->result.reason = REASON_TOO_LARGE;
    buf_free(&exchange->out);
    return PROGRESS_DONE;
}

static void closed(struct exchange *exchange)
{
    if (dialogue_of(exchange)->total > 0)
        exchange->result.reason = REASON_BAD_REPLY;
}

static void release(struct exchange *exchange)
{
    buf_free(&dialogue_of(exchange)->unmatched);
}

const struct protocol send_expect_protocol = {
    .size = sizeof(struct dialogue),
    .needs_profile = true,
    .closes_gently = true,
    .begin = begin,
    .receive = receive,
    .closed = closed,
    .release = release,
};
