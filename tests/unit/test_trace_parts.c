#include "unit.h"

#include "model/alloc.h"
#include "trace/json_scan.h"
#include "trace/trace.h"

static void records_come_in_order_from_any_number_of_runs(void **state)
{
    static const size_t counts[] = { 0, 1, 1499, 1500, 1501, 3000, 20000 };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        struct sorter *sorter = sorter_new(1500);

        /* 7919 is prime, so each start comes once. */
        for (size_t n = 0; n < counts[i]; n++)
            assert_true(sorter_add(sorter, &(struct record){ .start = (int64_t)(n * 7919 % counts[i]) }));
        for (int walk = 0; walk < 2; walk++) {
            int64_t expected = 0;

            sorter_rewind(sorter);
            for (const struct record *record = NULL; (record = sorter_next(sorter));)
                assert_int_equal(record->start, expected++);
            assert_int_equal(expected, counts[i]);
        }
        sorter_free(sorter);
    }
}

static int64_t nanoseconds_of(const char *micros)
{
    int64_t value = 0;

    return token_scaled((struct token){ micros, strlen(micros) }, 3, &value) ? value : -1;
}

static void times_are_read_to_the_nanosecond(void **state)
{
    (void)state;
    assert_int_equal(nanoseconds_of("1735632360123456.789"), 1735632360123456789);
    assert_int_equal(nanoseconds_of("1.7356323601234567e+15"), 1735632360123456700);
    assert_int_equal(nanoseconds_of("2.9999999999999999999999"), 3000);
    assert_int_equal(nanoseconds_of("25E-3"), 25);
    assert_int_equal(nanoseconds_of("-1.5"), -1500);
    assert_int_equal(nanoseconds_of("1e17"), -1);
    assert_int_equal(nanoseconds_of("1,5"), -1);
    assert_int_equal(nanoseconds_of("null"), -1);
}

static void endless_numbered_names_take_bounded_room(void **state)
{
    struct trace *trace = trace_new();
    const struct record *last = NULL;
    char name[32];

    (void)state;
    for (int i = 0; i < 300000; i++) {
        TEXT_FORMAT(name, "step %d", i);
        trace_add(trace, &(struct trace_event){ .kind = TRACE_RANGE, .name = name, .start = i, .end = i + 1 });
    }
    sorter_rewind(trace->records);
    for (int i = 0; i < 300000; i++)
        last = sorter_next(trace->records);
    assert_true(trace->name_count <= 100000);
    assert_string_equal(trace_name(trace, last->name), "step N");
    trace_free(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_in_order_from_any_number_of_runs),
        cmocka_unit_test(times_are_read_to_the_nanosecond),
        cmocka_unit_test(endless_numbered_names_take_bounded_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
