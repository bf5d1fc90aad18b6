#include "disconnect/closer.h"

#include "base/hash.h"

enum {
    ROUNDS_BEGUN_PER_TICK = CLOSER_ENDS_PER_TICK / 3, /* a connection takes three steps */
    FIRST_WAIT_MS = 200,
    WAIT_MS = 600, /* Linux answers one connection's bad segments only every 500 ms */
    MOST_SILENCES = 3,
    OFFLOAD_SILENCES = 2, /* extra ones: an offloaded flow outlives its entry by up to a second */
    FIRST_RETRY_MS = 500,
    LONGEST_RETRY_MS = 30000,
    PATIENCE_MS = 3600000, /* how long to retry once the connection's entry is gone */
};

struct reset_round {
    int64_t began_ms;
    int silences;        /* steps since the end was last heard */
    bool is_checked;     /* the connection table has been consulted */
    bool was_heard;      /* the end has shown its sequence numbers */
    bool answers_probes; /* its last segment was an answer, so it would answer again if it could */
    bool has_no_connection; /* the end has shown that the connection is gone */
};

struct closing {
    struct flow flow;
    enum side side;     /* the end that is to be reset next */
    struct tuple tuple; /* of that end's packets */
    struct deadline deadline;
    struct reset_round round;
    bool is_in_round, has_numbers;
    bool has_lost_entry;          /* so any entry with its addresses is a later connection's */
    uint32_t sends_next, expects; /* that end's sequence numbers */
    int64_t retry_ms;             /* 0 until a round for this end has failed */
    int64_t broken_ms;            /* when the client was reset, or else the entry was deleted */
    char *namespace, *service;
    const char *reason;
    UT_hash_handle hh, tuple_hh;
};

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static struct closing *find_in_round(const struct closer *closer, const struct tuple *tuple)
{
    struct closing *closing;

    HASH_FIND(tuple_hh, closer->by_tuple, tuple, sizeof *tuple, closing);
    return closing;
}

static struct closing *pop(struct deadlines *deadlines, int64_t now_ms)
{
    struct deadline *due = deadlines_pop(deadlines, now_ms);

    return due ? OWNER_OF(due, struct closing, deadline) : NULL;
}

bool closer_add(struct closer *closer, const struct flow *flow, int64_t now_ms)
{
    struct closing *closing;

    HASH_FIND(hh, closer->by_flow, flow, sizeof *flow, closing);
    if (closing)
        return false;
    closing = xmalloc(sizeof *closing);
    *closing = (struct closing){ *flow, SIDE_CLIENT, flow_sent_by(flow, SIDE_CLIENT) };
    HASH_ADD(hh, closer->by_flow, flow, sizeof *flow, closing);
    deadline_set(&closer->waiting[SIDE_CLIENT], &closing->deadline, now_ms);
    return true;
}

static void end_round(struct closer *closer, struct closing *closing)
{
    if (!closing->is_in_round)
        return;
    HASH_DELETE(tuple_hh, closer->by_tuple, closing);
    closer->world->intercept(&closing->tuple, false);
    closing->is_in_round = false;
}

static void leave_side(struct closer *closer, struct closing *closing)
{
    end_round(closer, closing);
    closer->failing[closing->side] -= closing->retry_ms != 0;
    closing->retry_ms = 0;
}

/* The closing must have been taken off its queue of deadlines. */
static void forget(struct closer *closer, struct closing *closing)
{
    leave_side(closer, closing);
    HASH_DEL(closer->by_flow, closing);
    free(closing->namespace);
    free(closing->service);
    free(closing);
}

static void try_later(struct closer *closer, struct closing *closing, int64_t now_ms)
{
    if (closer->tries_once) {
        closer->failing[closing->side]++;
        forget(closer, closing);
        return;
    }
    if (closing->broken_ms && now_ms - closing->broken_ms > PATIENCE_MS) {
        forget(closer, closing);
        return;
    }
    end_round(closer, closing);
    closer->failing[closing->side] += closing->retry_ms == 0;
    closing->retry_ms =
        closing->retry_ms ? earlier(2 * closing->retry_ms, LONGEST_RETRY_MS) : FIRST_RETRY_MS;
    deadline_set(&closer->waiting[closing->side], &closing->deadline, now_ms + closing->retry_ms);
}

/* False if the closing has been put off, since an earlier connection with these addresses has them
 * in its own round. */
static bool begin_round(struct closer *closer, struct closing *closing, int64_t now_ms)
{
    if (find_in_round(closer, &closing->tuple)) {
        try_later(closer, closing, now_ms);
        return false;
    }
    closing->round = (struct reset_round){ .began_ms = now_ms };
    closing->is_in_round = true;
    HASH_ADD(tuple_hh, closer->by_tuple, tuple, sizeof closing->tuple, closing);
    closer->world->intercept(&closing->tuple, true);
    return true;
}

