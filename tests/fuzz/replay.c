/* replay FILE...: runs a fuzz target on each file, with any compiler. */
#include "tests/fuzz/targets.h"

#include "proc/base/file.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        AUTO_BUFFER struct buffer input = {0};
        AUTO_ERROR struct error *error = file_read(argv[i], 1 << 20, &input);
        if (error)
            return 2;
        LLVMFuzzerTestOneInput((const uint8_t *)buffer_text(&input), input.length);
    }
    printf("%d\n", argc - 1);
    return 0;
}
