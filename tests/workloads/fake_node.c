/* Looks like Node to the agent, and leaves the files that Node's options would make it leave. It
 * prints its pid and options, and ends when its input does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char node_module_register[1];
#ifndef OLD
char napi_object_freeze[1];
#endif

static void create(const char *before, const char *after)
{
    char path[64];
    snprintf(path, sizeof path, "%s%d%s", before, getpid(), after);
    if (!fopen(path, "w"))
        abort();
}

int main(void)
{
    const char *options = getenv("NODE_OPTIONS");
    if (options && strstr(options, "--perf-basic-prof")) {
        create("/tmp/perf-", ".map");
        create("isolate-0x1f00-", "-v8.log");
    }
    printf("%d %s\n", getpid(), options ? options : "unset");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}
