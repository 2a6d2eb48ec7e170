/* runprof-gpu [FOLDER]: the only process that loads NVML. See ../messages.h. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "sampler/gpu/reader/devices.h"

static struct gpu_message message;
static device_array devices;

static void send_message(enum gpu_message_kind kind)
{
    message.kind = kind;
    if (send(GPU_READER_SOCKET, &message, gpu_message_size(&message), MSG_NOSIGNAL) < 0)
        _exit(1);
}

static _Noreturn void fail(enum gpu_message_kind kind, const char *what, const char *cause)
{
    snprintf(message.failure, sizeof message.failure, "%s: %s", what, cause);
    send_message(kind);
    _exit(1);
}

int main(int count, char **words)
{
    int type;
    if (getsockopt(GPU_READER_SOCKET, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0) {
        fputs("runprof-gpu: this program is only for runprof to start\n", stderr);
        return 2;
    }
    /* Unlike 0, a limit of 1 also stops a core that is piped to a program. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
    struct nvml nvml;
    const struct error *error = nvml_load(count > 1 ? words[1] : NULL, &nvml);
    if (error)
        fail(GPU_MESSAGE_FAILURE, "NVML cannot be loaded", error->message);
    int result = nvml.start();
    if (result == NVML_OK)
        result = devices_list(&nvml, &devices);
    if (result != NVML_OK)
        fail(result == NVML_NO_DRIVER ? GPU_MESSAGE_NO_DRIVER : GPU_MESSAGE_FAILURE,
             "NVML did not start",
             nvml.explain ? nvml.explain(result) : short_text_format("error %d", result).text);
    for (char request; recv(GPU_READER_SOCKET, &request, 1, 0) == 1;) {
        array_each (device, &devices) {
            device_read(&nvml, device, &message.device);
            send_message(GPU_MESSAGE_DEVICE);
        }
        message.clock_s = clock_now();
        message.cpu_s = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        message.peak_bytes = (double)usage.ru_maxrss * KIB;
        send_message(GPU_MESSAGE_END);
    }
    _exit(0);
}
