#include "deployment.h"

#include "../judge/judge.h"

enum { MAX_FLIGHTS = 128 };

/* A write that has been sent. It may land even if its replica has stopped since. */
struct flight {
    struct write write;
    int64_t lands_ms, reply_ms;
    struct decision decision;
};

struct deployment deployment;

static struct replica *leader, *last_leader;
static int64_t vacant_until_ms, down_until_ms[REPLICAS];
static struct flight flights[MAX_FLIGHTS];
static int flight_count;

void deployment_begin(void)
{
    deployment = (struct deployment){ .allowed = UINT64_MAX };
    leader = last_leader = NULL;
    vacant_until_ms = 0;
    for (int index = 0; index < REPLICAS; index++) {
        replicas[index] = (struct replica){ .index = index };
        down_until_ms[index] = 0;
    }
}

void deployment_end(void)
{
    FOR_EACH_REPLICA(replica)
        replica_stop(replica);
    while (flight_count > 0)
        free(flights[--flight_count].write.text);
}

struct replica *deployment_leader(void)
{
    return leader;
}

void deployment_restart(struct replica *replica, int64_t down_ms)
{
    note_event(EVENT_RESTART);
    TELL("replica %d stops", replica->index);
    replica_stop(replica);
    down_until_ms[replica->index] = history.now_ms + down_ms;
    if (replica != leader)
        return;
    leader = NULL;
    vacant_until_ms = history.now_ms + draw_ms(0, 2000);
}

/* As in k8s-apply, a replica whose watch of slices is down claims the Lease only if it led last. */
static void elect(struct replica *replica)
{
    if (!replica->is_running || (replica->watches[KIND_SLICE].has_gap && replica != last_leader))
        return;
    leader = last_leader = replica;
    TELL("replica %d leads", replica->index);
}

void deployment_hand_over(void)
{
    if (!leader)
        return;
    note_event(EVENT_HANDOVER);
    elect(&replicas[!leader->index]);
}

bool deployment_is_whole(void)
{
    return leader && replicas[!leader->index].is_running && flight_count == 0;
}

static void send_write(struct write write)
{
    struct flight flight = { write, history.now_ms + TICK_MS, history.now_ms + TICK_MS };

    judge_write_sent(leader, write.object, &flight.decision);
    if (flight_count == MAX_FLIGHTS ||
        (history.now_ms < deployment.writes_lost_until_ms && !one_in(4))) {
        note_event(EVENT_LOST_WRITE);
        writer_await_reply(&leader->writer, &write, history.now_ms + draw_ms(500, 2500));
        free(write.text);
        return;
    }
    if (history.now_ms < deployment.writes_slow_until_ms) {
        note_event(EVENT_SLOW_WRITE);
        flight.lands_ms += draw_ms(500, MAX_WRITE_DELAY_MS);
        flight.reply_ms = one_in(4) ? history.now_ms + draw_ms(500, 2500) : flight.lands_ms;
    }
    writer_await_reply(&leader->writer, &write, flight.reply_ms);
    flights[flight_count++] = flight;
}

/* A creation has no resourceVersion to guard it, and only needs the object to be absent. */
static bool is_refused(const struct write *write)
{
    return exists(write->base) ? write->object->latest != write->base
                               : exists(write->object->latest);
}

static void land(const struct flight *flight)
{
    const struct write *write = &flight->write;
    struct object *object = write->object;
    const bool is_from_leader = leader && leader->index == flight->decision.replica &&
                                leader->incarnation == flight->decision.incarnation;

    if (is_refused(write))
        return;
    if (!is_from_leader || flight->reply_ms < flight->lands_ms)
        note_event(EVENT_LATE_WRITE);
    if (write->text)
        cluster_put(object, json_tree(span_of(write->text)));
    else
        cluster_delete(object);
    TELL_RECORD("the API server %s %s", write->text ? "stores" : "deletes", object->latest->text);
    if (!object->is_service_slice)
        return;
    TELL("replica %d %s a slice; ready: %s", flight->decision.replica,
         write->text ? "writes" : "deletes", addresses_describe(api.published.ready));
    judge_slice_written(&flight->decision);
    if (is_from_leader && history.now_ms < deployment.crashes_until_ms) {
        note_event(EVENT_CRASH_BETWEEN_WRITES);
        deployment.crashes_until_ms = 0;
        deployment_restart(leader, draw_ms(0, 3000));
        if (one_in(2))
            deployment_restart(&replicas[!flight->decision.replica], draw_ms(0, 3000));
    }
}

static void land_due_writes(void)
{
    int kept = 0;

    for (int i = 0; i < flight_count; i++) {
        if (history.now_ms >= flights[i].lands_ms) {
            land(&flights[i]);
            free(flights[i].write.text);
        } else if (kept++ != i) {
            flights[kept - 1] = flights[i];
        }
    }
    flight_count = kept;
}

void deployment_tick(void)
{
    struct write write;

    land_due_writes();
    FOR_EACH_REPLICA(replica) {
        if (!replica->is_running && history.now_ms >= down_until_ms[replica->index])
            replica_start(replica, deployment.allowed);
        if (replica->is_running)
            replica_tick(replica);
    }
    if (!leader && history.now_ms >= vacant_until_ms)
        elect(&replicas[draw(REPLICAS)]);
    while (leader && writer_next(&leader->writer, &write))
        send_write(write);
    judge_tick(leader && flight_count == 0 && replica_is_current(leader) &&
                       writer_is_idle(&leader->writer)
                   ? leader
                   : NULL);
}
