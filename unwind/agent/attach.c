/* Finding the ring, and learning by which pid the sampler knows this process. Beside the sampler,
 * /proc gives both. From inside a container, the agent asks at the sampler's door. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "unwind/agent/agent.h"
#include "unwind/file_table.h"

/* All that a process loses to a sampler that is stopped. */
enum { SEND_PATIENCE_US = 50000, ANSWER_PATIENCE_US = 500000 };

/* From RING_VARIABLE, which the job may change before it forks. */
static struct {
    char path[64];
    uint64_t key, password;
    char door[DOOR_NAME_BYTES];
} address;

static void close_descriptor(int descriptor)
{
    if (descriptor >= 0)
        raw_call(SYS_close, descriptor, 0, 0, 0, 0, 0);
}

static uint64_t take_number(const char **text, unsigned base)
{
    uint64_t number = 0;
    for (; **text && **text != ' '; ++*text)
        number = base * number + (uint64_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    *text += **text == ' ';
    return number;
}

static bool read_address(void)
{
    const char *text = getenv(RING_VARIABLE), *next = text ? strchr(text, ' ') : NULL;
    if (!next || (size_t)(next - text) >= sizeof address.path)
        return false;
    memcpy(address.path, text, (size_t)(next++ - text));
    address.key = take_number(&next, 16);
    address.password = take_number(&next, 16);
    if (strlen(next) < sizeof address.door)
        memcpy(address.door, next, strlen(next));
    return true;
}

/* Whether /proc is the sampler's, and numbers processes as we do. The sampler's pid may be another
 * program's by now, and opening its files could disturb it. */
static bool is_beside_sampler(pid_t pid)
{
    static const char expected[] = "/memfd:" RING_NAME;
    char target[sizeof expected] = "", self[16] = "";
    raw_call(SYS_readlinkat, AT_FDCWD, (long)address.path, (long)target, sizeof target - 1, 0, 0);
    raw_call(SYS_readlinkat, AT_FDCWD, (long)"/proc/self", (long)self, sizeof self - 1, 0, 0);
    return strcmp(target, expected) == 0 && take_number(&(const char *){self}, 10) == (uint64_t)pid;
}

static void set_patience(int descriptor, int option, long microseconds)
{
    raw_call(SYS_setsockopt, descriptor, SOL_SOCKET, option,
             (long)&(struct timeval){0, microseconds}, sizeof(struct timeval), 0);
}

/* An abstract name is seen from any root, and a path from any network namespace. */
static bool knock_at(bool is_abstract, int answer_end)
{
    struct sockaddr_un name = {AF_UNIX};
    memcpy(name.sun_path + is_abstract, address.door, strlen(address.door));
    struct descriptor_message control = descriptor_message_of(answer_end);
    struct iovec password = {&address.password, sizeof address.password};
    struct msghdr message = {&name, sizeof name, &password, 1, &control, sizeof control};
    int sender = (int)raw_call(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, 0, 0, 0);
    set_patience(sender, SO_SNDTIMEO, SEND_PATIENCE_US);
    long sent = raw_call(SYS_sendmsg, sender, (long)&message, MSG_NOSIGNAL, 0, 0, 0);
    close_descriptor(sender);
    return sent > 0;
}

static int await_answer(int end, struct outer_ids *ids)
{
    struct descriptor_message control = {0};
    struct msghdr message = {NULL, 0,        &(struct iovec){ids, sizeof *ids},
                             1,    &control, sizeof control};
    set_patience(end, SO_RCVTIMEO, ANSWER_PATIENCE_US);
    long length = -EINTR;
    for (int tries = 0; length == -EINTR && tries < 4; tries++)
        length = raw_call(SYS_recvmsg, end, (long)&message, MSG_CMSG_CLOEXEC, 0, 0, 0);
    return length > 0 && control.type == SCM_RIGHTS ? control.descriptor : -1;
}

/* Returns a descriptor of the ring, or -1. */
static int ask_at_door(struct outer_ids *ids)
{
    int ends[2] = {-1, -1};
    if (!*address.door ||
        raw_call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, (long)ends, 0, 0) != 0)
        return -1;
    bool knocked = knock_at(true, ends[1]) || knock_at(false, ends[1]);
    close_descriptor(ends[1]);
    int descriptor = knocked ? await_answer(ends[0], ids) : -1;
    close_descriptor(ends[0]);
    return descriptor;
}

/* Under a limit on address space, which may have been set since the launch, this process maps only
 * the first part of the ring. */
static bool map_ring(int descriptor, uint64_t key)
{
    uint32_t all_words = 0;
    raw_call(SYS_pread64, descriptor, (long)&all_words, sizeof all_words,
             offsetof(struct ring, words), 0, 0);
    long file_bytes = raw_call(SYS_lseek, descriptor, 0, SEEK_END, 0, 0, 0);
    bool has_file_table = file_bytes == (long)(ring_bytes(all_words) + FILE_TABLE_BYTES);
    if (!all_words || (file_bytes != (long)ring_bytes(all_words) && !has_file_table))
        return false;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    uint32_t words = ring_words_within(limit.rlim_cur, all_words);
    size_t bytes = ring_header_bytes(all_words) + (size_t)words * RING_WORD_BYTES;
    struct ring *ring = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (ring == MAP_FAILED)
        return false;
    if (ring->magic != RING_MAGIC || ring->key != key || ring->closed) {
        munmap(ring, bytes);
        return false;
    }
    /* Other processes' stacks have no place in this one's core file. */
    madvise(ring, bytes, MADV_DONTDUMP);
    agent.ring = ring;
    agent.blocks = (struct ring_blocks){(char *)ring + ring_header_bytes(all_words), words};
    agent.mapped_bytes = bytes;
    agent.may_read_memory = ring->may_read_memory;
    if (has_file_table && file_table_fits(limit.rlim_cur))
        files_map(descriptor, ring_bytes(all_words));
    return true;
}

static struct outer_ids own_ids(void)
{
    return (struct outer_ids){(pid_t)raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0),
                              (pid_t)raw_call(SYS_getppid, 0, 0, 0, 0, 0, 0)};
}

static void take_ids(struct outer_ids own, struct outer_ids outer)
{
    agent.pid = this_thread.tid = own.pid;
    agent.outer = outer;
    agent.has_own_pids = own.pid != outer.pid || own.parent_pid != outer.parent_pid;
}

/* Keeps a mapping and no descriptor, since jobs close descriptors that they do not know. */
bool attach_program(void)
{
    if (!read_address())
        return false;
    struct outer_ids own = own_ids(), outer = own;
    long descriptor = -1;
    if (is_beside_sampler(own.pid))
        descriptor =
            raw_call(SYS_openat, AT_FDCWD, (long)address.path, O_RDWR | O_CLOEXEC, 0, 0, 0);
    if (descriptor < 0)
        descriptor = ask_at_door(&outer);
    if (descriptor < 0)
        return false;
    bool mapped = map_ring((int)descriptor, address.key);
    close_descriptor((int)descriptor);
    take_ids(own, outer);
    return mapped;
}

bool attach_fork(void)
{
    struct outer_ids own = own_ids(), outer = own;
    /* Another parent than expected means a new namespace, a bare clone or an early death. */
    bool is_plain =
        !agent.has_own_pids && (own.parent_pid == agent.pid || is_beside_sampler(own.pid));
    if (!is_plain) {
        int descriptor = ask_at_door(&outer);
        if (descriptor < 0)
            return false;
        close_descriptor(descriptor);
    }
    take_ids(own, outer);
    return true;
}
