#include "sampler/events/thread_ids.h"

#include "proc/namespaces.h"

/* Ids are used again, and a job may make threads without end. */
enum { ENDED_THREADS_KEPT = 1024 };

static void read_new_threads(struct thread_ids *ids, struct procfs *fs, pid_t pid)
{
    pid_array tids = {0};
    procfs_list_tasks(fs, pid, &tids);
    if (ids->outer.count > tids.count + ENDED_THREADS_KEPT)
        thread_ids_deinit(ids);
    array_each (tid, &tids) {
        if (map_number(&ids->read, (uint64_t)*tid))
            continue;
        pid_t inner_tid = namespaces_inner_id(fs, (struct task_id){pid, *tid});
        if (inner_tid) {
            map_set_number(&ids->read, (uint64_t)*tid, 1);
            map_set_number(&ids->outer, (uint64_t)inner_tid, (uintptr_t)*tid + 1);
        }
    }
    array_free(&tids);
}

pid_t thread_ids_outer(struct thread_ids *ids, struct procfs *fs, pid_t pid, pid_t inner_tid)
{
    uint64_t key = (uint64_t)inner_tid;
    if (!map_number(&ids->outer, key))
        read_new_threads(ids, fs, pid);
    if (!map_number(&ids->outer, key))
        map_set_number(&ids->outer, key, 1);
    return (pid_t)(map_number(&ids->outer, key) - 1);
}

void thread_ids_deinit(struct thread_ids *ids)
{
    map_deinit(&ids->outer);
    map_deinit(&ids->read);
}
