#include "analyze/history/junit.h"

#include "proc/base/escape.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/base/units.h"

static void add_case(struct buffer *out, const json_t *row, const char *problem)
{
    AUTO_FREE char *suite =
        text_format("%s %s", json_text_at(row, "name"), json_text_at(row, "parameters"));
    buffer_add_text(out, "  <testcase classname=\"");
    escape_markup(out, text_trim(suite));
    buffer_add_text(out, "\" name=\"");
    escape_markup(out, json_text_at(row, "metric"));
    buffer_add_text(out, "\">");
    if (problem) {
        buffer_format(out, "<%s message=\"", problem);
        if (*json_text_at(row, "note"))
            escape_markup(out, json_text_at(row, "note"));
        else
            buffer_format(out, "%s against a baseline of %s, with a tolerance of %s%%",
                          plain_number(json_number_at(row, "value")).text,
                          plain_number(json_number_at(row, "baseline")).text,
                          plain_number(json_number_at(row, "tolerance_percent")).text);
        buffer_add_text(out, "\"/>");
    }
    buffer_add_text(out, "</testcase>\n");
}

struct error *junit_write(const char *path, const json_t *rows)
{
    AUTO_BUFFER struct buffer cases = {0}, out = {0};
    size_t i, failures = 0, errors = 0;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        bool failed = text_equal(json_text_at(row, "verdict"), "fail"),
             passed = text_equal(json_text_at(row, "verdict"), "pass");
        if (passed) {
            add_case(&cases, row, NULL);
        } else if (failed) {
            add_case(&cases, row, "failure");
            failures++;
        } else {
            add_case(&cases, row, "error");
            errors++;
        }
    }
    buffer_format(&out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"runprof\" "
                  "tests=\"%zu\" failures=\"%zu\" errors=\"%zu\">\n%s</testsuite>\n",
                  i, failures, errors, buffer_text(&cases));
    return file_write(path, &out);
}
