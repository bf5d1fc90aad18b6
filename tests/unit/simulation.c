/* Two replicas of ep-health's pure core, in seeded histories of failing targets, late and lost
 * events, gaps, restarts and changes of leader. HISTORIES says how many, and FIRST_SEED which. */
#include "replica.h"

enum {
    TARGETS = 4,
    STEP_MS = 250, /* and the interval */
    STEPS = 240,
    LONG_DEAD_STEPS = 40,
    MAX_DELAY_STEPS = 8, /* of a watch event */
    MAX_GAP_STEPS = 80,
};

static const char *const policies[] = {
    "'settings':{'interval':'250ms'}",
    "'settings':{'interval':'250ms','all-down':'empty'}",
    "'settings':{'interval':'250ms','max-ready':'1'}",
    "'settings':{'interval':'250ms','max-ready':'1','fall':'1','rise':'1'}",
    "'settings':{'interval':'250ms','max-ready':'2','all-down':'empty'}",
};

struct target_life {
    enum { STEADY, DIES, RETURNS, FLAPS, HABITS } habit;
    int turn;         /* the step at which it dies or returns */
    int last_passing; /* step */
    bool passes;
};

struct member {
    struct replica replica;
    int seen;         /* the version of the slice that its watch has shown */
    int known;        /* the version that its k8s-apply knows, from the watch or from a write */
    int deliver_step; /* when the watch next catches up; those between are lost */
    int gap_until;    /* step, or 0 */
};

struct history {
    uint64_t seed, draws;
    const char *want;
    bool has_backup;
    struct target_life targets[TARGETS + 1];
    struct member members[2];
    int leader, step, version;
    char *slice;
};

static size_t writes, failovers;

static int draw(struct history *history, int below)
{
    return (int)(hash_number(history->seed, history->draws++) % (uint64_t)below);
}

static void deliver(struct history *history, struct member *member)
{
    if (member->seen != history->version)
        replica_see(&member->replica, history->slice);
    member->seen = member->known = history->version;
}

static void start_member(struct history *history, struct member *member)
{
    *member = (struct member){ 0 };
    replica_start(&member->replica, (int64_t)(history->step + 1) * STEP_MS);
    replica_want(&member->replica, history->want);
    deliver(history, member);
}

static void age_targets(struct history *history)
{
    for (int n = 1; n <= TARGETS; n++) {
        struct target_life *target = &history->targets[n];

        if (target->habit == FLAPS)
            target->passes ^= draw(history, 5) == 0;
        else
            target->passes = target->habit == STEADY ||
                             (target->habit == DIES) == (history->step < target->turn);
        if (target->passes)
            target->last_passing = history->step;
    }
}

/* A watch resumes first, and catches up a moment later. */
static void run_watch(struct history *history, struct member *member)
{
    if (!member->gap_until && draw(history, 150) == 0) {
        member->gap_until = history->step + 1 + draw(history, MAX_GAP_STEPS);
        monitor_set_slices_gap(&member->replica.all, true);
    } else if (member->gap_until && history->step >= member->gap_until) {
        member->gap_until = 0;
        member->deliver_step = history->step + 1;
        monitor_set_slices_gap(&member->replica.all, false);
    } else if (!member->gap_until && history->step >= member->deliver_step) {
        deliver(history, member);
        member->deliver_step = history->step + draw(history, MAX_DELAY_STEPS);
    }
}

static void run_member(struct history *history, struct member *member)
{
    if (draw(history, 300) == 0) {
        replica_stop(&member->replica);
        start_member(history, member);
    }
    run_watch(history, member);
    for (int n = 1; n <= TARGETS; n++)
        if (draw(history, 8) > 0)
            service_report(
                replica_service(&member->replica), n,
                (struct result){ history->targets[n].passes ? REASON_OK : REASON_TIMEOUT });
    replica_flush(&member->replica, STEP_MS);
    buf_cut(&member->replica.out, 0);
}

static void judge_write(const struct history *history, unsigned before, unsigned after)
{
    for (int n = 1; n <= TARGETS; n++) {
        const struct target_life *target = &history->targets[n];
        const bool is_backup = history->has_backup && n == TARGETS;

        if (before & ~after & 1U << n && target->habit == STEADY && !is_backup)
            fail_msg("seed %llu, step %d: the steady target %d was withdrawn",
                     (unsigned long long)history->seed, history->step, n);
        if (after & ~before & 1U << n && history->step - target->last_passing > LONG_DEAD_STEPS)
            fail_msg("seed %llu, step %d: the long-dead target %d was made ready",
                     (unsigned long long)history->seed, history->step, n);
    }
    writes++;
    failovers += before & ~after && after & ~before;
}

/* As k8s-apply does: an update that carries an old version is refused. */
static void write_if_needed(struct history *history)
{
    struct member *leader = &history->members[history->leader];
    const char *wanted = leader->replica.slice;
    const unsigned before = ready_bits(history->slice), after = ready_bits(wanted);

    if (!wanted || leader->known != history->version || (history->slice && before == after))
        return;
    judge_write(history, before, after);
    text_replace(&history->slice, wanted);
    leader->known = ++history->version;
}

static void run_history(uint64_t seed)
{
    struct history history = { .seed = seed };

    history.has_backup = draw(&history, 3) == 0;
    history.want = scratch_printf("%s,'targets':['192.0.2.1','192.0.2.2','192.0.2.3'%s'192.0.2.4']",
                                  policies[draw(&history, COUNT_OF(policies))],
                                  history.has_backup ? "],'backups':[" : ",");
    for (int n = 1; n <= TARGETS; n++) {
        history.targets[n].habit = draw(&history, HABITS);
        history.targets[n].turn = draw(&history, STEPS);
    }
    for (size_t i = 0; i < COUNT_OF(history.members); i++)
        start_member(&history, &history.members[i]);
    for (const struct scratch_mark mark = scratch_mark(); history.step < STEPS;
         history.step++, scratch_release(mark)) {
        age_targets(&history);
        for (size_t i = 0; i < COUNT_OF(history.members); i++)
            run_member(&history, &history.members[i]);
        if (draw(&history, 30) == 0 && !history.members[!history.leader].gap_until)
            history.leader = !history.leader;
        if (draw(&history, 4) > 0)
            write_if_needed(&history);
    }
    for (size_t i = 0; i < COUNT_OF(history.members); i++)
        replica_stop(&history.members[i].replica);
    free(history.slice);
}

static uint64_t number_in(const char *variable, uint64_t fallback)
{
    const char *text = getenv(variable);

    return text ? strtoull(text, NULL, 10) : fallback;
}

TEST(no_steady_target_is_withdrawn_and_no_long_dead_one_is_made_ready)
{
    const uint64_t first = number_in("FIRST_SEED", 1), count = number_in("HISTORIES", 300);
    const struct scratch_mark mark = scratch_mark();

    for (uint64_t seed = first; seed < first + count; seed++, scratch_release(mark))
        run_history(seed);
    print_message("# %llu histories, %zu writes, %zu failovers\n", (unsigned long long)count,
                  writes, failovers);
    assert_true(count < 100 || failovers > count / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(
        no_steady_target_is_withdrawn_and_no_long_dead_one_is_made_ready) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
