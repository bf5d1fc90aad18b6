#include "troubles.h"

#include "../endpipe/deployment.h"
#include "../judge/judge.h"
#include "../world/manifests.h"

enum { MAX_PLANNED = 64, MAX_TROUBLE_MS = 12 * SECOND_MS };

static struct plan {
    int64_t at_ms;
    void (*act)(void);
} plans[MAX_PLANNED];
static int plan_count;

static int64_t over_ms;
static bool episode_is_rough;
static int oldest_restorable;

static void plan(int64_t at_ms, void (*act)(void))
{
    if (plan_count == MAX_PLANNED)
        diag_die(EXIT_CONFIG, "too many troubles are planned");
    plans[plan_count++] = (struct plan){ at_ms, act };
}

/* The end of a trouble that begins now. */
static int64_t lasting(int64_t most_ms)
{
    const int64_t end_ms = history.now_ms + draw_ms(500, most_ms);

    TELL("that lasts %.1f s", (double)(end_ms - history.now_ms) / SECOND_MS);
    if (end_ms > over_ms)
        over_ms = end_ms;
    return end_ms;
}

static struct replica *draw_replica(void)
{
    struct replica *replica = &replicas[draw(REPLICAS)];

    TELL("the next trouble is replica %d's", replica->index);
    return replica;
}

/* Troubles of the processes. */

static void restart_one(void)
{
    deployment_restart(&replicas[draw(REPLICAS)], draw_ms(0, 5000));
}

void restart_both_replicas(void)
{
    FOR_EACH_REPLICA(replica) {
        deployment_restart(replica, draw_ms(0, 2000));
        if (episode_is_rough && one_in(3))
            replica->watch_troubles[KIND_LEASE].gap_until_ms = lasting(6000);
    }
}

static void crash_after_next_write(void)
{
    TELL("the leader will crash after its next write of a slice");
    deployment.crashes_until_ms = lasting(8000);
}

/* Troubles of the API server. */

static void slow_writes(void)
{
    TELL("writes are slow");
    deployment.writes_slow_until_ms = lasting(MAX_TROUBLE_MS);
}

static void lose_writes(void)
{
    TELL("most writes are lost");
    deployment.writes_lost_until_ms = lasting(MAX_TROUBLE_MS);
}

static void delay_watch(void)
{
    struct replica *replica = draw_replica();
    const enum kind kind = draw_watched_kind();

    note_event(EVENT_WATCH_DELAY);
    replica->watch_troubles[kind].delay_ms = draw_ms(500, 6000);
    TELL("its %s come %lld ms late", kinds[kind].resource,
         (long long)replica->watch_troubles[kind].delay_ms);
    replica->watch_troubles[kind].delayed_until_ms = lasting(MAX_TROUBLE_MS);
}

static void break_watch(void)
{
    struct replica *replica = draw_replica();
    const enum kind kind = draw_watched_kind();

    note_event(EVENT_WATCH_GAP);
    TELL("it sees no %s", kinds[kind].resource);
    replica->watch_troubles[kind].gap_until_ms = lasting(MAX_TROUBLE_MS);
}

/* Troubles of the probes. */

static uint64_t draw_addresses(void)
{
    const uint64_t some = one_in(2) ? all_servers() : bit_of(draw(setup.servers));
    const uint64_t addresses =
        api.published.ready && one_in(2) ? api.published.ready : addresses_ever_of(some);

    TELL("that concerns %s", addresses_describe(addresses));
    return one_in(2) ? addresses : addresses | bit_of(FIRST_SENTINEL_ADDRESS + draw(SENTINELS));
}

static void cut_off(void)
{
    struct probe_troubles *troubles = &draw_replica()->probe_troubles;

    note_event(EVENT_CUT_OFF);
    troubles->unreachable = draw_addresses();
    troubles->unreachable_until_ms = lasting(MAX_TROUBLE_MS);
}

static void refuse_login(void)
{
    struct probe_troubles *troubles = &draw_replica()->probe_troubles;

    note_event(EVENT_LOGIN_REFUSED);
    troubles->refusing = draw_addresses();
    troubles->refusing_until_ms = lasting(MAX_TROUBLE_MS);
}

