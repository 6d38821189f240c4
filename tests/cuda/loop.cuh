// What the programs of `make hardware-check` share. Each has one bottleneck, which gpuwhy must name.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>

enum { THREADS = 256, BLOCKS_AN_SM = 4 };

inline void check(cudaError_t result)
{
    if (result == cudaSuccess)
        return;
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
    exit(1);
}

inline double now()
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void work_on_host(double seconds)
{
    for (const double end = now() + seconds; now() < end;)
        continue;
}

__device__ float sink;

// Arithmetic for so many cycles, so that it takes about as long on any GPU.
__global__ void compute_kernel(long long cycles)
{
    float a = threadIdx.x, b = blockIdx.x;

    for (const long long end = clock64() + cycles; clock64() < end;)
        for (int i = 0; i < 32; i++) {
            a = a * 0.999f + b;
            b = b * 0.999f - a;
        }
    if (a == 1e30f)
        sink = b;
}

inline int blocks_that_fill_the_gpu()
{
    int sms = 0;

    check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    return sms * BLOCKS_AN_SM;
}

inline void compute(double seconds)
{
    static const int blocks = blocks_that_fill_the_gpu();
    const double usual_hertz = 1.7e9;

    compute_kernel<<<blocks, THREADS>>>(static_cast<long long>(seconds * usual_hertz));
}

template <typename Step> int repeat_for(double seconds, Step step)
{
    check(cudaFree(nullptr)); // starts CUDA
    for (const double end = now() + seconds; now() < end; check(cudaGetLastError()))
        step();
    check(cudaDeviceSynchronize());
    return 0;
}
