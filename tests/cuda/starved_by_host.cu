// The host takes four times as long to prepare a step as the GPU does to compute it.
#include "loop.cuh"

int main()
{
    return repeat_for(5, [] {
        work_on_host(20e-3);
        compute(5e-3);
    });
}
