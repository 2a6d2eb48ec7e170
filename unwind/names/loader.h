/* Loads modules' symbols and debug information on another thread. That takes a tenth of a second
 * for libc, and far longer from a slow disk or a server, and sampling must go on meanwhile. */
#pragma once

#include <stdatomic.h>

#include "proc/base/side_thread.h"
#include "proc/base/wakeup.h"
#include "unwind/names/scopes.h"
#include "unwind/names/symbols.h"

enum { LONGEST_LOAD_S = 20 };

/* One module's tables. Each may be read once its flag is set; until both are, `source` may be in
 * use on another thread. Only `source` must be set at first. */
struct debug_tables {
    Dwfl_Module *source;
    symbol_table symbols;
    struct scopes scopes;
    atomic_bool has_symbols, has_scopes;
    atomic_bool is_over; /* the load has ended, well or not, and its thread has let go */
    struct side_thread thread;
    struct wakeup loaded;
    double wanted_s, started_s; /* on clock_now, or 0 */
};

/* Zeroed, it is ready for use. */
struct loader {
    ARRAY(struct debug_tables *) waiting;
    struct debug_tables *current; /* the last to have started, or NULL */
};

enum load_state {
    LOAD_DONE,
    LOAD_PENDING,
    LOAD_OVERDUE, /* it was first asked for over LONGEST_LOAD_S ago, and goes on */
    LOAD_FAILED,  /* it met a fault; the symbols may have come before that */
};

/* Asks for the tables, and starts whatever load has its turn. It waits a few milliseconds at most.
 */
enum load_state loader_poll(struct loader *loader, struct debug_tables *tables);
/* Starts whatever load has its turn. */
void loader_advance(struct loader *loader);
/* Frees the tables, and takes them out of the queue. A load that has started must be over. */
void loader_discard(struct loader *loader, struct debug_tables *tables);
/* Loads the symbols on this thread, unless another has begun to. Returns whether they are there. */
bool loader_symbols_now(struct debug_tables *tables);
