/* random_tree SEED: builds a process tree from the seed, and prints its peak memory and CPU time.
 *
 * The plan is drawn first, on a model that knows who refers to each chunk of memory, and so knows
 * the peak. The processes then take the steps in turn. They pause briefly after most, and long
 * enough for a few samples at the peak. The model leaves out the program's and libraries' own
 * pages. */
#include "workload.h"

#include <semaphore.h>
#include <stdbool.h>
#include <sys/shm.h>

enum { ACTORS = 6, REGIONS = 10, CHUNKS = 4, STEPS = 28, PAGES = 512, BOARD_DESCRIPTOR = 100 };
enum { WORK_MIB = 96 };
#define PEAK_PAUSE_S 0.8
#define SAMPLED_PAUSE_S 0.25
#define ACTOR_MIB 0.1 /* a process's stack, data and share of the program */

enum kind { PRIVATE, ANONYMOUS, MEMFD, SEGMENT, NAMED, FILE_TWICE };
enum action { MAP, FILL, UNMAP, FORK, EXEC, THREAD, BURN, EXIT };
static const char *const kind_names[] = {"private", "anonymous", "memfd",
                                         "segment", "named",     "file twice"};
static const char *const action_names[] = {"map",  "fill",   "unmap", "fork",
                                           "exec", "thread", "burn",  "exit"};

struct step {
    enum action action;
    int actor, child, region, first, count;
    double pause_s, mib;
};

/* What all processes see. */
static struct board {
    struct step steps[STEPS + ACTORS];
    int step_count, next, peak_step;
    struct region {
        enum kind kind;
        int chunk_mib;
    } regions[REGIONS];
    sem_t turns[ACTORS];
    pid_t pids[ACTORS];
    double cpu_s[ACTORS];
} * board;

/* A page here is one copy of a chunk; 0 is none. */
static struct model {
    struct {
        bool alive, holds[REGIONS];
        int pages[REGIONS][CHUNKS];
    } actors[ACTORS];
    bool filled[REGIONS][CHUNKS]; /* of shared memory, which lasts while anyone holds it */
    int actor_count, region_count, page_count, work_mib;
    unsigned short seed[3];
} model;

static int draw(int limit)
{
    return (int)(erand48(model.seed) * limit);
}

static bool is_shared(int region)
{
    return board->regions[region].kind != PRIVATE && board->regions[region].kind != FILE_TWICE;
}

static double model_mib(void)
{
    bool counted[PAGES] = {true}, held[REGIONS] = {false};
    double mib = 0;
    for (int actor = 0; actor < ACTORS; actor++) {
        if (!model.actors[actor].alive)
            continue;
        mib += ACTOR_MIB;
        for (int region = 0; region < REGIONS; region++) {
            if (!model.actors[actor].holds[region])
                continue;
            for (int chunk = 0; chunk < CHUNKS; chunk++) {
                int page = model.actors[actor].pages[region][chunk];
                if (is_shared(region) ? !held[region] && model.filled[region][chunk]
                                      : !counted[page])
                    mib += board->regions[region].chunk_mib;
                counted[page] = true;
            }
            held[region] = true;
        }
    }
    return mib;
}

static void plan_fill(struct step *step)
{
    for (int chunk = step->first; chunk < step->first + step->count; chunk++) {
        model.filled[step->region][chunk] = true;
        model.work_mib += board->regions[step->region].chunk_mib;
        /* A write makes a copy, unless nobody else has the page; the sum is the same either way. */
        if (board->regions[step->region].kind == PRIVATE)
            model.actors[step->actor].pages[step->region][chunk] = ++model.page_count;
        else if (board->regions[step->region].kind == FILE_TWICE)
            model.actors[step->actor].pages[step->region][chunk] =
                PAGES - 1 - step->region * CHUNKS - chunk;
    }
}

/* Most programs fill an anonymous shared mapping before they share it. */
static void plan_map(struct step *step)
{
    static const enum kind kinds[] = {PRIVATE, PRIVATE, PRIVATE, PRIVATE,   ANONYMOUS,
                                      MEMFD,   SEGMENT, NAMED,   FILE_TWICE};
    bool is_first = model.region_count == 0;
    enum kind kind = is_first ? PRIVATE : kinds[draw(sizeof kinds / sizeof *kinds)];
    step->region = model.region_count++;
    board->regions[step->region] = (struct region){kind, is_first ? 8 : 2 + draw(4)};
    model.actors[step->actor].holds[step->region] = true;
    step->first = 0;
    step->count = is_first || (kind == ANONYMOUS && draw(4)) ? CHUNKS : draw(CHUNKS + 1);
    plan_fill(step);
}

