/* Time, in seconds. */
#pragma once

/* Since 1970. It can jump. */
double os_wall_time(void);
/* Never jumps, and stands still while the machine is suspended. */
double os_monotonic(void);
/* Since boot, time suspended included. */
double os_uptime(void);
void os_sleep(double seconds);
