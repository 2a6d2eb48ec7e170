#include "analyze/model/budget_words.h"

#include "proc/base/text.h"
#include "writer/reduce/gpu_waits.h"

#define NEARLY_ALL 0.9

const char *const cause_names[CAUSE_COUNT] = {
    [CAUSE_COMPUTING] = "computing",
    [CAUSE_POLLING] = "polling",
    [CAUSE_MPI] = "mpi",
    [CAUSE_NO_CORE] = "no core",
    [CAUSE_PROCESSES] = "processes",
    [CAUSE_FILE] = "file",
    [CAUSE_NETWORK] = "network",
    [CAUSE_PIPE] = "pipe",
    [CAUSE_LOCK] = "lock",
    [CAUSE_SLEEP] = "sleep",
    [CAUSE_WAITING] = "waiting",
    [CAUSE_UNSEEN] = "unseen",
    [CAUSE_GPU] = "gpu",
};

struct place budget_place(const struct budget *budget, const struct budget_part *part)
{
    if (part->stack == NO_ROW)
        return (struct place){.stack = NO_ROW};
    struct place place = place_of_stack(budget->profile, part->stack);
    if (place.frame && !frame_has_name(place.frame))
        place.frame = NULL;
    /* CUDA's call says more than the framework's function that leads to it. */
    for (long at = part->stack; part->cause == CAUSE_GPU && at != NO_ROW;
         at = budget->profile->stacks.items[at].parent) {
        const struct frame *frame = profile_frame(budget->profile, at);
        if (frame && frame_awaits_gpu(frame))
            place.call = frame;
    }
    return place;
}

char *budget_peer_describe(const struct budget_peer *peer)
{
    switch (peer->kind) {
    case PEER_SERVER:
        return text_copy(*peer->name ? peer->name : "several servers");
    case PEER_CLIENT:
        return text_format("clients of %s", peer->name);
    case PEER_IN_JOB:
        return text_format("%s at the other end", peer->name);
    case PEER_SOCKET:
        return text_copy("a local socket");
    case PEER_ITSELF:
        return text_copy("a timer");
    case PEER_TERMINAL:
        return text_copy("a terminal or device");
    default:
        return text_copy("a pipe");
    }
}

/* NULL if the program's name says more. */
static const struct frame *telling_frame(const struct place *place)
{
    const struct frame *frame = place->frame;
    return frame && (frame->is_own || frame_is_interpreted(frame)) ? frame : NULL;
}

struct budget_group budget_group_of(const struct budget *budget, part_test *test,
                                    const void *context)
{
    struct budget_group whole = {0};
    ARRAY(struct budget_group) places = {0};
    struct map positions = {0}; /* plus one */
    array_each (part, &budget->parts) {
        if (!test(part, context))
            continue;
        struct place place = budget_place(budget, part);
        const struct frame *frame = telling_frame(&place);
        const uint64_t fields[] = {(uintptr_t)part->peer, (uintptr_t)part->runner,
                                   frame ? frame_key(frame, RANK_LINE) : (uintptr_t)part->role};
        uint64_t key = hash_bytes(fields, sizeof fields);
        if (!map_number(&positions, key)) {
            array_push(&places)->leader = part;
            map_set_number(&positions, key, places.count);
        }
        struct budget_group *there = &places.items[map_number(&positions, key) - 1];
        there->seconds += part->seconds;
        if (part->seconds > there->leader->seconds)
            there->leader = part;
        if (there->seconds > whole.leader_s) {
            whole.leader = there->leader;
            whole.leader_s = there->seconds;
        }
        whole.seconds += part->seconds;
        whole.alone_s += part->alone_s;
    }
    array_free(&places);
    map_deinit(&positions);
    return whole;
}

char *budget_part_where(const struct budget *budget, const struct budget_part *part)
{
    struct place place = budget_place(budget, part);
    if (part->runner)
        return text_format("in the command sleep, run by %s", part->runner);
    if (!telling_frame(&place))
        return text_format("in %s", *part->role ? part->role : "an unknown place");
    /* Which of libc's functions does the waiting is of no interest. */
    if (part->cause != CAUSE_COMPUTING && place.call && !frame_is_interpreted(place.call))
        place.call = NULL;
    AUTO_FREE char *code = place_describe(&place);
    return text_format("in %s", code);
}

char *budget_group_where(const struct budget *budget, const struct budget_group *group)
{
    AUTO_FREE char *where = budget_part_where(budget, group->leader);
    if (group->leader_s >= NEARLY_ALL * group->seconds)
        return text_format(", %s", where);
    return text_format(", %s of that %s", human_share(group->leader_s / group->seconds).text,
                       where);
}
