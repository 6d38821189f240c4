#include "burn.h"

void burn_in_library(double seconds)
{
    burn(seconds);
}