/* The endpoint may have come back while the connection waited for its turn. That spares only a
 * connection that still works. */
static bool resume(struct closer *closer, struct closing *closing, int64_t now_ms)
{
    struct grounds grounds;

    if (closing->broken_ms)
        return begin_round(closer, closing, now_ms);
    if (!closer->world->is_wrong(&closing->flow, &grounds)) {
        forget(closer, closing);
        return false;
    }
    text_replace(&closing->namespace, grounds.namespace);
    text_replace(&closing->service, grounds.service);
    closing->reason = grounds.reason;
    closing->has_numbers = false;
    return begin_round(closer, closing, now_ms);
}

/* What the client would have sent next is what the server most likely expects. */
static bool turn_to_server(struct closer *closer, struct closing *closing, int64_t now_ms)
{
    const uint32_t client_expected = closing->expects;

    closer->closed++;
    closer->world->client_was_reset(
        &closing->flow, &(struct grounds){ closing->namespace, closing->service, closing->reason });
    leave_side(closer, closing);
    closing->side = SIDE_SERVER;
    closing->tuple = flow_sent_by(&closing->flow, SIDE_SERVER);
    closing->expects = closing->sends_next;
    closing->sends_next = client_expected;
    closing->broken_ms = now_ms;
    return begin_round(closer, closing, now_ms);
}

/* Some systems do not answer a segment for a connection that they do not have. If an end answered
 * probes until it was sent a reset, and is silent after that, then it has obeyed the reset. */
static bool is_reset(const struct reset_round *round)
{
    return round->has_no_connection || (round->answers_probes && round->silences >= MOST_SILENCES);
}

/* Judges a round whose next step is due, and returns whether an end is to be sent something. */
static bool review(struct closer *closer, struct closing *closing, int64_t now_ms)
{
    const struct reset_round *round = &closing->round;

    if (is_reset(round) && closing->side == SIDE_CLIENT)
        return turn_to_server(closer, closing, now_ms);
    if (is_reset(round))
        forget(closer, closing);
    else if (round->silences >= MOST_SILENCES || now_ms - round->began_ms >= CLOSER_ROUND_MS)
        try_later(closer, closing, now_ms);
    else
        return true;
    return false;
}

/* This function and the next return false if the closing is over, or has been put off. */
static bool check_client_entry(struct closer *closer, struct closing *closing, int64_t now_ms)
{
    const enum entry_state state = closer->world->find_entry(&closing->flow, SIDE_CLIENT);

    if (state == ENTRY_NONE && closing->broken_ms)
        return true;
    closing->broken_ms = 0;
    if (state == ENTRY_OPEN)
        return true;
    if (state == ENTRY_OFFLOADED) { /* its packets are not intercepted while the entry lasts */
        closing->round.silences = -OFFLOAD_SILENCES;
        if (closer->world->delete_entry(&closing->flow)) {
            closing->broken_ms = now_ms;
            return true;
        }
        try_later(closer, closing, now_ms);
        return false;
    }
    if (state == ENTRY_OPENING) /* the client's next SYN will go to another endpoint */
        closer->world->delete_entry(&closing->flow);
    forget(closer, closing);
    return false;
}

/* The entry goes now, so that a new connection from the same port is not sent to the old server. */
static bool check_server_entry(struct closer *closer, struct closing *closing)
{
    const enum entry_state state = closer->world->find_entry(&closing->flow, SIDE_SERVER);

    if (state == ENTRY_OTHER || (state != ENTRY_NONE && closing->has_lost_entry)) {
        forget(closer, closing);
        return false;
    }
    closing->has_lost_entry =
        closing->has_lost_entry || closer->world->delete_entry(&closing->flow);
    return true;
}

/* No packet may go to a later connection that has the same addresses. This is checked once the
 * interception has begun, since from then on the SYN of such a connection is heard. */
static bool check_entry(struct closer *closer, struct closing *closing, int64_t now_ms)
{
    closing->round.is_checked = true;
    return closing->side == SIDE_CLIENT ? check_client_entry(closer, closing, now_ms)
                                        : check_server_entry(closer, closing);
}

/* Tests whether our packets reach an end, just before its reset makes that impossible to learn. The
 * segment repeats a byte that the end has acknowledged, so the byte is discarded. Linux answers it
 * however recently it has answered another probe. */
static bool send_old_byte(const struct closer *closer, const struct closing *closing)
{
    const struct segment old = { { closing->tuple.to, closing->tuple.from },
                                 closing->expects - 2,
                                 closing->sends_next,
                                 SEGMENT_ACK,
                                 .data_bytes = 1 };

    return closer->world->send(&old, closing->side);
}

/* Linux limits its answers to a stray SYN (RFC 5961) for the whole host, often to 1,000 a second,
 * but its answers to a stray ACK only for each connection. So an ACK is tried first. A stateful
 * firewall drops that, but passes what looks like a repeat of the handshake. */
