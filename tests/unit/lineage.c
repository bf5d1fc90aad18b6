/* Which server holds whose writes: examples from real servers, and random histories in which the
 * answer is known from the transactions themselves. */
#include "check/lineage.h"

#include "base/hash.h"
#include "base/limits.h"
#include "unit.h"

#define U1 "3e11fa47-71ca-11e1-9e33-c80aa9429562"
#define U2 "8a94f357-aab4-11df-86ab-c80aa9429563"

static bool reaches(const char *set, const char *goal)
{
    return lineage_reaches(&(struct lineage){ .gtids = set }, &(struct lineage){ .gtids = goal });
}

static bool is_other_cluster(const char *set, const char *earlier)
{
    return lineage_is_of_other_cluster(&(struct lineage){ .gtids = set },
                                       &(struct lineage){ .gtids = earlier });
}

TEST(postgres_needs_the_cluster_the_timeline_and_the_position)
{
    const struct lineage goal = { .cluster = 7, .timeline = 2, .position = 500 };

    assert_true(lineage_reaches(&goal, &goal));
    assert_true(lineage_reaches(&(struct lineage){ 7, 3, 501 }, &goal));
    assert_false(lineage_reaches(&(struct lineage){ 7, 1, 900 }, &goal));
    assert_false(lineage_reaches(&(struct lineage){ 7, 3, 499 }, &goal));
    assert_false(lineage_reaches(&(struct lineage){ 8, 3, 900 }, &goal));
    assert_true(lineage_is_of_other_cluster(&(struct lineage){ .cluster = 8 }, &goal));
    assert_false(lineage_is_of_other_cluster(&(struct lineage){ .cluster = 7 }, &goal));
}

TEST(a_server_that_tells_its_cluster_but_no_position_is_not_known_to_be_reached)
{
    const struct lineage cluster_only = { .cluster = 7 };

    assert_true(lineage_reaches(&(struct lineage){ 7, 2, 500 }, &(struct lineage){ 7, 2 }));
    assert_false(lineage_reaches(&cluster_only, &cluster_only));
    assert_false(lineage_reaches(&(struct lineage){ 7, 1, 500 }, &cluster_only));
}

TEST(nothing_follows_from_an_unknown_lineage)
{
    const struct lineage unknown = { 0 };
    const struct lineage others[] = { { 0 }, { 7, 1, 500 }, { .gtids = "" }, { .gtids = "0-1-5" } };

    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_false(lineage_reaches(&unknown, &others[i]));
        assert_false(lineage_reaches(&others[i], &unknown));
        assert_false(lineage_is_of_other_cluster(&unknown, &others[i]));
        assert_false(lineage_is_of_other_cluster(&others[i], &unknown));
    }
}

TEST(mysql_sets_are_compared_by_server_tag_and_run)
{
    assert_true(reaches(U1 ":1-9," U2 ":1-3", U2 ":2," U1 ":1-5:7"));
    assert_false(reaches(U1 ":1-5:7-9", U1 ":1-9"));
    assert_false(reaches(U1 ":1-900", U1 ":1-5," U2 ":1"));
    assert_true(reaches(U1 ":1-5:batch_1:1-3", U1 ":batch_1:2"));
    assert_false(reaches(U1 ":1-5", U1 ":batch_1:2"));
    assert_false(reaches(U1 ":batch_1:1-3", U1 ":2"));
    assert_true(is_other_cluster(U2 ":1-900", U1 ":1-5"));
    assert_false(is_other_cluster(U1 ":1," U2 ":1-900", U1 ":1-5"));
}

TEST(a_mariadb_that_wrote_on_alone_does_not_reach_its_successor)
{
    assert_false(reaches("0-11-105", "0-12-103,0-11-100"));
    assert_true(reaches("0-11-100,0-12-103", "0-12-103,0-11-100"));
    assert_true(reaches("0-11-100,0-13-110", "0-13-110,0-12-103"));
    assert_false(reaches("0-11-100", "0-11-100,1-11-1"));
    assert_false(is_other_cluster("0-13-110", "0-11-100"));
}

TEST(an_empty_set_reaches_only_itself_and_any_set_may_descend_from_it)
{
    assert_true(reaches("", ""));
    assert_true(reaches("0-1-1", ""));
    assert_false(reaches("", U1 ":1"));
    assert_true(is_other_cluster("", "0-1-1"));
    assert_false(is_other_cluster(U1 ":1", ""));
}

static struct lineage written_and_read(const struct lineage *lineage)
{
    struct buf text = { 0 };
    struct error err;

    json_open(&text, NULL, '{');
    lineage_put(&text, lineage);
    json_close(&text, '}');
    return lineage_read(json_parse(span_of(buf_to_scratch(&text)), &err));
}

TEST(a_lineage_reads_back_the_same_unless_its_set_is_not_valid)
{
    const struct lineage read =
        written_and_read(&(struct lineage){ UINT64_MAX, UINT32_MAX, UINT64_MAX - 1, "" });
    char *set = scratch_array(MAX_GTID_BYTES + 2, 1);

    assert_true(read.cluster == UINT64_MAX && read.timeline == UINT32_MAX &&
                read.position == UINT64_MAX - 1);
    assert_string_equal(read.gtids, "");
    assert_null(written_and_read(&(struct lineage){ 0 }).gtids);
    assert_null(written_and_read(&(struct lineage){ .gtids = "0-1-1 <b>" }).gtids);
    memset(set, '1', MAX_GTID_BYTES);
    assert_non_null(written_and_read(&(struct lineage){ .gtids = set }).gtids);
    set[MAX_GTID_BYTES] = '1';
    assert_null(written_and_read(&(struct lineage){ .gtids = set }).gtids);
}

