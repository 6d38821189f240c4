#include "os/local_time.h"

#include <time.h>

bool os_local_time(char *out, size_t size, const char *format, double wall_time)
{
    static const double year_10000 = 253402300800;
    struct tm parts;

    if (!(wall_time >= 0 && wall_time < year_10000))
        return false;

    const time_t seconds = (time_t)wall_time;

    return localtime_r(&seconds, &parts) && strftime(out, size, format, &parts) > 0;
}
