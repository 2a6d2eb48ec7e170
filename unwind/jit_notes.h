/* What --jit's two halves agree on. The sampler puts options in front of the user's own. The agent
 * in each Java, Node or Julia takes them out again where they would do harm, and otherwise leaves a
 * note in the run's folder, so that the files that they cause can be removed. */
#pragma once

#define JIT_FOLDER_VARIABLE "RUNPROF_JIT"

/* Only the launcher of Java 9 and later reads it, and those know how to ignore the newer options.
 */
#define JAVA_VARIABLE "JDK_JAVA_OPTIONS"
#define JAVA_MAP_OPTION "DumpPerfMapAtExit"
/* The map shows only the last code at each address, so no address may be used twice. */
#define JAVA_OPTIONS                                                                        \
    "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+" JAVA_MAP_OPTION \
    " -XX:+PreserveFramePointer -XX:-MethodFlushing"

#define NODE_VARIABLE "NODE_OPTIONS"
#define NODE_OPTIONS "--perf-basic-prof --interpreted-frames-native-stack"

#define JULIA_VARIABLE "ENABLE_JITPROFILING"
#define JULIA_FOLDER_VARIABLE "JITDUMPDIR"

/* A note is a file with this prefix, which is locked for as long as its program runs. It holds
 * texts that each end in a NUL: "java", "node" or "julia"; the pid that the program knows; its
 * directory; the user's own options, from the environment; and its arguments. */
#define JIT_NOTE_PREFIX "note-"
