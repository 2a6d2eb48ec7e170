/* Command lines: their roles, and their secrets. */
#include "tests/unit/unit.h"

#include "sampler/info/redact.h"
#include "writer/anonymous.h"
#include "writer/parse/role.h"

TEST(roles)
{
    static const char *const cases[][2] = {
        {"/env/bin/python3.13 /env/bin/cylc message -- run 1/a", "cylc message"},
        {"python3 -u -W ignore /bin/zstash check --workers 2", "zstash check"},
        {"python3 -m pytest tests", "python -m pytest"},
        {"python -c pass", "python -c"},
        {"/bin/bash /runs/job", "job"},
        {"python -m joblib.externals.loky.backend.popen_loky_posix --pipe 7", "python loky"},
        {"git -C repo --no-pager log -3", "git log"},
        {"ssh-agent make", "ssh-agent"},
        {"perl -I/home/me/lib align.pl", "align.pl"},
        {"java --add-opens java.base/java.lang=ALL-UNNAMED -jar tool.jar", "tool.jar"},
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

TEST(titles)
{
    static const char *const cases[][2] = {
        {"worker 17 of 200", "worker"},
        {"worker-17", "worker"},
        {"gunicorn: worker [app]", "gunicorn: worker"},
        {"postgres: walwriter    ", "postgres: walwriter"},
        {"ray::Trainer.step", "ray::Trainer.step"},
        {"h5serve job 3fa9", "h5serve job"},
        {"sync user=me", "sync"},
        {"/opt/browser --type=renderer", "browser"},
        {"17%", "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *role = role_of_title(cases[i][0], "none");
        assert_string_equal(role, cases[i][1]);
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
        {"https://a.invalid/o?X-Amz-Expires=60&X-Amz-Signature=ab12#top",
         "https://a.invalid/o?X-Amz-Expires=60&X-Amz-Signature=REDACTED#top"},
        {"get 'https://a.invalid/o?sv=1&sig=a%2Fb%3D' key=1",
         "get 'https://a.invalid/o?sv=1&sig=REDACTED' key=1"},
        {"s3://a/?key=abc&AWSAccessKeyId=abc", "s3://a/?key=REDACTED&AWSAccessKeyId=REDACTED"},
        {"https://a.invalid/?t=0a1b2c3d4e5f6a7b8c9d0e1f", "https://a.invalid/?t=REDACTED"},
        {"https://a.invalid/?f=tas_Amon_E3SM-1-0_historical_r1i1p1f1.nc&year=1990",
         "https://a.invalid/?f=tas_Amon_E3SM-1-0_historical_r1i1p1f1.nc&year=1990"},
        {"sort --key=2 sig=3", "sort --key=2 sig=3"},
        {"/bin/mysql -u me -pabc runs; mkdir -pv a",
         "/bin/mysql -u me -pREDACTED runs; mkdir -pv a"},
        {"mysql -p'two words' runs", "mysql -p'REDACTED' runs"},
        {"mysql -p runs", "mysql -p runs"},
        {"sshpass -p abc ssh -p 22 there", "sshpass -p REDACTED ssh -p 22 there"},
        {"unzip -P abc a.zip", "unzip -P REDACTED a.zip"},
        {"tool -pHunter2! in", "tool -pREDACTED in"},
        {"cc -pthread -pedantic -print-file-name=a1.o",
         "cc -pthread -pedantic -print-file-name=a1.o"},
        {"srun -pgpu_a100 ssh -p2222 a", "srun -pgpu_a100 ssh -p2222 a"},
        {"x ghp_MadeUpMadeUpMadeUp12 hf_hub_download_everything",
         "x REDACTED hf_hub_download_everything"},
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

TEST(secrets_among_arguments)
{
    text_array words = {0};
    text_split("mysql|-ptwo words|sshpass|-p|abc|ssh|-p|22", '|', &words);
    redact_words(&(struct secrets){0}, &words);
    assert_string_equal(words.items[1], "-pREDACTED");
    assert_string_equal(words.items[4], "REDACTED");
    assert_string_equal(words.items[7], "22");
    text_array_free(&words);
}

TEST(anonymising_copies_only_what_is_listed)
{
    AUTO_JSON json_t *summary = json_loads(
        "{\"id\": \"1\", \"name\": \"a\", \"exit_status\": 3, \"new\": \"private\","
        " \"sizes\": {\"private\": 1}, \"peak\": {\"time_s\": 2, \"holder\": \"private\"},"
        " \"roles\": [{\"role\": \"cylc private\", \"count\": 2, \"new\": [\"private\"]}]}",
        0, NULL);
    struct anonymiser anonymiser;
    anonymiser_init(&anonymiser, summary);
    AUTO_JSON json_t *copy = anonymous_summary(&anonymiser, summary);
    AUTO_FREE char *text = json_dumps(copy, JSON_COMPACT);
    assert_string_equal(text,
                        "{\"id\":\"1\",\"name\":\"a\",\"exit_status\":3,\"peak\":{\"time_s\":2},"
                        "\"roles\":[{\"role\":\"cylc\",\"count\":2}]}");
    anonymiser_deinit(&anonymiser);
}

RUN_TESTS(CASE(roles), CASE(titles), CASE(secrets), CASE(secrets_among_arguments),
          CASE(anonymising_copies_only_what_is_listed))
