/* Units, escaping and the hash table. */
#include "tests/unit/unit.h"

#include "proc/base/escape.h"
#include "proc/base/map.h"
#include "proc/base/units.h"

TEST(durations_and_sizes)
{
    double value;
    assert_ok(parse_duration("250ms", &value));
    assert_near(value, 0.25, 0);
    assert_ok(parse_duration("7d", &value));
    assert_near(value, 604800, 0);
    const char *const sizes[] = {"16G", "16GiB", "16 gb", "17179869184"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_ok(parse_size(sizes[i], &value));
        assert_near(value, 16 * GIB, 0);
    }
    const char *const wrong[] = {"", "-1", "nan", "inf", "1x", "1e999", "0x10"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_refused(parse_duration(wrong[i], &value), wrong[i]);
        assert_refused(parse_size(wrong[i], &value), wrong[i]);
    }
}

TEST(human_units)
{
    assert_string_equal(human_bytes(182 * MIB).text, "182 MiB");
    assert_string_equal(human_seconds(27.12).text, "27.1 s");
    assert_string_equal(human(UNIT_PERCENT, 0.16).text, "0.16%");
    assert_string_equal(human_bytes(NAN).text, "unknown");
    assert_string_equal(plain_number(NAN).text, "null");
    assert_string_equal(plain_number(17179869184).text, "17179869184");
}

static void check_escape(void (*escape)(struct buffer *, const char *), const char *text,
                         const char *expected)
{
    AUTO_BUFFER struct buffer out = {0};
    escape(&out, text);
    assert_string_equal(buffer_text(&out), expected);
}

TEST(columns_of_text)
{
    assert_int_equal(utf8_width("modèle"), 6);
    assert_int_equal(utf8_width("海洋"), 4);
    assert_int_equal(utf8_width("\u2705"), 2);       /* an emoji among narrow symbols */
    assert_int_equal(utf8_width("\u0e19\u0e49"), 1); /* a Thai letter with its tone mark */
    assert_int_equal(utf8_fit("a海洋", 4), strlen("a海"));
}

TEST(text_stays_text)
{
    check_escape(escape_utf8, "é\xff", "é\\xff");
    check_escape(escape_utf8, "\xc0\xaf \xed\xa0\x80 \xe2\x82",
                 "\\xc0\\xaf \\xed\\xa0\\x80 \\xe2\\x82");
    check_escape(escape_terminal, "\x1b[2J", "\\x1b[2J");
    check_escape(escape_markup, "<a b=\"&\">", "&#60;a b=&#34;&#38;&#34;&#62;");
    check_escape(escape_csv, "a,\"b\"", "\"a,\"\"b\"\"\"");
    check_escape(escape_shell, "it's", "'it'\\''s'");
}

TEST(map_agrees_with_an_array)
{
    struct map map = {0};
    uintptr_t model[500] = {0};
    uint64_t seed = 1;
    for (uintptr_t step = 1; step < 20000; step++) {
        unsigned key = draw(&seed, COUNT_OF(model));
        assert_int_equal(map_number(&map, key), model[key]);
        model[key] = draw(&seed, 2) ? step : 0;
        if (model[key])
            map_set_number(&map, key, step);
        else
            map_remove(&map, key);
    }
    map_deinit(&map);
}

RUN_TESTS(CASE(durations_and_sizes), CASE(human_units), CASE(columns_of_text),
          CASE(text_stays_text), CASE(map_agrees_with_an_array))
