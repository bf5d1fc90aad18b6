/* How ep-disconnect resets connections, against simulated ends and a simulated connection table. */
#include "disconnect/closer.h"
#include "unit.h"

enum { MOST_CONNECTIONS = 3000, FIRST_PORT = 10000 };

struct end {
    bool is_open, is_intercepted;
    uint32_t sends_next, expects;
    int64_t next_answer_ms, reset_ms;
    int packets;
};

static struct connection {
    struct end ends[SIDE_COUNT];
    enum entry_state entry;
    int reports;
} connections[MOST_CONNECTIONS];

/* How one side's host and its firewall behave. */
struct host {
    bool is_away, drops_resets, drops_stray_acks, sends_no_resets, has_no_route;
    int64_t second; /* in which it has sent this many answers to a SYN */
    int challenges;
};

static struct simulation {
    struct host hosts[SIDE_COUNT];
    bool is_right_again, refuses_deletion;
    struct segment answers[3 * CLOSER_ENDS_PER_TICK];
    size_t answer_count, sent_in_tick;
} simulated;

static struct host *const client_host = &simulated.hosts[SIDE_CLIENT];
static struct host *const server_host = &simulated.hosts[SIDE_SERVER];
static struct end *const client = &connections[0].ends[SIDE_CLIENT];
static struct end *const server = &connections[0].ends[SIDE_SERVER];
static struct closer closer;
static int64_t now_ms;

static struct ip_port place(uint8_t last_byte, size_t port)
{
    return ip_port_of((struct ip){ FAMILY_IPV4, { 192, 0, 2, last_byte } }, (uint16_t)port);
}

static struct flow flow_number(size_t n)
{
    return (struct flow){ place(2, FIRST_PORT + n), place(5, 80), place(11, 8080),
                          place(1, FIRST_PORT + n) };
}

static struct connection *connection_at(const struct ip_port *client_address)
{
    return &connections[ip_port_number(client_address) - FIRST_PORT];
}

static struct end *sender_of(const struct tuple *tuple)
{
    return ip_port_number(&tuple->to) == 80 ? &connection_at(&tuple->from)->ends[SIDE_CLIENT]
                                            : &connection_at(&tuple->to)->ends[SIDE_SERVER];
}

static bool is_wrong(const struct flow *flow, struct grounds *grounds)
{
    (void)flow;
    *grounds = (struct grounds){ "shop", "db", "gone" };
    return !simulated.is_right_again;
}

static enum entry_state find_entry(const struct flow *flow, enum side side)
{
    (void)side;
    return connection_at(&flow->client)->entry;
}

static bool delete_entry(const struct flow *flow)
{
    if (!simulated.refuses_deletion)
        connection_at(&flow->client)->entry = ENTRY_NONE;
    return !simulated.refuses_deletion;
}

static void intercept(const struct tuple *tuple, bool on)
{
    assert_true(sender_of(tuple)->is_intercepted != on);
    sender_of(tuple)->is_intercepted = on;
}

static void commit(void)
{
}

/* As in Linux before 6.0: twice a second for a connection, and 1,000 SYNs a second for the host.
 * Data is always answered. */
static bool may_answer(struct host *host, struct end *end, const struct segment *probe)
{
    if (probe->data_bytes > 0)
        return true;
    if (now_ms < end->next_answer_ms)
        return false;
    end->next_answer_ms = now_ms + 500;
    if (host->second != now_ms / 1000)
        host->challenges = 0;
    host->second = now_ms / 1000;
    return !(probe->flags & SEGMENT_SYN) || ++host->challenges <= 1000;
}

