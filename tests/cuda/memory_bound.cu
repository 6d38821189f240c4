// Kernels that only move memory, far more than any cache holds.
#include "loop.cuh"

__global__ void stream_kernel(const float4 *from, float4 *to)
{
    const size_t i = static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;

    to[i] = from[i];
}

int main()
{
    const size_t count = 32 << 20;
    float4 *both = nullptr;

    check(cudaMalloc(&both, 2 * count * sizeof *both));
    check(cudaMemset(both, 1, 2 * count * sizeof *both));
    return repeat_for(15, [&] { stream_kernel<<<count / THREADS, THREADS>>>(both, both + count); });
}
