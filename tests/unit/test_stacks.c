#include "unit.h"

#include "formats/symbols.h"
#include "model/alloc.h"
#include "trace/stack_tasks.h"

#include <string.h>

static const char *leaf_of_last(const struct stack_store *store, size_t back)
{
    return store_frame_name(store, store_stack(store, store->samples[store->sample_count - 1 - back].stack).frames[0]);
}

TEST(a_long_run_is_thinned_without_favouring_a_thread_or_a_time)
{
    enum { SAMPLES = 400000 };
    struct stack_store store = { .most_samples = 8000 };
    const struct frame frame = { NO_FILE, store_text(&store, "work") };
    double seconds[2][2] = { 0 };

    for (int i = 0; i < SAMPLES; i++)
        store_add(&store, (struct kept_sample){ .time = i, .tid = i % 2, .seconds = 1 }, STACK_RUNS, 0, &frame, 1);
    assert_in_range(store.sample_count, 3000, 8000);
    for (const struct kept_sample *kept = store.samples; kept < store.samples + store.sample_count; kept++)
        seconds[kept->tid][kept->time >= SAMPLES / 2] += kept->seconds;
    for (int i = 0; i < 4; i++)
        assert_near(seconds[i / 2][i % 2], SAMPLES / 4.0, SAMPLES / 40.0);
    assert_near(store.totals[0], SAMPLES, 0);
    store_free(&store);
}

TEST(stacks_that_never_repeat_take_bounded_memory_and_lose_no_time)
{
    enum { SAMPLES = 400000, DEPTH = 8 };
    struct stack_store store = { .most_samples = 1000 };
    const uint32_t file = store_file(&store, "[made up]", 0, false);
    struct frame frames[DEPTH];
    double total = 0;

    for (uint64_t i = 0; i < SAMPLES; i++) {
        for (uint64_t depth = 0; depth < DEPTH; depth++)
            frames[depth] = (struct frame){ file, i * DEPTH + depth };
        store_add(&store, (struct kept_sample){ .seconds = 1 }, STACK_RUNS, 0, frames, DEPTH);
    }
    assert_in_range(store.frames.count, 1, 260000);
    assert_in_range(store.stacks.count, 1, 260000);
    for (size_t i = 0; i < store.stacks.count; i++)
        total += store.totals[i];
    assert_near(total, SAMPLES, 0);
    store_free(&store);
}

TEST(an_address_is_looked_up_in_what_its_process_had_mapped_then)
{
    static const uint64_t address = 0x1800;
    const struct os_profile_event events[] = {
        { .kind = PROFILE_MAPPING, .pid = 1, .tid = 1, .start = 0x1000, .length = 0x1000, .name = "/gone/first" },
        { .kind = PROFILE_FORK, .pid = 2, .tid = 2, .parent_pid = 1, .parent_tid = 1 },
        { .kind = PROFILE_FORK, .pid = 1, .tid = 3, .parent_pid = 1, .parent_tid = 1 },
        { .kind = PROFILE_MAPPING, .pid = 1, .tid = 1, .start = 0x1400, .length = 0x800, .name = "/gone/second" },
        { .kind = PROFILE_EXIT, .pid = 1, .tid = 1 },
        { .kind = PROFILE_SAMPLE, .pid = 1, .tid = 3, .addresses = &address, .count = 1 },
        { .kind = PROFILE_SAMPLE, .pid = 2, .tid = 2, .addresses = &address, .count = 1 },
        { .kind = PROFILE_NAME, .pid = 2, .tid = 2, .name = "other", .by_exec = true },
        { .kind = PROFILE_SAMPLE, .pid = 2, .tid = 2, .addresses = &address, .count = 1 },
    };
    struct stack_store store = { .most_samples = 100 };
    struct task_table table = { .store = &store, .period = 0.01 };

    for (size_t i = 0; i < COUNT_OF(events); i++)
        tasks_take_event(&table, &events[i]);
    store_name_frames(&store);
    assert_string_equal(leaf_of_last(&store, 2), "[second]");
    assert_string_equal(leaf_of_last(&store, 1), "[first]");
    assert_string_equal(leaf_of_last(&store, 0), "[unknown]");
    tasks_free(&table);
    store_free(&store);
}

static size_t read_text(void *self, void *out, size_t size, uint64_t offset)
{
    const size_t length = strnlen((const char *)self + offset, size);

    memcpy(out, (const char *)self + offset, length);
    return length;
}

static void keep_name(void *context, size_t position, const char *name)
{
    TEXT_COPY(((struct words *)context)[position].text, name);
}

TEST(generated_code_is_named_from_its_compilers_list)
{
    static const uint64_t places[] = { 0x10, 0x2f, 0x30, 0x7f0000000100 };
    char list[] = "10 20 py::step:train.py\nnonsense\n0x7f0000000100 8 a name with spaces\n30 1 cut sho";
    struct words names[COUNT_OF(places)] = { 0 };

    symbols_of_map((struct symbol_file){ read_text, list }, places, COUNT_OF(places), keep_name, names);
    assert_string_equal(names[0].text, "py::step:train.py");
    assert_string_equal(names[1].text, "py::step:train.py");
    assert_string_equal(names[2].text, "");
    assert_string_equal(names[3].text, "a name with spaces");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_run_is_thinned_without_favouring_a_thread_or_a_time),
        cmocka_unit_test(stacks_that_never_repeat_take_bounded_memory_and_lose_no_time),
        cmocka_unit_test(an_address_is_looked_up_in_what_its_process_had_mapped_then),
        cmocka_unit_test(generated_code_is_named_from_its_compilers_list),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