static bool deliver(const struct segment *segment, enum side to)
{
    const struct tuple back = { segment->tuple.to, segment->tuple.from };
    struct host *host = &simulated.hosts[to];
    struct end *end = sender_of(&back);
    struct segment answer = { back, end->sends_next, end->expects, SEGMENT_ACK };

    assert_true(end->is_intercepted);
    if (segment->data_bytes > 0) /* the end must never take our data for the other end's */
        assert_true((int32_t)(end->expects - segment->sequence) > (int32_t)segment->data_bytes);
    simulated.sent_in_tick++;
    end->packets++;
    if (host->is_away || host->has_no_route)
        return !host->has_no_route;
    if (segment->flags == SEGMENT_RST) {
        if (end->is_open && !host->drops_resets && segment->sequence == end->expects) {
            end->is_open = false;
            end->reset_ms = now_ms;
        }
        return true;
    }
    if (host->drops_stray_acks && segment->flags == SEGMENT_ACK &&
        segment->acknowledgement != end->sends_next)
        return true;
    answer.flags = end->is_open ? SEGMENT_ACK : SEGMENT_RST;
    if (end->is_open ? may_answer(host, end, segment) : !host->sends_no_resets)
        simulated.answers[simulated.answer_count++] = answer;
    return true;
}

static void client_was_reset(const struct flow *flow, const struct grounds *grounds)
{
    assert_string_equal(grounds->service, "db");
    assert_false(connection_at(&flow->client)->ends[SIDE_CLIENT].is_open);
    connection_at(&flow->client)->reports++;
}

static void close_connections(size_t count, enum entry_state entry)
{
    for (size_t n = 0; n < count; n++) {
        const struct flow flow = flow_number(n);
        const uint32_t up = UINT32_MAX - (uint32_t)n, down = (uint32_t)n * 7919;

        connections[n] =
            (struct connection){ { { true, false, up, down }, { true, false, down, up } }, entry };
        assert_true(closer_add(&closer, &flow, now_ms));
        assert_false(closer_add(&closer, &flow, now_ms));
    }
}

static void run_for(int64_t ms)
{
    const int64_t end_ms = now_ms + ms;

    while (closer_due_ms(&closer) <= end_ms) {
        now_ms = closer_due_ms(&closer) > now_ms ? closer_due_ms(&closer) : now_ms;
        simulated.answer_count = simulated.sent_in_tick = 0;
        closer_tick(&closer, now_ms);
        assert_in_range(simulated.sent_in_tick, 0, 3 * CLOSER_ENDS_PER_TICK);
        assert_true(closer_due_ms(&closer) >= now_ms + CLOSER_TICK_MS);
        for (size_t i = 0; i < simulated.answer_count; i++)
            closer_hear(&closer, &simulated.answers[i], now_ms);
    }
    now_ms = end_ms;
}

static void assert_finished(void)
{
    assert_true(closer_due_ms(&closer) == INT64_MAX);
    assert_int_equal(closer.failing[SIDE_CLIENT] + closer.failing[SIDE_SERVER], 0);
    assert_false(client->is_intercepted || server->is_intercepted);
}

static void assert_closed(size_t count)
{
    for (const struct connection *one = connections; one < connections + count; one++) {
        assert_false(one->ends[SIDE_CLIENT].is_open || one->ends[SIDE_SERVER].is_open);
        assert_int_equal(one->reports, 1);
    }
    assert_int_equal(closer.closed, count);
    assert_finished();
}

static void assert_left_working(enum entry_state entry)
{
    assert_true(client->is_open);
    assert_int_equal(server->packets, 0);
    assert_int_equal(connections[0].entry, entry);
    assert_int_equal(closer.closed, 0);
}

static int begin(void **state)
{
    static const struct closer_world world = { is_wrong, find_entry, delete_entry,    intercept,
                                               commit,   deliver,    client_was_reset };

    (void)state;
    closer = (struct closer){ &world };
    simulated = (struct simulation){ 0 };
    now_ms = 1000000;
    return 0;
}

static int end(void **state)
{
    (void)state;
    closer_free(&closer);
    return 0;
}

TEST(six_packets_reset_both_ends_and_the_entry_goes)
{
    close_connections(1, ENTRY_OPEN);
    run_for(100);
    assert_closed(1);
    assert_int_equal(client->packets + server->packets, 6);
    assert_int_equal(connections[0].entry, ENTRY_NONE);
}