static void stall_prober(void)
{
    struct probe_troubles *troubles = &draw_replica()->probe_troubles;

    note_event(EVENT_PROBER_STALLS);
    troubles->stalled_until_ms = lasting(8000);
}

/* What people do to the slices. */

static void delete_slices(void)
{
    note_event(EVENT_SLICES_DELETED);
    FOR_EACH_OBJECT(object)
        if (object->is_service_slice)
            cluster_delete(object);
    judge_slices_tampered();
}

void discard_old_slices(void)
{
    oldest_restorable = api.version + 1;
}

static void restore_old_slice(void)
{
    const struct version *service = cluster_object(KIND_SERVICE, NAMESPACE, SERVICE)->latest;
    const struct version *chosen = NULL;
    int candidates = 0;

    for (int number = oldest_restorable; number <= api.version; number++) {
        const struct version *version = api.log[number];

        if (version->object->is_service_slice && version->owner_uid == service->uid &&
            version->endpoints.ready != api.published.ready && one_in(++candidates))
            chosen = version;
    }
    if (!chosen || !declared.exists)
        return;
    note_event(EVENT_SLICE_RESTORED);
    cluster_put(chosen->object, json_tree(span_of(chosen->text)));
    TELL("ready: %s", addresses_describe(api.published.ready));
    judge_slices_tampered();
}

/* What people do to the Service. Nobody edits it while it has a typo, because an edit beside a typo
 * does not come into force. */

static bool may_edit(void)
{
    return declared.exists && declared.is_enabled && !declared.typo;
}

static void bring_service_back(void)
{
    declared.exists = declared.is_enabled = true;
    declare_service();
}

static void take_service_away(void)
{
    if (!may_edit())
        return;
    if (one_in(2))
        declared.exists = false;
    else
        declared.is_enabled = false;
    note_event(declared.exists ? EVENT_SWITCH_OFF : EVENT_MADE_ANEW);
    declare_service();
    plan(lasting(4000), bring_service_back);
}

static void rename_server(void)
{
    const uint64_t server = bit_of(draw_from(declared.by_address | declared.by_name));

    note_event(EVENT_RENAME);
    if (declared.by_name & server) {
        declared.by_name &= ~server;
        declared.by_address |= server;
    } else {
        declared.by_address &= ~server;
        declared.by_name |= server;
    }
}

/* None of these edits changes what should be ready. */
static void edit_harmlessly(void)
{
    if (!may_edit())
        return;
    if (setup.listing != LISTING_TARGETS || one_in(4)) {
        note_event(EVENT_RETIME);
        declared.timeout_ms = (int)draw_ms(300, MAX_TIMEOUT_MS);
    } else if (one_in(3)) {
        note_event(EVENT_REORDER);
        declared.first_listed++;
    } else {
        rename_server();
    }
    declare_service();
}

void stir(void)
{
    static void (*const troubles[])(void) = {
        restart_one,
        restart_both_replicas,
        deployment_hand_over,
        deployment_hand_over,
        deployment_hand_over,
        crash_after_next_write,
        slow_writes,
        slow_writes,
        lose_writes,
        delay_watch,
        break_watch,
        cut_off,
        cut_off,
        refuse_login,
        stall_prober,
        delete_slices,
        restore_old_slice,
        take_service_away,
        edit_harmlessly,
        edit_harmlessly,
    };

    for (int count = episode_is_rough && !history.has_failed ? draw(4) : 0; count > 0; count--) {
        const int64_t at_ms = history.now_ms + draw_ms(0, one_in(2) ? 1000 : 7000);

        plan(at_ms, troubles[draw(COUNT_OF(troubles))]);
    }
}

void troubles_begin(void)
{
    plan_count = 0;
    over_ms = 0;
    episode_is_rough = false;
    oldest_restorable = 1;
}

void troubles_tick(void)
{
    for (int i = 0; i < plan_count; i++) {
        const struct plan due = plans[i];

        if (due.at_ms > history.now_ms)
            continue;
        plans[i--] = plans[--plan_count];
        due.act();
    }
}

bool troubles_are_over(void)
{
    return plan_count == 0 && history.now_ms > over_ms;
}

void troubles_set_rough(bool rough)
{
    episode_is_rough = rough;
}

bool is_rough(void)
{
    return episode_is_rough;
}
