/* limits huge|heap MIB PROCESSES SECONDS: holds memory that all of the processes share, in reserved
 * huge pages or in a heap that they inherit. They keep running, so that each sample reads them. */
#include <stdbool.h>

#include "workload.h"

int main(int argc, char **argv)
{
    CHECK(argc == 5);
    bool is_huge = strcmp(argv[1], "huge") == 0;
    double mib = strtod(argv[2], NULL);
    char *memory = mmap(NULL, bytes(mib), PROT_READ | PROT_WRITE,
                        MAP_ANONYMOUS | (is_huge ? MAP_SHARED | MAP_HUGETLB : MAP_PRIVATE), -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, bytes(mib), MADV_NOHUGEPAGE);
    dirty(memory, mib);
    for (long others = strtol(argv[3], NULL, 10) - 1; others > 0 && !in_child(); others--) {
    }
    if (is_huge)
        dirty(memory, mib);
    for (long naps = (long)(strtod(argv[4], NULL) / 0.05); naps > 0; naps--)
        usleep(50000);
    reap_all();
    return 0;
}
