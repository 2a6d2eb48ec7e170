// Containers of known sizes, for --heap. It holds them until standard input is closed.
#include <array>
#include <cstdio>
#include <list>
#include <vector>

constexpr std::size_t MIB = 1 << 20;

namespace model
{
std::array<double, 2 * MIB> grid;

__attribute__((noinline)) std::vector<double> *field_48()
{
    return new std::vector<double>(6 * MIB, 1.5);
}

// With its links and malloc's header, a node takes 1 KiB.
__attribute__((noinline)) void *nodes_96()
{
    return new std::list<std::array<char, 1000>>(96 * 1024);
}
} // namespace model

void *volatile sink;

int main()
{
    model::grid.fill(1);
    sink = model::field_48();
    sink = model::nodes_96();
    std::puts("holding");
    std::fflush(stdout);
    std::getchar();
}