/* Applies the step to the model, if it can be taken. */
static bool plan_step(struct step *step)
{
    __auto_type actor = &model.actors[step->actor];
    bool may_work = model.work_mib < WORK_MIB;
    if (!actor->alive)
        return false;
    if (step->action == MAP && may_work && model.region_count < REGIONS) {
        plan_map(step);
    } else if (step->action == FILL && may_work && actor->holds[step->region]) {
        plan_fill(step);
    } else if (step->action == UNMAP && actor->holds[step->region]) {
        actor->holds[step->region] = false;
    } else if (step->action == FORK && model.actor_count < ACTORS) {
        step->child = model.actor_count++;
        model.actors[step->child] = *actor;
        /* A fork starts with no page of a shared mapping in its tables. */
        for (int region = 0; region < REGIONS; region++)
            if (board->regions[region].kind == FILE_TWICE)
                memset(model.actors[step->child].pages[region], 0, sizeof actor->pages[region]);
    } else if (step->action == EXEC) {
        memset(actor->holds, 0, sizeof actor->holds);
    } else if (step->action == EXIT && step->actor > 0) {
        actor->alive = false;
    } else {
        return step->action == THREAD || step->action == BURN;
    }
    return true;
}

static void add_step(struct step step)
{
    if (!plan_step(&step))
        return;
    step.pause_s = draw(3) ? draw(60) / 1e3 : 0;
    /* Of a file that is mapped twice only between two samples, nothing is left but a doubled mark.
     */
    if (step.action <= FILL && board->regions[step.region].kind == FILE_TWICE)
        step.pause_s = SAMPLED_PAUSE_S;
    step.mib = model_mib();
    if (step.mib > board->steps[board->peak_step].mib)
        board->peak_step = board->step_count;
    board->steps[board->step_count++] = step;
}

static void plan(long seed)
{
    static const enum action actions[] = {MAP,   MAP,  FILL, FILL, FILL, FILL,   FILL, FILL, UNMAP,
                                          UNMAP, FORK, FORK, FORK, EXEC, THREAD, BURN, EXIT};
    uint64_t mixed = (uint64_t)seed * 0x9e3779b97f4a7c15U >> 16;
    memcpy(model.seed, &mixed, sizeof model.seed);
    model.actors[model.actor_count++].alive = true;
    add_step((struct step){.action = MAP});
    while (board->step_count < STEPS) {
        struct step step = {.action = actions[draw(sizeof actions / sizeof *actions)]};
        step.actor = draw(model.actor_count);
        step.region = draw(model.region_count);
        step.first = draw(CHUNKS);
        step.count = 1 + draw(CHUNKS - step.first);
        add_step(step);
    }
    for (int start = draw(ACTORS), i = 0; i < ACTORS; i++)
        add_step((struct step){.action = EXIT, .actor = (start + i) % ACTORS});
    board->steps[board->step_count++] = (struct step){.action = EXIT};
    board->steps[board->peak_step].pause_s = PEAK_PAUSE_S;
}

/* This process's own. */
static struct mapping {
    char *views[2];
    int descriptor;
} mappings[REGIONS];

static size_t region_bytes(int region)
{
    return bytes(CHUNKS * board->regions[region].chunk_mib);
}

