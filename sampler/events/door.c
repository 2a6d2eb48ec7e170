#include "sampler/events/door.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/private.h"
#include "proc/base/text.h"
#include "proc/parse.h"

struct knock {
    uint64_t password;
    struct ucred caller; /* the kernel's word, in our namespaces */
    int answer_end;
};

static int bind_socket(const char *name, bool is_abstract)
{
    struct sockaddr_un address = {AF_UNIX};
    memcpy(address.sun_path + is_abstract, name, strlen(name));
    int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor >= 0 &&
        (setsockopt(descriptor, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) != 0 ||
         bind(descriptor, (struct sockaddr *)&address, sizeof address) != 0))
        descriptor_close(&descriptor);
    return descriptor;
}

void door_open(struct door *door, const struct procfs *fs, struct ring_reader *reader)
{
    static const long calls[] = {SYS_socket,     SYS_socketpair, SYS_bind,
                                 SYS_setsockopt, SYS_sendmsg,    SYS_recvmsg};
    if (!procfs_filter_spares(calls, COUNT_OF(calls)))
        return;
    AUTO_FREE char *directory = NULL;
    AUTO_ERROR struct error *error = private_temporary(&directory);
    uint64_t number = ring_reader_secret();
    char *name = text_format("%s/door-%016" PRIx64, error ? "" : directory, number);
    bool fits = !error && strlen(name) < DOOR_NAME_BYTES;
    if (!fits)
        memmove(name, text_basename(name), strlen(text_basename(name)) + 1);
    *door = (struct door){
        .name = name,
        .sockets = {bind_socket(name, true), fits ? bind_socket(name, false) : -1},
        .ring_descriptor = reader->descriptor,
        .password = ring_reader_secret(),
        .fs = {.root = fs->root, .ticks_per_s = fs->ticks_per_s},
    };
    door->has_path = door->sockets[1] >= 0;
    AUTO_FREE char *plain = reader->address;
    reader->address = text_format("%s %016" PRIx64 " %s", plain, door->password, name);
}

static void take_descriptors(const struct cmsghdr *part, struct knock *knock)
{
    for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
        descriptor_close(&knock->answer_end);
        memcpy(&knock->answer_end, CMSG_DATA(part) + at, sizeof(int));
    }
}

static struct knock receive(int descriptor)
{
    struct knock knock = {.answer_end = -1};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
    } control;
    struct iovec password = {&knock.password, sizeof knock.password};
    struct msghdr message = {NULL, 0, &password, 1, &control, sizeof control};
    if (recvmsg(descriptor, &message, MSG_CMSG_CLOEXEC) < 0)
        return knock;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
        if (part->cmsg_type == SCM_RIGHTS)
            take_descriptors(part, &knock);
        else if (part->cmsg_type == SCM_CREDENTIALS)
            memcpy(&knock.caller, CMSG_DATA(part), sizeof knock.caller);
    }
    return knock;
}

static void answer(struct door *door, const struct knock *knock)
{
    struct process_stat stat;
    if (knock->password != door->password || knock->caller.uid != getuid() ||
        knock->caller.pid <= 0 ||
        read_stat(&door->fs, whole_process(knock->caller.pid), NULL, &stat) != 0)
        return;
    struct outer_ids ids = {knock->caller.pid, stat.parent};
    struct descriptor_message control = descriptor_message_of(door->ring_descriptor);
    struct msghdr message = {NULL, 0,        &(struct iovec){&ids, sizeof ids},
                             1,    &control, sizeof control};
    sendmsg(knock->answer_end, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void serve(void *argument)
{
    struct door *door = argument;
    for (;;) {
        struct pollfd polled[] = {{door->sockets[0], POLLIN}, {door->sockets[1], POLLIN}};
        poll(polled, COUNT_OF(polled), -1);
        for (size_t i = 0; i < COUNT_OF(polled); i++) {
            if (polled[i].revents & ~POLLIN)
                return;
            if (!polled[i].revents)
                continue;
            struct knock knock = receive(polled[i].fd);
            answer(door, &knock);
            descriptor_close(&knock.answer_end);
        }
    }
}

void door_answer(struct door *door)
{
    if (!door->name || door->answers)
        return;
    door->answers = true;
    door->thread = (struct side_thread){"runprof-door", serve, door};
    /* With nobody to answer, a knock must fail at once. */
    if (!side_thread_start(&door->thread)) {
        descriptor_close(&door->sockets[0]);
        descriptor_close(&door->sockets[1]);
    }
}

void door_close(struct door *door)
{
    if (door->has_path)
        unlink(door->name);
    door->has_path = false;
}