TEST(a_server_that_has_missed_the_last_data_is_reset)
{
    close_connections(1, ENTRY_OPEN);
    server->expects -= 1400;
    run_for(100);
    assert_closed(1);
}

TEST(none_is_lost_to_a_firewall_and_the_limit_on_challenge_acks)
{
    client_host->drops_stray_acks = server_host->drops_stray_acks = true;
    close_connections(MOST_CONNECTIONS, ENTRY_OPEN);
    run_for(30000);
    assert_closed(MOST_CONNECTIONS);
}

TEST(a_client_that_sends_no_reset_of_its_own_is_known_by_its_silence)
{
    client_host->sends_no_resets = true;
    close_connections(1, ENTRY_OPEN);
    run_for(CLOSER_ROUND_MS);
    assert_closed(1);
}

/* The client sends a bare ACK of its own accord, at these times after its round has begun. */
static void assert_unreached_client_is_spared(const int64_t *times_ms, size_t count)
{
    const struct flow flow = flow_number(0);
    const int64_t began_ms = now_ms;

    client_host->is_away = true;
    close_connections(1, ENTRY_OPEN);
    for (size_t i = 0; i < count; i++) {
        run_for(began_ms + times_ms[i] - now_ms);
        closer_hear(&closer,
                    &(struct segment){ flow_sent_by(&flow, SIDE_CLIENT), client->sends_next,
                                       client->expects, SEGMENT_ACK },
                    now_ms);
    }
    run_for(60000);
    assert_left_working(ENTRY_OPEN);
    closer_free(&closer);
}

TEST(a_keepalive_is_not_taken_for_an_answer)
{
    for (int64_t at_ms = 1; at_ms < CLOSER_ROUND_MS; at_ms += 50) {
        assert_unreached_client_is_spared(&at_ms, 1);
        assert_unreached_client_is_spared((int64_t[]){ at_ms, at_ms + 1000 }, 2);
    }
}

TEST(acknowledgements_of_the_servers_retransmissions_are_not_taken_for_answers)
{
    for (int64_t timeout_ms = 200; timeout_ms < CLOSER_ROUND_MS; timeout_ms += 10) {
        int64_t times_ms[5];

        for (size_t i = 0; i < COUNT_OF(times_ms); i++)
            times_ms[i] = 1 + timeout_ms * ((1 << i) - 1);
        assert_unreached_client_is_spared(times_ms, COUNT_OF(times_ms));
    }
}

TEST(a_connection_is_left_working_until_its_client_can_be_reset)
{
    const struct host faults[] = { { .is_away = true },
                                   { .drops_resets = true },
                                   { .has_no_route = true } };

    close_connections(1, ENTRY_OPEN);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        *client_host = faults[i];
        run_for(120000);
        assert_left_working(ENTRY_OPEN);
        assert_int_equal(closer.failing[SIDE_CLIENT], 1);
    }
    *client_host = (struct host){ 0 };
    run_for(31000);
    assert_closed(1);
}

TEST(an_unreachable_server_is_reset_when_it_returns)
{
    server_host->is_away = true;
    close_connections(MOST_CONNECTIONS, ENTRY_OPEN);
    run_for(2000);
    assert_int_equal(closer.closed, MOST_CONNECTIONS);
    run_for(60000);
    assert_int_equal(closer.failing[SIDE_SERVER], MOST_CONNECTIONS);
    server_host->is_away = false;
    run_for(35000);
    assert_closed(MOST_CONNECTIONS);
}

TEST(a_server_is_given_up_after_an_hour)
{
    server_host->is_away = true;
    close_connections(1, ENTRY_OPEN);
    run_for(3500000);
    assert_int_equal(closer.failing[SIDE_SERVER], 1);
    run_for(200000);
    assert_finished();
}

TEST(a_later_connection_with_the_same_addresses_is_sent_nothing)
{
    int packets;

    close_connections(1, ENTRY_OTHER);
    run_for(100);
    assert_int_equal(client->packets, 0);
    server_host->is_away = true;
    close_connections(1, ENTRY_OPEN);
    run_for(1600);
    packets = server->packets;
    connections[0].entry = ENTRY_OPEN; /* the kernel can give it the same id too */
    run_for(60000);
    assert_int_equal(server->packets, packets);
    assert_int_equal(connections[0].entry, ENTRY_OPEN);
    assert_finished();
}

