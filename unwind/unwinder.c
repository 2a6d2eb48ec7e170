#include "unwind/unwinder.h"

static struct unwinder *create(struct procfs *fs, const struct unwind_listener *listener)
{
    struct unwinder *unwinder = allocate(1, sizeof *unwinder);
    unwinder->listener = *listener;
    unwinder->catalog.fs = fs;
    unwinder->namer.pool = &unwinder->pool;
    return unwinder;
}

void unwinder_warn_refused(struct unwinder *unwinder)
{
    unwinder->listener.warn(
        unwinder->listener.context, "memory-unreadable",
        "process_vm_readv is refused here, as by a container's seccomp profile, so stacks lack "
        "Python frames and waits lack their callers; all else is recorded");
}

static const struct frame *marker(struct unwinder *unwinder, const char *remark)
{
    return frames_marker(&unwinder->pool, remark);
}

static struct unwind_counts counts(const struct unwinder *unwinder)
{
    struct unwind_counts counts = unwinder->counts;
    const struct ring *ring = unwinder->reader.ring;
    if (ring) {
        counts.dropped += (double)ring->dropped;
        counts.handler_s = (double)ring->handler_ns / 1e9;
    }
    return counts;
}

__attribute__((visibility("default"))) const struct unwinder_interface runprof_unwinder = {
    .create = create,
    .enable_agent = preload_enable,
    .drain = running_drain,
    .explain = preload_explain,
    .snapshot_start = snapshot_start,
    .snapshot_stop = snapshot_stop,
    .snapshot_blocked = snapshot_blocked,
    .snapshot_running = snapshot_running,
    .rename = weave_again,
    .marker = marker,
    .counts = counts,
};
