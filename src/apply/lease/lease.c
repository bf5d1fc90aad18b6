#include "apply/lease/lease.h"

#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "apply/lease/election.h"
#include "apply/lease/pace.h"
#include "base/clock.h"
#include "base/mem.h"
#include "client/client.h"
#include "k8s/kinds.h"
#include "k8s/validate.h"
#include "stage/loop.h"

enum {
    HOUR_MS = 3600000,
    PATIENCE = 3, /* failures in a row, after which a run that is ending stops waiting */
};

static const char *title; /* NAMESPACE/NAME, or NULL */
static int64_t deadline_ms, retry_ms;
static struct election election;
static struct fitness fitness;
static struct tenure tenure;
static struct lease_pace pace;
static struct lease_settings settings;

static struct client_call call;
static enum move request; /* MOVE_NONE for a read */
static int64_t sent_ms;
static struct timer round_timer, deadline_timer;

static bool started, claimed, leading, rival_is_alive;
static bool reread; /* a write of this round met a conflict, and the Lease was read again */
static int64_t renewed_ms;
static int64_t sure_until_ms = INT64_MAX; /* no standby takes the Lease early before then */
static uint64_t published_alarm;
static unsigned failures;
static long last_status;

const struct opt lease_options[] = {
    { "lease", "NAMESPACE/NAME", "write only while holding this Lease", .common = true,
      .text = &title },
    { "lease-identity", "NAME", "hold it under this name, not the host's with a random suffix",
      .text = &election.identity },
    { "lease-duration", "TIME", "how long standbys wait for a silent leader", "15s",
      .duration_ms = &election.duration_ms, .min = 1000, .max = HOUR_MS },
    { "lease-renew-deadline", "TIME", "how long a leader writes without a renewal", "10s",
      .duration_ms = &deadline_ms, .min = 100, .max = HOUR_MS },
    { "lease-retry-period", "TIME", "how often to renew, or to try for, the Lease", "2s",
      .duration_ms = &retry_ms, .min = 50, .max = HOUR_MS },
    { 0 }
};

static char *own_identity(void)
{
    char host[256] = "";
    uint64_t random = (uint64_t)clock_wall_ms() << 22 | (uint64_t)getpid();

    gethostname(host, sizeof host - 1);
    (void)!getrandom(&random, sizeof random, 0);
    return xstrdup(scratch_printf("%s_%016" PRIx64, host, random));
}

void lease_check_options(void)
{
    const char *slash = title ? strchr(title, '/') : NULL;

    if (!title)
        return;
    if (!slash || !dns_label_valid(scratch_copy(title, (size_t)(slash - title))) ||
        !dns_name_valid(slash + 1))
        diag_die(EXIT_CONFIG, "--lease: \"%s\" is not NAMESPACE/NAME in lower case", title);
    if (deadline_ms >= election.duration_ms)
        diag_die(EXIT_CONFIG, "--lease-renew-deadline must be shorter than --lease-duration");
    if (retry_ms * 12 >= deadline_ms * 10)
        diag_die(EXIT_CONFIG, "--lease-renew-deadline must be over 1.2 times --lease-retry-period");
    election.namespace = span_dup((struct span){ title, (size_t)(slash - title) });
    election.name = slash + 1;
    if (!election.identity || !*election.identity)
        election.identity = own_identity();
}

static const char *verb(void)
{
    return request == MOVE_NONE ? "get" : election.lease ? "update" : "create";
}

static void send_request(enum move kind, const char *body)
{
    struct buf path = { 0 };

    path_add_collection(&path, "coordination.k8s.io/v1", "leases", election.namespace);
    if (!body || election.lease)
        buf_printf(&path, "/%s", election.name);
    request = kind;
    sent_ms = clock_now_ms();
    claimed = claimed || kind == MOVE_CLAIM;
    client_send(&call, &(struct client_request){ .method = !body            ? "GET"
                                                           : election.lease ? "PUT"
                                                                            : "POST",
                                                 .path = buf_to_scratch(&path),
                                                 .body = span_of(body),
                                                 .timeout_ms = deadline_ms / 2 });
}

/* The promise and the troubles in a claim count from when it is sent, since its reply may be
 * lost. */
