/* The modules that a recording gives to the generated code of Java, Node and Julia. A Java frame's
 * `path` is its class, as in org/lab/Reads. */
#pragma once

#define JAVA_MODULE "[java]"
#define NODE_MODULE "[node]"
#define JULIA_MODULE "[julia]"
