/* heap_listener COMMAND...: runs it under the agent of --heap, and prints each of its hellos and
 * heap records as a JSON array. With $LISTENER_STALLS it reads nothing until the command has ended.
 */
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "sampler/events/preload.h"
#include "sampler/events/ring_reader.h"

static void print_record(const struct record *record)
{
    const struct heap_block *block = (const struct heap_block *)(record + 1);
    if (record->kind == RECORD_HELLO)
        printf("[\"hello\", %" PRIu64 ", %" PRIu64 "]\n", record->token,
               ((const struct hello *)(record + 1))->parent_token);
    if (record->kind == RECORD_HEAP_GAP)
        printf("[\"gap\", %" PRIu64 ", %u]\n", record->token, record->detail);
    if (record->kind == RECORD_HEAP_BEGIN || record->kind == RECORD_HEAP_END)
        printf("[\"%s\", %" PRIu64 ", %u, %" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %d, %u]\n",
               record->kind == RECORD_HEAP_BEGIN ? "begin" : "end", record->token, block->origin,
               block->address, block->length, block->bytes,
               record->length > sizeof *record + sizeof *block, block->site);
}

static void drain(struct ring_reader *reader)
{
    record_array records = {0};
    ring_reader_take(reader, &records);
    array_each (record, &records) {
        print_record(*record);
        free(*record);
    }
    array_free(&records);
}

static void must(struct error *error)
{
    if (error) {
        error_report(error);
        _exit(125);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    struct procfs fs;
    struct ring_reader reader;
    char *const *environment = environ;
    must(procfs_init(&fs, "/proc"));
    /* Room for all that a test sends, however late it is read. */
    must(ring_reader_init(&reader, getenv("LISTENER_STALLS") ? 1 : 32));
    ring_reader_follow_heap(&reader);
    reader.ring->may_read_memory = true;
    must(preload_add_agent(&fs, HEAP_AGENT_NAME, argv[1], &environment, reader.address));
    pid_t pid;
    int status = 0;
    if (posix_spawnp(&pid, argv[1], NULL, NULL, argv + 1, environment) != 0)
        _exit(127);
    while (waitpid(pid, &status, getenv("LISTENER_STALLS") ? 0 : WNOHANG) == 0) {
        drain(&reader);
        clock_sleep(0.005);
    }
    ring_reader_close(&reader);
    drain(&reader);
    printf("[\"lost\", 0, %" PRIu64 "]\n", (uint64_t)reader.ring->heap_lost);
    fflush(stdout);
    _exit(status != 0);
}
