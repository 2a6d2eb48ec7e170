#include "analyze/findings/rules.h"

// clang-format off
const struct rule *const rule_table[] = {
    /* computing */
    &rule_imports,
    &rule_garbage_collection,
    &rule_exceptions,
    &rule_page_faults,
    &rule_short_processes,
    &rule_busy_waiting,
    &rule_idle_polling,

    /* cores */
    &rule_gil,
    &rule_lock,
    &rule_serial_section,
    &rule_imbalance,
    &rule_contended,
    &rule_throttled,
    &rule_unused_cores,
    &rule_idle_gpu,

    /* files */
    &rule_repeated_reads,
    &rule_small_io,
    &rule_file_metadata,
    &rule_file_sync,
    &rule_file_wait,

    /* waiting */
    &rule_sleeping,
    &rule_network_wait,

    /* memory */
    &rule_growing_memory,
    &rule_swapping,
    &rule_near_memory_limit,

    /* the plain case */
    &rule_hot_spot,

    NULL,
};
// clang-format on