/* As with a library's shared array, it is open for as long as it is mapped, and has no name. */
static int open_backing(int region)
{
    enum kind kind = board->regions[region].kind;
    int descriptor = kind == MEMFD ? memfd_create("region", MFD_CLOEXEC)
                                   : open(kind == NAMED ? "/dev/shm" : "/var/tmp",
                                          O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    CHECK(descriptor >= 0 && ftruncate(descriptor, (off_t)region_bytes(region)) == 0);
    return descriptor;
}

static void map(int region)
{
    enum kind kind = board->regions[region].kind;
    size_t length = region_bytes(region);
    struct mapping *mapping = &mappings[region];
    *mapping = (struct mapping){.descriptor = -1};
    if (kind == SEGMENT) {
        int id = shmget(IPC_PRIVATE, length, 0600);
        CHECK((mapping->views[0] = shmat(id, NULL, 0)) != MAP_FAILED &&
              shmctl(id, IPC_RMID, NULL) == 0);
        return;
    }
    if (kind != PRIVATE && kind != ANONYMOUS)
        mapping->descriptor = open_backing(region);
    int flags = (kind == PRIVATE ? MAP_PRIVATE : MAP_SHARED) |
                (mapping->descriptor < 0 ? MAP_ANONYMOUS : 0);
    for (int view = 0; view <= (kind == FILE_TWICE); view++) {
        mapping->views[view] =
            mmap(NULL, length, PROT_READ | PROT_WRITE, flags, mapping->descriptor, 0);
        CHECK(mapping->views[view] != MAP_FAILED);
        madvise(mapping->views[view], length, MADV_NOHUGEPAGE);
        madvise(mapping->views[view], length, MADV_RANDOM);
    }
}

static void fill(const struct step *step)
{
    int mib = board->regions[step->region].chunk_mib;
    for (int view = 0; view < 2 && mappings[step->region].views[view]; view++)
        dirty(mappings[step->region].views[view] + bytes(step->first * mib), step->count * mib);
}

static void unmap(int region)
{
    for (int view = 0; view < 2 && mappings[region].views[view]; view++)
        CHECK(munmap(mappings[region].views[view], region_bytes(region)) == 0);
    if (mappings[region].descriptor >= 0)
        close(mappings[region].descriptor);
    mappings[region].views[0] = NULL;
}

static void *work(void *unused)
{
    burn(0.002);
    return unused;
}

/* Everything is freed before the clock is read, since that is CPU time too. */
static void leave(void)
{
    for (int region = 0; region < REGIONS; region++)
        if (mappings[region].views[0])
            unmap(region);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

static void pass_turn(void)
{
    struct timespec pause = to_timespec(board->steps[board->next].pause_s);
    nanosleep(&pause, NULL);
    sem_post(&board->turns[board->steps[++board->next].actor]);
}

static void report(void)
{
    reap_all();
    /* Orphans are another's to reap, if anyone's. */
    for (int actor = 1; actor < ACTORS; actor++)
        for (int tries = 0; tries < 100 && board->pids[actor] && kill(board->pids[actor], 0) == 0;
             tries++)
            usleep(10000);
    leave();
    board->cpu_s[0] = now(CLOCK_PROCESS_CPUTIME_ID);
    double cpu_s = 0;
    for (int actor = 0; actor < ACTORS; actor++)
        cpu_s += board->cpu_s[actor];
    printf("{\"peak_mib\":%g,\"cpu_s\":%g}\n", board->steps[board->peak_step].mib, cpu_s);
}

/* A fork returns as the child too, with `actor` changed. */
static void take_step(const struct step *step, int *actor, const char *program)
{
    pthread_t thread;
    char number[] = {(char)('0' + *actor), '\0'};
    switch (step->action) {
    case MAP:
        map(step->region);
        fill(step);
        break;
    case FILL:
        fill(step);
        break;
    case UNMAP:
        unmap(step->region);
        break;
    case FORK:
        *actor = in_child() ? step->child : *actor;
        break;
    case EXEC:
        CHECK(execl(program, program, "--resume", number, NULL) == 0);
        break;
    case THREAD:
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
        break;
    case BURN:
        work(NULL);
        break;
    case EXIT:
        leave();
        break;
    }
}

static void act(int actor, const char *program)
{
    for (;;) {
        CHECK(sem_wait(&board->turns[actor]) == 0);
        const struct step *step = &board->steps[board->next];
        if (step->action == EXIT && actor == 0)
            return;
        take_step(step, &actor, program);
        board->pids[actor] = getpid();
        board->cpu_s[actor] = now(CLOCK_PROCESS_CPUTIME_ID);
        if (actor == step->actor)
            pass_turn();
        if (step->action == EXIT)
            _exit(0);
    }
}

static void print_plan(void)
{
    for (int i = 0; i < board->step_count; i++) {
        const struct step *step = &board->steps[i];
        printf("process %d: %s", step->actor, action_names[step->action]);
        if (step->action <= UNMAP)
            printf(" %d (%s)", step->region, kind_names[board->regions[step->region].kind]);
        printf("; %g MiB for %g s\n", step->mib, step->pause_s);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    bool resumes = argc == 3;
    if (!resumes)
        CHECK(dup2(memfd_create("board", 0), BOARD_DESCRIPTOR) >= 0 &&
              ftruncate(BOARD_DESCRIPTOR, sizeof *board) == 0);
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, BOARD_DESCRIPTOR, 0);
    CHECK(board != MAP_FAILED);
    if (resumes) {
        pass_turn();
    } else {
        plan(strtol(argv[1], NULL, 10));
        for (int actor = 0; actor < ACTORS; actor++)
            CHECK(sem_init(&board->turns[actor], 1, actor == 0) == 0);
    }
    act(resumes ? argv[2][0] - '0' : 0, argv[0]);
    print_plan();
    report();
    return 0;
}
