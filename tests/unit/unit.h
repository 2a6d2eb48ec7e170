/* What every unit test needs. Each runs in an empty folder of its own. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE(name) cmocka_unit_test(name)
#define RUN_TESTS(...)                                    \
    int main(void)                                        \
    {                                                     \
        const struct CMUnitTest tests[] = {__VA_ARGS__};  \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

#define assert_near(value, expected, margin)                             \
    do {                                                                 \
        double value_ = (value), expected_ = (expected);                 \
        if (!(fabs(value_ - expected_) <= (margin)))                     \
            fail_msg("%s is %.9g, not %.9g", #value, value_, expected_); \
    } while (0)

static inline void assert_ok(struct error *error)
{
    if (error)
        fail_msg("%s", error->message);
}

static inline void assert_refused(struct error *error, const char *cause)
{
    if (!error || !strstr(error->message, cause))
        fail_msg("expected '%s', got '%s'", cause, error ? error->message : "success");
    free(error);
}

/* Rewrites the file in place, so that descriptors kept open on it see the change. */
PRINTF(2) static inline void put_file(const char *path, const char *format, ...)
{
    AUTO_FREE char *directory = file_directory(path);
    assert_ok(file_make_directories(directory));
    /* Not "w": ext4 syncs a file that is rewritten after being emptied. */
    FILE *file = fopen(path, file_exists(path) ? "r+" : "w");
    assert_non_null(file);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fflush(file);
    assert_int_equal(ftruncate(fileno(file), ftell(file)), 0);
    fclose(file);
}

/* A seeded number below `limit`. */
static inline unsigned draw(uint64_t *seed, unsigned limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % limit;
}