static bool send_step(const struct closer *closer, const struct closing *closing, int64_t now_ms)
{
    const struct reset_round *round = &closing->round;
    const uint64_t arbitrary = hash_bytes((uint64_t)now_ms, &closing->flow, sizeof closing->flow);
    struct segment probe = { { closing->tuple.to, closing->tuple.from },
                             (uint32_t)arbitrary,
                             (uint32_t)(arbitrary >> 32),
                             SEGMENT_ACK };

    if (!round->was_heard && round->silences == 1) {
        probe.flags = closing->side == SIDE_CLIENT ? SEGMENT_SYN | SEGMENT_ACK : SEGMENT_SYN;
    } else if (closing->has_numbers) {
        const struct segment reset = { probe.tuple, closing->expects, 0, SEGMENT_RST };

        if ((round->was_heard && !send_old_byte(closer, closing)) ||
            !closer->world->send(&reset, closing->side))
            return false;
        probe.sequence = closing->expects - 1; /* as in a keepalive */
        probe.acknowledgement = closing->sends_next;
    }
    return closer->world->send(&probe, closing->side);
}

static void step(struct closer *closer, struct closing *closing, int64_t now_ms)
{
    struct reset_round *round = &closing->round;

    if (!round->is_checked && !check_entry(closer, closing, now_ms))
        return;
    if (!send_step(closer, closing, now_ms)) {
        try_later(closer, closing, now_ms);
        return;
    }
    deadline_set(&closer->in_round, &closing->deadline,
                 now_ms + (!round->was_heard && round->silences == 0 ? FIRST_WAIT_MS : WAIT_MS));
    round->silences++;
}

/* Returns whether the end expects another number than it was known to. The first ACK of a round may
 * be a keepalive, or may acknowledge the other end's data. So only a prompt repeat of it counts as
 * an answer, namely to the old byte. */
static bool note_numbers(struct closing *closing, const struct segment *segment)
{
    struct reset_round *round = &closing->round;
    const size_t length = segment->data_bytes + ((segment->flags & SEGMENT_FIN) != 0);
    const bool is_repeat = round->was_heard && segment->acknowledgement == closing->expects;

    closing->sends_next = segment->sequence + (uint32_t)length;
    closing->expects = segment->acknowledgement;
    closing->has_numbers = round->was_heard = true;
    round->answers_probes = is_repeat && length == 0 && round->silences <= 1;
    round->silences = 0;
    return !is_repeat;
}

void closer_hear(struct closer *closer, const struct segment *segment, int64_t now_ms)
{
    struct closing *closing = find_in_round(closer, &segment->tuple);

    if (!closing || closing->round.has_no_connection)
        return;
    if (segment->flags & (SEGMENT_RST | SEGMENT_SYN))
        closing->round.has_no_connection = true;
    else if (!(segment->flags & SEGMENT_ACK) || !note_numbers(closing, segment))
        return;
    deadline_set(&closer->in_round, &closing->deadline, earlier(closing->deadline.due_ms, now_ms));
}

int64_t closer_due_ms(const struct closer *closer)
{
    int64_t due_ms = deadlines_next_ms(&closer->in_round);

    for (enum side side = 0; side < SIDE_COUNT; side++)
        due_ms = earlier(due_ms, deadlines_next_ms(&closer->waiting[side]));
    return due_ms > closer->next_tick_ms ? due_ms : closer->next_tick_ms;
}

/* Rounds that have begun come first, since their connections are held up. Then come clients, whom
 * an unreachable server must not keep waiting. */
void closer_tick(struct closer *closer, int64_t now_ms)
{
    struct closing *batch[CLOSER_ENDS_PER_TICK], *closing;
    size_t count = 0, room;

    while (count < COUNT_OF(batch) && (closing = pop(&closer->in_round, now_ms)))
        if (review(closer, closing, now_ms))
            batch[count++] = closing;
    room = (size_t)earlier((int64_t)count + ROUNDS_BEGUN_PER_TICK, CLOSER_ENDS_PER_TICK);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        while (count < room && (closing = pop(&closer->waiting[side], now_ms)))
            if (resume(closer, closing, now_ms))
                batch[count++] = closing;
    closer->world->commit();
    for (size_t i = 0; i < count; i++)
        step(closer, batch[i], now_ms);
    closer->world->commit();
    closer->next_tick_ms = now_ms + CLOSER_TICK_MS;
}

void closer_free(struct closer *closer)
{
    struct closing *closing;

    while ((closing = pop(&closer->in_round, INT64_MAX)) ||
           (closing = pop(&closer->waiting[SIDE_CLIENT], INT64_MAX)) ||
           (closing = pop(&closer->waiting[SIDE_SERVER], INT64_MAX)))
        forget(closer, closing);
}
