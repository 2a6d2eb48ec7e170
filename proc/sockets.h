/* A process's sockets, and what the kernel's sock_diag tells of them. `io` in /proc leaves out
 * send, recv and splice; the kernel counts the bytes of each TCP connection, and of no other
 * socket. */
#pragma once

#include "proc/procfs.h"

struct held_socket {
    pid_t pid;
    int descriptor;
    uint32_t inode;
};
typedef ARRAY(struct held_socket) held_socket_array;

struct tcp_socket {
    uint32_t inode;
    bool listens;
    uint64_t bytes; /* sent and received so far */
    uint8_t family;
    uint16_t port, remote_port;
    uint32_t remote_address[4];
};
typedef ARRAY(struct tcp_socket) tcp_socket_array;

/* Appends the sockets that a process holds. */
void sockets_list(struct procfs *fs, pid_t pid, held_socket_array *out);
/* Whether calls on it wait, rather than fail with EAGAIN. */
bool sockets_blocks(struct procfs *fs, const struct held_socket *held);

/* A descriptor for the two below, or -1. They see only our own network namespace. */
int sockets_open_diagnostics(struct procfs *fs);
/* Appends every TCP socket. False if the kernel will not say. */
bool sockets_list_tcp(int diagnostics, tcp_socket_array *out);
/* The other end, as "10.0.0.7:443" or "[::1]:443". Allocated. */
char *sockets_remote_name(const struct tcp_socket *tcp);
/* Whether it is a Unix socket. `peer` is the other end of its connection, or 0 if it has none or is
 * for datagrams. */
bool sockets_find_unix(int diagnostics, uint32_t inode, uint32_t *peer);
