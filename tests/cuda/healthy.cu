// Long kernels, queued ahead.
#include "loop.cuh"

int main()
{
    return repeat_for(10, [] { compute(2e-3); });
}