TEST(an_endpoint_that_is_back_keeps_the_connections_that_have_waited)
{
    close_connections(1, ENTRY_OPEN);
    simulated.is_right_again = true;
    run_for(100);
    assert_int_equal(client->packets, 0);
    assert_finished();
}

TEST(an_unanswered_syn_only_loses_its_entry)
{
    close_connections(1, ENTRY_OPENING);
    run_for(100);
    assert_left_working(ENTRY_NONE);
    assert_int_equal(client->packets, 0);
    assert_finished();
}

TEST(an_offloaded_flow_waits_while_its_entry_cannot_be_deleted)
{
    simulated.refuses_deletion = true;
    close_connections(1, ENTRY_OFFLOADED);
    run_for(60000);
    assert_left_working(ENTRY_OFFLOADED);
    simulated.refuses_deletion = false;
    run_for(31000);
    assert_closed(1);
}

TEST(an_offloaded_flow_that_has_lost_its_entry_is_tried_until_it_is_reset)
{
    client_host->is_away = true;
    close_connections(1, ENTRY_OFFLOADED);
    run_for(60000);
    assert_int_equal(connections[0].entry, ENTRY_NONE);
    assert_int_equal(closer.failing[SIDE_CLIENT], 1);
    simulated.is_right_again = true;
    client_host->is_away = false;
    run_for(35000);
    assert_closed(1);
}

TEST(an_offloaded_flow_whose_client_has_gone_is_given_up_after_an_hour)
{
    client_host->is_away = true;
    close_connections(1, ENTRY_OFFLOADED);
    run_for(3700000);
    assert_finished();
}

TEST(a_segment_reads_back_as_it_was_written_and_a_cut_one_is_refused)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        struct segment written = { { place(2, 40000), place(5, 80) }, UINT32_MAX, 7, SEGMENT_ACK };
        struct segment read;
        uint8_t packet[SEGMENT_HEADER_BYTES];
        size_t len;

        written.tuple.from.ip.family = written.tuple.to.ip.family = family;
        len = segment_write(&written, packet);
        packet[family == FAMILY_IPV4 ? 3 : 5] += 9;
        assert_true(segment_read(packet, len, &read));
        assert_memory_equal(&read.tuple, &written.tuple, sizeof read.tuple);
        assert_true(read.sequence == UINT32_MAX && read.acknowledgement == 7);
        assert_true(read.flags == SEGMENT_ACK && read.data_bytes == 9);
        while (len-- > 0)
            assert_false(segment_read(packet, len, &read));
    }
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(six_packets_reset_both_ends_and_the_entry_goes),
        CASE(a_server_that_has_missed_the_last_data_is_reset),
        CASE(none_is_lost_to_a_firewall_and_the_limit_on_challenge_acks),
        CASE(a_client_that_sends_no_reset_of_its_own_is_known_by_its_silence),
        CASE(a_keepalive_is_not_taken_for_an_answer),
        CASE(acknowledgements_of_the_servers_retransmissions_are_not_taken_for_answers),
        CASE(a_connection_is_left_working_until_its_client_can_be_reset),
        CASE(an_unreachable_server_is_reset_when_it_returns),
        CASE(a_server_is_given_up_after_an_hour),
        CASE(a_later_connection_with_the_same_addresses_is_sent_nothing),
        CASE(an_endpoint_that_is_back_keeps_the_connections_that_have_waited),
        CASE(an_unanswered_syn_only_loses_its_entry),
        CASE(an_offloaded_flow_waits_while_its_entry_cannot_be_deleted),
        CASE(an_offloaded_flow_that_has_lost_its_entry_is_tried_until_it_is_reset),
        CASE(an_offloaded_flow_whose_client_has_gone_is_given_up_after_an_hour),
        CASE(a_segment_reads_back_as_it_was_written_and_a_cut_one_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
