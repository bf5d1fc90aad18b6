/* The framing rule of a stream. */
#include "unit.h"

#include "stream/state.h"

#define SLICE                                                                                      \
    "{'type':'MODIFIED','object':{'apiVersion':'discovery.k8s.io/v1','kind':'EndpointSlice'}}"
#define POD "{'type':'MODIFIED','object':{'apiVersion':'v1','kind':'Pod'}}"
#define APPLY "{'type':'APPLY','object':{}}"
#define BEAT "{'type':'HEARTBEAT','stage':'k8s-watch'}"
#define COMMIT "{'type':'COMMIT'}"

static bool feed(struct stream_state *stream, const char *text)
{
    const struct record record = record_of(text);

    return stream_state_update(stream, &record);
}

static struct stream_state synced(void)
{
    struct stream_state stream = { 0 };

    feed(&stream, "{'type':'START'}");
    feed(&stream, "{'type':'SYNCED'}");
    assert_false(stream.synced);
    assert_true(feed(&stream, COMMIT));
    assert_true(stream.synced && stream_is_between_changes(&stream));
    return stream;
}

TEST(nothing_is_complete_during_a_listing)
{
    struct stream_state stream = synced();

    feed(&stream, "{'type':'RELIST'}");
    assert_false(feed(&stream, SLICE) || feed(&stream, BEAT) || feed(&stream, COMMIT));
    assert_false(stream_is_between_changes(&stream));
    assert_false(feed(&stream, "{'type':'SYNCED'}") || feed(&stream, BEAT));
    assert_true(feed(&stream, COMMIT));
}

TEST(a_pod_opens_no_change_but_a_slice_does)
{
    struct stream_state stream = synced();

    feed(&stream, POD);
    assert_true(stream_is_between_changes(&stream));
    feed(&stream, SLICE);
    assert_false(stream_is_between_changes(&stream));
}

TEST(only_a_change_with_no_want_ends_without_commit)
{
    struct stream_state stream = synced();

    feed(&stream, SLICE);
    assert_false(feed(&stream, "{'type':'HEARTBEAT','stage':'ep-health'}"));
    assert_true(feed(&stream, BEAT));
    feed(&stream, SLICE);
    feed(&stream, APPLY);
    assert_false(feed(&stream, BEAT) || stream_state_end_quiet_change(&stream));
    assert_true(feed(&stream, COMMIT));
}

TEST(without_start_each_record_is_a_change)
{
    struct stream_state stream = { 0 };

    assert_true(feed(&stream, APPLY));
    assert_true(stream.synced && stream_is_between_changes(&stream));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_complete_during_a_listing),
        cmocka_unit_test(a_pod_opens_no_change_but_a_slice_does),
        cmocka_unit_test(only_a_change_with_no_want_ends_without_commit),
        cmocka_unit_test(without_start_each_record_is_a_change),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
