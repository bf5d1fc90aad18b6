/* Which statement lists a replica's channels, for versions of MySQL that the tests do not run. */
#include "probe/protocols/mysql_report.h"
#include "unit.h"

static const char *statement_for(const char *version)
{
    return mysql_query_text(MYSQL_CHANNELS, mysql_dialect_of(span_of(version)));
}

TEST(each_version_gets_a_statement_that_it_knows)
{
    assert_string_equal(statement_for("5.7.44-log"), "SHOW SLAVE STATUS");
    assert_string_equal(statement_for("8.0.21"), "SHOW SLAVE STATUS");
    assert_string_equal(statement_for("8.0.22-13"), "SHOW REPLICA STATUS");
    assert_string_equal(statement_for("8.4.0"), "SHOW REPLICA STATUS");
    assert_string_equal(statement_for("5.5.5-10.11.6-MariaDB"), "SHOW ALL SLAVES STATUS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_version_gets_a_statement_that_it_knows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
