// The host waits for each kernel before it prepares the next.
#include "loop.cuh"

int main()
{
    return repeat_for(3, [] {
        work_on_host(30e-6);
        compute(80e-6);
        check(cudaDeviceSynchronize());
    });
}
