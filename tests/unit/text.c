/* The JSON writer's strings. */
#include "unit.h"

#include "base/utf8.h"
#include "json/json.h"

static const char *written(struct span text)
{
    struct buf out = { 0 };

    json_add_text(&out, text);
    return buf_to_scratch(&out);
}

/* Texts are copied in words, so a byte must be noticed at every place in texts of every length. */
TEST(every_byte_is_written_alike_wherever_it_stands)
{
    char text[24];

    for (int byte = 0; byte < 256; byte++) {
        const struct scratch_mark mark = scratch_mark();
        const char *alone = written((struct span){ &(char){ (char)byte }, 1 });

        assert_non_null(json_parse(span_of(alone), NULL));
        for (int len = 2; len <= (int)sizeof text; len++) {
            for (int at = 0; at < len; at++) {
                memset(text, 'x', sizeof text);
                const char *expected =
                    scratch_printf("\"%.*s%.*s%.*s\"", at, text, (int)strlen(alone) - 2, alone + 1,
                                   len - at - 1, text);

                text[at] = (char)byte;
                assert_string_equal(written((struct span){ text, (size_t)len }), expected);
            }
        }
        scratch_release(mark);
    }
    assert_string_equal(written((struct span){ "a\"\\\n\0\xC3\xA9\xFF", 8 }),
                        "\"a\\\"\\\\\\n\\u0000\xC3\xA9\\ufffd\"");
}

TEST(control_characters_are_escaped_and_a_cut_splits_no_character_or_escape)
{
    char out[32];

    utf8_escape(out, sizeof out, "a\x1b[2J\n\xC2\x9B\xC3\xA9\xFF");
    assert_string_equal(out, "a\\x1b[2J\\x0a\\xc2\\x9b\xC3\xA9\\xff");
    assert_int_equal(utf8_escape(out, 3, "a\xC3\xA9"), 1);
    assert_int_equal(utf8_escape(out, 5, "a\n"), 1);
    assert_string_equal(out, "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_is_written_alike_wherever_it_stands),
        cmocka_unit_test(control_characters_are_escaped_and_a_cut_splits_no_character_or_escape),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
