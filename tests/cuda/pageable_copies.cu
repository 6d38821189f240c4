// Each step copies a large batch from memory that is not pinned.
#include "loop.cuh"

#include <vector>

int main()
{
    const std::vector<char> batch(128 << 20, 1);
    void *on_gpu = nullptr;

    check(cudaMalloc(&on_gpu, batch.size()));
    return repeat_for(5, [&] {
        check(cudaMemcpy(on_gpu, batch.data(), batch.size(), cudaMemcpyHostToDevice));
        compute(1e-3);
    });
}