static void prepare_claim(int64_t now_ms)
{
    const uint64_t alarm = fitness_alarm(&fitness, now_ms);

    if (!election_is_open(&election, now_ms))
        diag_warn("the holder of the Lease %s, %s, has missed a renewal, and a failover is "
                  "waiting: trying to take the Lease early",
                  title, election.holder);
    if (alarm && alarm != published_alarm)
        pace.quick_until_ms = now_ms + fitness_offer_ms(&fitness);
    published_alarm = alarm;
    election.promise_ms = fitness.verdicts->services ? pace_promise_ms(&pace) : 0;
    if (election.promise_ms && now_ms + election.promise_ms < sure_until_ms)
        sure_until_ms = now_ms + election.promise_ms;
}

static void prepare(enum move move, int64_t now_ms)
{
    if (move == MOVE_CLAIM)
        prepare_claim(now_ms);
    if (move == MOVE_VOLUNTEER)
        pace.quick_until_ms = now_ms + fitness_offer_ms(&fitness);
    if (move == MOVE_HAND_OVER && leading)
        diag_warn("standing by: handing the Lease %s over to %s, since this replica %s", title,
                  election_successor(&election), fitness_describe(&fitness, now_ms));
    leading = leading && move == MOVE_CLAIM;
}

/* Sends the write that the Lease, as last seen, calls for. False if there is none. */
static bool act(void)
{
    const int64_t now_ms = clock_now_ms();
    enum move move;

    if (pace_proves_overdue(&pace, election_overdue_ms(&election), now_ms))
        fitness.failovers = workqueue_failovers(settings.workqueue);
    move = election_move(&election, &fitness, now_ms);
    fitness.failovers = NULL;
    if (move == MOVE_NONE)
        return false;
    prepare(move, now_ms);
    send_request(move, election_draft(&election, move, &fitness, now_ms, clock_wall_ms()));
    return true;
}

static void begin_round(struct timer *timer)
{
    timer_stop(timer);
    pace_begin_round(&pace, clock_now_ms());
    reread = false;
    if (failures > 0 || !election_names_us(&election) || !act())
        send_request(MOVE_NONE, NULL);
}

static void end_round(void)
{
    const int64_t now_ms = clock_now_ms();

    if (failures > 0)
        pace.quick_until_ms = 0;
    timer_start(&round_timer,
                (leading ? pace_next_renewal_ms(&pace, now_ms)
                         : pace_next_look_ms(&pace, &election, failures > 0, now_ms)) -
                    now_ms);
}

static void deadline_came(struct timer *timer)
{
    (void)timer;
    if (leading)
        diag_warn("standing by: the Lease %s was not renewed within %gs", title,
                  (double)deadline_ms / 1000);
    leading = false;
}

static void see(struct span lease)
{
    const char *before = election.holder ? scratch_printf("%s", election.holder) : NULL;
    const bool led_last = election.led_last;
    const bool changed = election_see(&election, request, lease, clock_now_ms());

    if (election.led_last && !led_last)
        tenure.took_over_ms = clock_now_ms();
    claimed = election_names_us(&election);
    leading = leading && claimed;
    rival_is_alive = !claimed && *election.holder && (changed ? before != NULL : rival_is_alive);
    if (rival_is_alive && changed)
        settings.rival_renewed();
    if (!claimed && *election.holder && !text_equal(before, election.holder))
        diag_warn("standing by: the Lease %s is held by %s", title, election.holder);
}

static bool has_seen_newer_decision_since(int64_t since_ms)
{
    return settings.workqueue->store->newer_decision_ms >= since_ms;
}

/* The reply may be so late that a standby has taken the Lease and written in the meantime. */
static void claim_succeeded(void)
{
    const int64_t left_ms = sent_ms + deadline_ms - clock_now_ms();
    const int64_t promised_ms = election.promise_ms ? sent_ms + election.promise_ms : INT64_MAX;

    if (!claimed || !fitness.is_running || left_ms <= 0 ||
        has_seen_newer_decision_since(promised_ms))
        return;
    if (!leading) {
        diag_warn("leading: holding the Lease %s as %s", title, election.identity);
        tenure.leading_ms = clock_now_ms();
        pace.quick_until_ms = published_alarm ? tenure.leading_ms + fitness_offer_ms(&fitness) : 0;
    }
    leading = true;
    renewed_ms = sent_ms;
    pace.latency_ms = clock_now_ms() - sent_ms;
    sure_until_ms = promised_ms;
    timer_start(&deadline_timer, left_ms);
}

