#include "analyze/model/budget_words.h"

#include "proc/base/text.h"

const char *const cause_names[CAUSE_COUNT] = {
    [CAUSE_COMPUTING] = "computing", [CAUSE_POLLING] = "polling",     [CAUSE_MPI] = "mpi",
    [CAUSE_NO_CORE] = "no core",     [CAUSE_PROCESSES] = "processes", [CAUSE_FILE] = "file",
    [CAUSE_NETWORK] = "network",     [CAUSE_PIPE] = "pipe",           [CAUSE_LOCK] = "lock",
    [CAUSE_SLEEP] = "sleep",         [CAUSE_WAITING] = "waiting",     [CAUSE_UNSEEN] = "unseen",
};

struct place budget_place(const struct budget *budget, const struct budget_part *part)
{
    if (part->stack == NO_ROW)
        return (struct place){.stack = NO_ROW};
    struct place place = place_of_stack(budget->profile, part->stack);
    if (place.frame && !frame_has_name(place.frame))
        place.frame = NULL;
    return place;
}

char *budget_peer_describe(const struct budget_peer *peer)
{
    switch (peer->kind) {
    case PEER_SERVER:
        return text_copy(peer->name);
    case PEER_CLIENT:
        return text_format("clients of %s", peer->name);
    case PEER_IN_JOB:
        return text_format("%s at the other end", peer->name);
    case PEER_SOCKET:
        return text_copy("a local socket");
    case PEER_TERMINAL:
        return text_copy("a terminal or device");
    default:
        return text_copy("a pipe");
    }
}
