/* Orders of records that CUPTI may give, and the scripted one does not. */
#include "trace/spool.h"
#include "trace/spool_reader.h"

#include "model/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { TOLD_SIZE = 200 };

/* A start is given as its distance from the one before. */
#define LATER(ns) (2 * (ns))
#define EARLIER(ns) (2 * (ns)-1)
#define NAME_A SPOOL_NAME, 1, 1, 'a'
#define READS_AS(expected, ...) check((expected), (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static void tell(void *told, const struct trace_event *e)
{
    text_append(told, TOLD_SIZE, "%s %d-%d on %d;", e->name, (int)e->start, (int)e->end, e->tid);
}

static void check(const char *expected, const uint8_t *bytes, size_t length)
{
    char told[TOLD_SIZE] = "";
    struct spool_reader *reader = spool_reader_new(1, tell, told);

    spool_reader_take(reader, bytes, length);
    spool_reader_finish(reader);
    assert_string_equal(told, expected);
}

static void a_wait_takes_its_thread_from_its_call_in_either_order(void **state)
{
    (void)state;
    READS_AS("a 10-15 on 77;Synchronize 11-14 on 77;", NAME_A, SPOOL_CALL, LATER(10), 5, 9, 77, 1, SPOOL_SYNC, LATER(1),
             3, 9);
    READS_AS("a 10-15 on 77;Synchronize 11-14 on 77;", NAME_A, SPOOL_SYNC, LATER(11), 3, 9, SPOOL_CALL, EARLIER(1), 5,
             9, 77, 1);
    READS_AS("Synchronize 11-14 on 0;", SPOOL_SYNC, LATER(11), 3, 9);
}

static void a_range_needs_both_ends_in_either_order(void **state)
{
    (void)state;
    READS_AS("a 20-30 on 77;", NAME_A, SPOOL_RANGE_END, LATER(30), 4, SPOOL_RANGE_START, EARLIER(10), 4, 77, 1);
    READS_AS("", NAME_A, SPOOL_RANGE_START, LATER(20), 4, 77, 1, SPOOL_RANGE_END, LATER(10), 5);
}

static void reading_stops_at_the_zeros_that_a_crashed_file_system_leaves(void **state)
{
    (void)state;
    READS_AS("a 10-15 on 77;", NAME_A, SPOOL_CALL, LATER(10), 5, 9, 77, 1, 0, 0, SPOOL_CALL, LATER(10), 5, 9, 77, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_takes_its_thread_from_its_call_in_either_order),
        cmocka_unit_test(a_range_needs_both_ends_in_either_order),
        cmocka_unit_test(reading_stops_at_the_zeros_that_a_crashed_file_system_leaves),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
