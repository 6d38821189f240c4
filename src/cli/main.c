#include <stdio.h>

int main(void)
{
    puts("gpuwhy " GPUWHY_VERSION);
    return 0;
}
