/* Decides whether this program's blocks can be followed, and says why if not. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "unwind/agent/heap/heap.h"

bool agent_follows_heap = true;
enum heap_state heap_state;

/* A sanitizer records who called malloc, and must not find us there. */
#define SANITIZER(name)                                       \
    extern void name##_init(void) __asm__("__" #name "_init") \
        __attribute__((weak, visibility("default")))
SANITIZER(asan);
SANITIZER(hwasan);
SANITIZER(lsan);
SANITIZER(msan);
SANITIZER(tsan);

void heap_report_gap(enum heap_gap gap)
{
    static _Atomic uint32_t reported;
    if (atomic_fetch_or(&reported, 1U << gap) & 1U << gap)
        return;
    struct record *record = agent_claim(RECORD_HEAP_GAP, 0);
    if (record) {
        record->detail = gap;
        agent_publish(record);
    }
}

/* A program that takes malloc's address may have a stub that goes by that name. */
static bool is_defined_by_program(void *function)
{
    if ((uintptr_t)function - program_code.start >= program_code.length)
        return false;
    __typeof__(dladdr1) *describe = dlsym(RTLD_DEFAULT, "dladdr1");
    const ElfW(Sym) *symbol = NULL;
    return describe && describe(function, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) &&
           symbol && symbol->st_shndx != SHN_UNDEF;
}

/* What comes before us may only be passing calls on. */
static bool reaches_us(__typeof__(malloc) *first)
{
    enum { TRIAL_BYTES = 2 };
    const struct code_range *own = code_at((uintptr_t)reaches_us);
    if (own && code_at((uintptr_t)first) == own)
        return true;
    heap_countdown.left_bytes = SIZE_MAX;
    void *volatile block = first(TRIAL_BYTES);
    bool was_counted = heap_countdown.left_bytes != SIZE_MAX;
    heap_countdown.left_bytes = 0;
    free(block);
    return was_counted;
}

/* 0 if there is none. */
static enum heap_gap find_obstacle(void)
{
    if (asan_init || hwasan_init || lsan_init || msan_init || tsan_init)
        return HEAP_GAP_SANITIZER;
    if (!agent.active)
        return HEAP_GAP_STOOD_DOWN;
    code_find();
    void *first = dlsym(RTLD_DEFAULT, "malloc");
    if (is_defined_by_program(first))
        return HEAP_GAP_OWN_ALLOCATOR;
    return reaches_us(first) ? 0 : HEAP_GAP_EARLIER_ALLOCATOR;
}

extern void *operator_new(size_t) __asm__("_Znwm") __attribute__((weak, visibility("default")));

/* The parent goes on at once, and what it then frees is still the child's. So the child's hello
 * takes its place in the order of records from before the fork. */
static void before_fork(void)
{
    this_thread.fork_place = send_keep_place();
    if (this_thread.fork_place)
        agent.ring->fork_place = this_thread.fork_place;
}

void heap_start(void)
{
    allocator_find();
    bool is_wanted = agent.ring && agent.ring->follows_heap;
    enum heap_gap obstacle = is_wanted ? find_obstacle() : 0;
    if (obstacle)
        heap_report_gap(obstacle);
    heap_state = is_wanted && !obstacle ? HEAP_ON : HEAP_OFF;
    if (heap_state == HEAP_OFF)
        return;
    pthread_atfork(before_fork, NULL, NULL);
    if (code_is_allocator((uintptr_t)operator_new))
        heap_report_gap(HEAP_GAP_OWN_NEW);
}

void heap_stand_down(void)
{
    if (heap_state != HEAP_OFF && agent.ring->follows_heap)
        heap_report_gap(HEAP_GAP_STOOD_DOWN);
    heap_state = HEAP_OFF;
}
