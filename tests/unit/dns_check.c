/* What the dns check makes of replies that no real server gives on demand. */
#include "probe/protocols/protocol.h"
#include "unit.h"

#define BYTES(literal) ((struct span){ literal, sizeof(literal) - 1 })
#define COUNTS(questions, answers) "\0" questions "\0" answers "\0\0\0\0"
#define QUESTION "\2db\4test\0\0\1\0\1"
#define RECORD "\xC0\x0C\0\1\0\1\0\0\0\1\0\4\xC0\0\2\1"

/* The reply is all that follows the id. REASON_TIMEOUT stands for "it goes on waiting". */
static enum reason verdict(const char *name, bool same_id, struct span reply)
{
    struct check check = { .type = check_types, .name = (char *)name };
    struct buf datagram = { 0 };
    struct exchange *exchange;
    enum reason reason = REASON_TIMEOUT;

    while (!check.type->is_datagram)
        check.type++;
    exchange = exchange_new(&check, NULL, CLEARANCE_NONE, "");
    buf_add_char(&datagram, exchange->out.p[0]);
    buf_add_char(&datagram, (char)(exchange->out.p[1] ^ !same_id));
    buf_add_span(&datagram, reply);
    if (protocol_of(&check)->receive(exchange, buf_span(&datagram)) == PROGRESS_DONE)
        reason = exchange->result.reason;
    exchange_free(exchange);
    buf_free(&datagram);
    return reason;
}

static enum reason verdict_on_db(struct span reply)
{
    return verdict("db.test", true, reply);
}

TEST(the_id_and_the_question_must_match)
{
    const struct span good = BYTES("\x81\x80" COUNTS("\1", "\1") QUESTION RECORD);

    assert_int_equal(verdict_on_db(good), REASON_OK);
    assert_int_equal(verdict("db.test", false, good), REASON_TIMEOUT);
    assert_int_equal(verdict("dc.test", true, good), REASON_BAD_REPLY);
    assert_int_equal(verdict_on_db(BYTES("\x81\x80" COUNTS("\1", "\0") "\2DB\4tEst\0\0\1\0\1")),
                     REASON_OK);
    assert_int_equal(verdict_on_db(BYTES("\x81\x80" COUNTS("\0", "\0"))), REASON_BAD_REPLY);
}

TEST(a_cut_answer_passes_only_if_it_says_that_it_is_truncated)
{
    struct span reply = BYTES("\x81\x80" COUNTS("\1", "\1") QUESTION RECORD);

    while (reply.len-- > 0)
        assert_int_equal(verdict_on_db(reply), REASON_BAD_REPLY);
    assert_int_equal(verdict_on_db(BYTES("\x83\x80" COUNTS("\1", "\1") QUESTION)), REASON_OK);
}

TEST(an_error_with_no_question_fails_only_a_check_with_a_name)
{
    const struct span refused = BYTES("\x80\x05" COUNTS("\0", "\0"));

    assert_int_equal(verdict_on_db(refused), REASON_DNS_ERROR);
    assert_int_equal(verdict(NULL, true, refused), REASON_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_id_and_the_question_must_match),
        cmocka_unit_test(a_cut_answer_passes_only_if_it_says_that_it_is_truncated),
        cmocka_unit_test(an_error_with_no_question_fails_only_a_check_with_a_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
