#include "os/alarm.h"

#include "os/clock.h"

#include <math.h>
#include <stdlib.h>

struct os_alarm {
    const struct os_bell *bell;
    struct os_mutex *mutex;
    struct os_condition *changed;
    double time;
    bool stopping, stopped;
};

static void run(void *argument)
{
    struct os_alarm *alarm = argument;

    os_lock(alarm->mutex);
    while (!alarm->stopping) {
        if (os_monotonic() >= alarm->time) {
            alarm->time = INFINITY;
            os_bell_ring(alarm->bell);
        }
        os_condition_wait(alarm->changed, alarm->mutex, alarm->time);
    }
    alarm->stopped = true;
    os_condition_broadcast(alarm->changed);
    os_unlock(alarm->mutex);
}

struct os_alarm *os_alarm_new(const struct os_bell *bell)
{
    struct os_alarm *alarm = malloc(sizeof *alarm);

    if (!alarm)
        return NULL;
    *alarm =
        (struct os_alarm){ .bell = bell, .mutex = os_mutex_new(), .changed = os_condition_new(), .time = INFINITY };
    if (os_thread_start(run, alarm))
        return alarm;
    alarm->stopped = true;
    os_alarm_free(alarm);
    return NULL;
}

void os_alarm_free(struct os_alarm *alarm)
{
    os_lock(alarm->mutex);
    alarm->stopping = true;
    os_condition_broadcast(alarm->changed);
    while (!alarm->stopped)
        os_condition_wait(alarm->changed, alarm->mutex, INFINITY);
    os_unlock(alarm->mutex);
    os_condition_free(alarm->changed);
    os_mutex_free(alarm->mutex);
    free(alarm);
}

void os_alarm_set(struct os_alarm *alarm, double time)
{
    os_lock(alarm->mutex);
    alarm->time = time;
    os_condition_broadcast(alarm->changed);
    os_unlock(alarm->mutex);
}
