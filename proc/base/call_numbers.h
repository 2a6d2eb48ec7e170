/* The numbers of system calls, with those that the headers of glibc 2.17 lack. The running kernel
 * may lack them too, and then says ENOSYS. */
#pragma once

#include <sys/syscall.h>

#if defined(__x86_64__)
#define CALL_NUMBER(on_x86_64, generic) on_x86_64
#elif defined(__aarch64__)
#define CALL_NUMBER(on_x86_64, generic) generic
#else
#define CALL_NUMBER(on_x86_64, generic) (-1)
#endif

#ifndef SYS_kcmp
#define SYS_kcmp CALL_NUMBER(312, 272)
#endif

#ifndef SYS_renameat2
#define SYS_renameat2 CALL_NUMBER(316, 276)
#endif

#ifndef SYS_seccomp
#define SYS_seccomp CALL_NUMBER(317, 277)
#endif

#ifndef SYS_getrandom
#define SYS_getrandom CALL_NUMBER(318, 278)
#endif

#ifndef SYS_memfd_create
#define SYS_memfd_create CALL_NUMBER(319, 279)
#endif

#ifndef SYS_execveat
#define SYS_execveat CALL_NUMBER(322, 281)
#endif

#ifndef SYS_copy_file_range
#define SYS_copy_file_range CALL_NUMBER(326, 285)
#endif

#ifndef SYS_preadv2
#define SYS_preadv2 CALL_NUMBER(327, 286)
#endif

#ifndef SYS_pwritev2
#define SYS_pwritev2 CALL_NUMBER(328, 287)
#endif

#ifndef SYS_statx
#define SYS_statx CALL_NUMBER(332, 291)
#endif

#ifndef SYS_io_pgetevents
#define SYS_io_pgetevents CALL_NUMBER(333, 292)
#endif
