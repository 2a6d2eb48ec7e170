/* The half of an interpreter's interface that only the unwinder needs: recognising it among a
 * process's modules, and making frames of what its reader (runtime.h) has read. */
#pragma once

#include "proc/activity.h"
#include "unwind/native/address_space.h"
#include "unwind/runtime.h"

struct unwinder;

struct interpreter {
    union runtime runtime;
    const struct module *module; /* NULL if the process has none of this kind */
    uint64_t evaluator_start, evaluator_end;
    bool is_whole_module; /* rather than linked into a program with code of its own */
    char *problem;        /* why its stacks cannot be read, or NULL */
};

struct interpreters {
    struct interpreter of[RUNTIME_COUNT];
};

struct anchored_frame {
    const struct frame *frame;
    /* On the outermost of the frames that one native frame runs: an address in that frame's part
     * of the C stack. Otherwise 0. */
    uint64_t anchor;
};

struct interpreted_stack {
    ARRAY(struct anchored_frame) frames; /* innermost first */
    size_t usable; /* how many of the walk's frames can be put in order with these; all at first */
    bool collecting; /* the interpreter was collecting garbage, on any of its threads */
    bool is_asleep;  /* it waits only for time to pass, whatever its system call also watches */
    size_t placed;   /* for weave.c */
};

struct interpreter_type {
    const char *unsupported_code; /* of the warning that gives `problem` */
    const char *unread_remark;
    /* Opening every library would cost too much, so only these and the program are examined. */
    bool (*may_be_in)(const char *file_name);
    /* Fills a zeroed `found`, with the file's own addresses, if the module holds the interpreter.
     */
    void (*examine)(const struct module *module, struct interpreter *found);
    void (*relocate)(struct address_space *space, const struct mapping *mapping,
                     union runtime *runtime);
    /* Adds to an empty `out`, for the stack in `unwinder->walk`. False if the bytes make no sense.
     */
    bool (*parse)(struct unwinder *unwinder, const struct interpreter *interpreter,
                  struct runtime_stack stack, struct interpreted_stack *out);
    /* Whether interpreted code must have been running in a native frame. */
    bool (*is_evaluator)(struct unwinder *unwinder, const struct interpreter *interpreter,
                         const struct native_frame *native);
};

extern const struct interpreter_type *const interpreter_types[RUNTIME_COUNT];

/* The space's interpreters, looked for again whenever its mappings have changed. */
const struct interpreters *interpreters_of(struct address_space *space);
/* Frees those of a module, if it has any. */
void interpreters_destroy(struct interpreters *interpreters);
struct runtimes interpreters_runtimes(const struct interpreters *interpreters);
/* Where an object that a library exports lies in the process. The loader moves it into the program
 * if the program's own code refers to it. */
uint64_t interpreter_object_address(struct address_space *space, const struct mapping *mapping,
                                    const char *name, uint64_t address_in_file);
