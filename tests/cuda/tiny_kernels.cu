// Each kernel is over before the next is launched, with a framework's dispatch between them.
#include "loop.cuh"

int main()
{
    return repeat_for(2, [] {
        work_on_host(8e-6);
        compute(0);
    });
}
