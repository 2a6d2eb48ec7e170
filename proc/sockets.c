#include "proc/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "proc/base/text.h"
#include "proc/base/units.h"

/* The kernel's numbers for the states of TCP. */
enum { STATE_TIME_WAIT = 6, STATE_LISTEN = 10, REPLY_BYTES = 32768 };

void sockets_list(struct procfs *fs, pid_t pid, held_socket_array *out)
{
    pid_array descriptors = {0};
    procfs_list_descriptors(fs, pid, &descriptors);
    array_each (descriptor, &descriptors) {
        if (procfs_read_link(fs, pid, short_text_format("fd/%d", *descriptor).text))
            continue;
        const char *inode = text_after(fs->text.data, "socket:[");
        if (inode)
            *array_push(out) =
                (struct held_socket){pid, *descriptor, (uint32_t)strtoul(inode, NULL, 10)};
    }
    array_free(&descriptors);
}

bool sockets_blocks(struct procfs *fs, const struct held_socket *held)
{
    struct short_text name = short_text_format("fdinfo/%d", held->descriptor);
    if (procfs_read(fs, whole_process(held->pid), name.text, NULL))
        return false;
    const char *flags = strstr(fs->text.data, "flags:");
    return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

int sockets_open_diagnostics(struct procfs *fs)
{
    if (fs->stand_in || !procfs_may_make_socket(fs))
        return -1;
    return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
}

typedef void reply_visitor(void *context, const struct nlmsghdr *reply);

/* The kernel answers within the calls, so none of them waits. */
static bool ask(int diagnostics, struct nlmsghdr *request, reply_visitor *visit, void *context)
{
    request->nlmsg_type = SOCK_DIAG_BY_FAMILY;
    request->nlmsg_flags |= NLM_F_REQUEST;
    if (send(diagnostics, request, request->nlmsg_len, 0) < 0)
        return false;
    _Alignas(struct nlmsghdr) char replies[REPLY_BYTES];
    for (ssize_t left; (left = recv(diagnostics, replies, sizeof replies, 0)) > 0;) {
        const struct nlmsghdr *reply = (const struct nlmsghdr *)replies;
        for (; NLMSG_OK(reply, left); reply = NLMSG_NEXT(reply, left)) {
            if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return reply->nlmsg_type == NLMSG_DONE;
            visit(context, reply);
            if (!(reply->nlmsg_flags & NLM_F_MULTI))
                return true;
        }
    }
    return false;
}

/* Copies as much as there is of an attribute that follows the reply's fixed part. */
static void copy_attribute(const struct nlmsghdr *reply, size_t fixed_bytes, int type, void *out,
                           size_t size)
{
    long left = (long)reply->nlmsg_len - (long)NLMSG_SPACE(fixed_bytes);
    const struct rtattr *attribute =
        (const struct rtattr *)((const char *)reply + NLMSG_SPACE(fixed_bytes));
    for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
        size_t length = RTA_PAYLOAD(attribute);
        if (attribute->rta_type == type)
            memcpy(out, RTA_DATA(attribute), length < size ? length : size);
    }
}

static void take_tcp(void *context, const struct nlmsghdr *reply)
{
    tcp_socket_array *out = context;
    const struct inet_diag_msg *message = NLMSG_DATA(reply);
    struct tcp_info info = {0};
    copy_attribute(reply, sizeof *message, INET_DIAG_INFO, &info, sizeof info);
    struct tcp_socket *tcp = array_push(out);
    *tcp = (struct tcp_socket){.inode = message->idiag_inode,
                               .listens = message->idiag_state == STATE_LISTEN,
                               .bytes = info.tcpi_bytes_acked + info.tcpi_bytes_received,
                               .family = message->idiag_family,
                               .port = ntohs(message->id.idiag_sport),
                               .remote_port = ntohs(message->id.idiag_dport)};
    memcpy(tcp->remote_address, message->id.idiag_dst, sizeof tcp->remote_address);
}

char *sockets_remote_name(const struct tcp_socket *tcp)
{
    char address[INET6_ADDRSTRLEN] = "";
    inet_ntop(tcp->family, tcp->remote_address, address, sizeof address);
    const char *mapped = strchr(address, '.') ? text_after(address, "::ffff:") : NULL;
    if (tcp->family == AF_INET6 && !mapped)
        return text_format("[%s]:%d", address, tcp->remote_port);
    return text_format("%s:%d", mapped ? mapped : address, tcp->remote_port);
}

static bool list_family(int diagnostics, uint8_t family, tcp_socket_array *out)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request, .nlmsg_flags = NLM_F_DUMP},
                 {.sdiag_family = family,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_ext = 1U << (INET_DIAG_INFO - 1),
                  .idiag_states = ~(1U << STATE_TIME_WAIT)}};
    return ask(diagnostics, &request.header, take_tcp, out);
}

bool sockets_list_tcp(int diagnostics, tcp_socket_array *out)
{
    list_family(diagnostics, AF_INET6, out);
    return list_family(diagnostics, AF_INET, out);
}

static void take_peer(void *peer, const struct nlmsghdr *reply)
{
    const struct unix_diag_msg *message = NLMSG_DATA(reply);
    if (message->udiag_type != SOCK_DGRAM)
        copy_attribute(reply, sizeof *message, UNIX_DIAG_PEER, peer, sizeof(uint32_t));
}

bool sockets_find_unix(int diagnostics, uint32_t inode, uint32_t *peer)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{.nlmsg_len = sizeof request},
                 {.sdiag_family = AF_UNIX,
                  .udiag_ino = inode,
                  .udiag_show = UDIAG_SHOW_PEER,
                  .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    *peer = 0;
    return ask(diagnostics, &request.header, take_peer, peer);
}