TEST(a_set_with_too_many_runs_is_not_valid)
{
    const char *mysql = "a", *mariadb = "";

    for (int run = 1; run <= MAX_GTID_RUNS + 1; run++) {
        mysql = scratch_printf("%s:%d", mysql, 2 * run);
        mariadb = scratch_printf("%s%d-1-5,", mariadb, run);
        assert_int_equal(gtids_are_valid(mysql), run <= MAX_GTID_RUNS);
        assert_int_equal(gtids_are_valid(mariadb), run <= MAX_GTID_RUNS);
    }
}

enum { SEEDS = 2000, SERVERS = 3, STEPS = 24 };

static unsigned draw(uint64_t *seed, unsigned bound)
{
    *seed = hash_number(*seed, 1);
    return (unsigned)(*seed % bound);
}

/* Bit N of a server's mask stands for its transaction N, from 1 up. */
static const char *mysql_set_of(const uint16_t masks[SERVERS])
{
    struct buf set = { 0 };

    for (unsigned server = 0; server < SERVERS; server++) {
        if (masks[server])
            buf_printf(&set, "%s%08x-71ca-11e1-9e33-c80aa9429562", set.len ? "," : "", server);
        for (unsigned first = 1, last; first < 16; first = last + 1) {
            last = first;
            if (!(masks[server] >> first & 1))
                continue;
            while (masks[server] >> (last + 1) & 1)
                last++;
            buf_printf(&set, ":%u", first);
            if (last > first)
                buf_printf(&set, "-%u", last);
        }
    }
    return buf_to_scratch(&set);
}

TEST(a_random_mysql_set_reaches_exactly_its_subsets)
{
    unsigned subsets = 0;

    for (uint64_t round = 0; round < SEEDS; round++) {
        uint16_t have[SERVERS], goal[SERVERS];
        uint64_t seed = round;
        bool is_subset = true;

        for (unsigned i = 0; i < SERVERS; i++) {
            have[i] = draw(&seed, 4) ? draw(&seed, 1 << 16) & ~1U : 0;
            goal[i] = have[i] & draw(&seed, 1 << 16);
            if (draw(&seed, 3) == 0)
                goal[i] |= 2U << draw(&seed, 15);
            is_subset &= !(goal[i] & ~have[i]);
        }
        subsets += is_subset;
        if (reaches(mysql_set_of(have), mysql_set_of(goal)) != is_subset)
            fail_msg("%s against %s", mysql_set_of(have), mysql_set_of(goal));
    }
    assert_in_range(subsets, SEEDS / 4, SEEDS * 3 / 4);
}

/* A MariaDB server's one domain: who wrote each transaction, in order. */
struct mariadb_log {
    unsigned char writers[STEPS];
    size_t len;
};

static bool starts_with_log(const struct mariadb_log *log, const struct mariadb_log *start)
{
    return log->len >= start->len && memcmp(log->writers, start->writers, start->len) == 0;
}

/* As gtid_binlog_state has it: the last transaction of each writer. */
static const char *mariadb_set_of(const struct mariadb_log *log)
{
    struct buf set = { 0 };

    for (int server = 0; server < SERVERS; server++) {
        const unsigned char *last = memrchr(log->writers, server, log->len);

        if (last)
            buf_printf(&set, "%s0-%d-%td", set.len ? "," : "", server, last - log->writers + 1);
    }
    return buf_to_scratch(&set);
}

/* Each server writes whenever it likes, and copies from another if it has not gone its own way. */
TEST(a_random_mariadb_server_reaches_exactly_those_whose_transactions_it_holds)
{
    unsigned held = 0;

    for (uint64_t round = 0; round < SEEDS; round++) {
        struct mariadb_log logs[SERVERS] = { 0 };
        uint64_t seed = round;

        for (unsigned step = 0; step < STEPS; step++) {
            const unsigned server = draw(&seed, SERVERS), source = draw(&seed, SERVERS);

            if (draw(&seed, 6) == 0)
                logs[server].writers[logs[server].len++] = (unsigned char)server;
            else if (starts_with_log(&logs[source], &logs[server]))
                logs[server] = logs[source];
        }
        held += starts_with_log(&logs[0], &logs[1]);
        if (reaches(mariadb_set_of(&logs[0]), mariadb_set_of(&logs[1])) !=
            starts_with_log(&logs[0], &logs[1]))
            fail_msg("%s against %s", mariadb_set_of(&logs[0]), mariadb_set_of(&logs[1]));
    }
    assert_in_range(held, SEEDS / 10, SEEDS * 9 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(postgres_needs_the_cluster_the_timeline_and_the_position),
        cmocka_unit_test(
            a_server_that_tells_its_cluster_but_no_position_is_not_known_to_be_reached),
        cmocka_unit_test(nothing_follows_from_an_unknown_lineage),
        cmocka_unit_test(mysql_sets_are_compared_by_server_tag_and_run),
        cmocka_unit_test(a_mariadb_that_wrote_on_alone_does_not_reach_its_successor),
        cmocka_unit_test(an_empty_set_reaches_only_itself_and_any_set_may_descend_from_it),
        cmocka_unit_test(a_lineage_reads_back_the_same_unless_its_set_is_not_valid),
        cmocka_unit_test(a_set_with_too_many_runs_is_not_valid),
        cmocka_unit_test(a_random_mysql_set_reaches_exactly_its_subsets),
        cmocka_unit_test(a_random_mariadb_server_reaches_exactly_those_whose_transactions_it_holds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
