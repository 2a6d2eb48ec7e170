/* Command lines: their roles, and their secrets. */
#include "tests/unit/unit.h"

#include "sampler/info/redact.h"
#include "writer/parse/role.h"

TEST(roles)
{
    static const char *const cases[][2] = {
        {"/env/bin/python3.13 /env/bin/cylc message -- run 1/a", "cylc message"},
        {"python3 -u -W ignore /bin/zstash check --workers 2", "zstash check"},
        {"python3 -m pytest tests", "python -m pytest"},
        {"python -c pass", "python -c"},
        {"/bin/bash /runs/job", "job"},
        {"-bash", "bash"},
        {"cat notes", "cat"},
        {"./model input.nml", "model"},
        {"bash -euo pipefail job.sh", "job.sh"},
        {"bash -euo pipefail -c work", "bash -c"},
        {"bash -s word", "bash -s"},
        {"python3 - word", "python"},
        {"node --eval work()", "node -e"},
        {"perl -E work()", "perl -E"},
        {"env -u HOME A=1 timeout -s KILL 5m nice -n 5 taskset -c 0-3 ./model", "model"},
        {"env A=1", "env"},
        {"stdbuf -o L ionice -c idle taskset f nice 3dmodel in.nml", "3dmodel"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text_array words = {0};
        text_split(cases[i][0], ' ', &words);
        AUTO_FREE char *role = role_of_command(&words, "none");
        assert_string_equal(role, cases[i][1]);
        text_array_free(&words);
    }
}

TEST(secrets)
{
    static const char *const cases[][2] = {
        {"x --token=abc --size=3", "x --token=REDACTED --size=3"},
        {"--token=one word with spaces", "--token=REDACTED"},
        {"x --password abc y", "x --password REDACTED y"},
        {"https://me:abc@example.invalid/a", "https://me:REDACTED@example.invalid/a"},
        {"PASSWORD=two words", "PASSWORD=REDACTED"},
        {"curl -u me:/abc", "curl -u me:REDACTED"},
        {"rsync -u host:/data --no-password in.nc", "rsync -u host:/data --no-password in.nc"},
        {"echo opensesame1", "echo REDACTED"},
        {"--workers 2 https://example.invalid:80/", "--workers 2 https://example.invalid:80/"},
    };
    struct secrets known;
    secrets_init(&known, (char *[]){"API_KEY=opensesame1", "PLAIN=echo", NULL}, NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *safe = redact_text(&known, cases[i][0]);
        assert_string_equal(safe, cases[i][1]);
    }
    secrets_deinit(&known);
}

RUN_TESTS(CASE(roles), CASE(secrets))