static void failed(const struct client_reply *reply)
{
    if (failures++ == 0 || reply->status != last_status)
        diag_warn("%s Lease %s: %s", verb(), title,
                  client_ok(reply) ? "the reply is not a Lease" : client_explain(reply));
    last_status = reply->status;
    claimed = claimed && fitness.is_running; /* after a failed release, the term just runs out */
}

static void reply_came(struct client_call *finished, const struct client_reply *reply)
{
    const bool missing = reply->status == 404 && client_status(reply);
    const bool stale = request != MOVE_NONE && (reply->status == 409 || missing);
    const bool is_lease =
        client_ok(reply) && text_equal(json_string(json_parse(reply->body, NULL), "kind"), "Lease");

    (void)finished;
    if (is_lease)
        see(reply->body);
    if (is_lease && request == MOVE_CLAIM)
        claim_succeeded();
    if (request == MOVE_NONE && missing) {
        election_see_none(&election);
        claimed = false;
    }
    if (is_lease || (request == MOVE_NONE && missing)) {
        const bool goes_on = request == MOVE_NONE || (request == MOVE_CLAIM && !fitness.is_running);

        if (!goes_on || !act())
            failures = 0;
    } else if (stale && !reread) {
        reread = true;
        send_request(MOVE_NONE, NULL);
    } else if (!stale || request != MOVE_VOLUNTEER) {
        failed(reply);
    }
    if (!call.busy)
        end_round();
}

void lease_start(const struct lease_settings *given)
{
    if (!title)
        return;
    settings = *given;
    fitness = (struct fitness){ &given->workqueue->store->sight, given->verdicts, retry_ms,
                                given->blind_after_ms };
    pace.retry_ms = retry_ms;
    started = true;
    call.done = reply_came;
    timer_init(&round_timer, begin_round);
    timer_init(&deadline_timer, deadline_came);
    timer_start(&round_timer, 0);
}

/* An urgent trouble does not wait for the next renewal. */
static void publish_troubles_soon(void)
{
    const int64_t now_ms = clock_now_ms(), wait_ms = pace_next_quick_ms(&pace) - now_ms;
    const uint64_t alarm = fitness_alarm(&fitness, now_ms);

    if (leading && !call.busy && failures == 0 && alarm && alarm != published_alarm)
        timer_start(&round_timer, wait_ms > 0 ? wait_ms : 0);
}

/* ep-health bases its next decision on any decision that it sees. Once it has seen a new leader's
 * write, the stamp no longer stops our updates from overwriting that write, so we must stand by. */
static void stand_by_if_replaced(void)
{
    if (!leading || !has_seen_newer_decision_since(sure_until_ms))
        return;
    diag_warn("standing by: the renewal of the Lease %s is late, and another replica has written",
              title);
    leading = false;
}

void lease_contend(bool is_running)
{
    if (!started)
        return;
    stand_by_if_replaced();
    if (fitness.is_running == is_running) {
        publish_troubles_soon();
        return;
    }
    fitness.is_running = is_running;
    leading = false;
    if (!call.busy && (is_running || claimed))
        begin_round(&round_timer);
}

bool lease_holds_back(const char *service)
{
    return started && fitness_holds_back(&fitness, service, tenure, clock_now_ms());
}

int64_t lease_hold_ms(void)
{
    return started ? fitness_offer_ms(&fitness) : 0;
}

bool lease_has_settled(void)
{
    return !started || (lease_is_held() && clock_now_ms() >= tenure.leading_ms + retry_ms);
}

bool lease_is_held(void)
{
    return !started || (leading && clock_now_ms() < renewed_ms + deadline_ms);
}

int64_t lease_doubt_begins_ms(void)
{
    return leading ? sure_until_ms : INT64_MAX;
}

bool lease_is_in_doubt(void)
{
    return clock_now_ms() >= lease_doubt_begins_ms();
}

int64_t lease_limit_ms(int64_t wanted_ms)
{
    const int64_t left_ms = renewed_ms + election.duration_ms - clock_now_ms();

    if (!started || left_ms > wanted_ms)
        return wanted_ms;
    return left_ms > 0 ? left_ms : 1;
}

bool lease_is_known(void)
{
    return !started || election.holder;
}

bool lease_is_claimed(void)
{
    return claimed;
}

enum exit_status lease_wait_status(void)
{
    if (failures >= PATIENCE && last_status >= 400 && last_status <= 404)
        return EXIT_CONFIG;
    return rival_is_alive || failures >= PATIENCE ? EXIT_TEMPORARY : EXIT_DONE;
}
