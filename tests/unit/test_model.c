#include "unit.h"

#include "model/text.h"
#include "model/timeline.h"

TEST(controls_and_invalid_bytes_do_not_survive_cleaning)
{
    char out[64];

    TEXT_COPY(out, "a\033[2J\xff\xc2\x9b\xe2\x80\xae\nb \xe6\x97\xa5");
    assert_string_equal(out, "a\uFFFD[2J\uFFFD\uFFFD\uFFFD b \u65E5");
}

TEST(text_is_cut_at_a_whole_character)
{
    char out[6];

    TEXT_FORMAT(out, "%s", "\u65E5\u672C");
    assert_string_equal(out, "\u65E5");
    assert_int_equal(text_width(out, 3), 2);
}

TEST(pci_addresses_are_spelled_as_sysfs_does)
{
    char out[PCI_SIZE];

    assert_true(pci_normalize(out, "0000000F:1A:00.1"));
    assert_string_equal(out, "000f:1a:00.1");
    assert_true(pci_normalize(out, "0000:9b:00): 119"));
    assert_string_equal(out, "0000:9b:00.0");
    assert_true(pci_normalize(out, "03:00.0"));
    assert_string_equal(out, "0000:03:00.0");
    assert_false(pci_normalize(out, "N/A"));
    assert_false(pci_normalize(out, "0000:100:00.0"));
}

TEST(gpu_sets_print_as_ranges)
{
    struct gpu_set set = { 0 };
    char out[32];

    for (int i = 0; i < 4; i++)
        gpu_set_add(&set, i);
    gpu_set_add(&set, 63);
    gpu_set_add(&set, 64);
    gpu_set_add(&set, 1023);
    gpu_set_format(&set, out, sizeof out);
    assert_string_equal(out, "0-3,63,64,1023");
}

TEST(a_flood_of_markers_does_not_hide_a_rare_one)
{
    struct marker_list list = { 0 };
    unsigned total = 0;

    marker_list_add(&list, &(struct marker){ .code = 48 });
    for (int i = 0; i < 1000; i++)
        marker_list_add(&list, &(struct marker){ .code = 13 });
    for (size_t i = 0; i < list.count; i++)
        total += list.items[i].count;
    assert_int_equal(list.count, MAX_MARKERS);
    assert_int_equal(list.items[0].code, 48);
    assert_int_equal(total, 1001);
    marker_list_free(&list);
}

TEST(a_timeline_keeps_an_hour_and_marks_absence_as_unknown)
{
    struct timeline *timeline = timeline_new();
    struct gpu card;

    gpu_init(&card);
    for (int second = 0; second < 5000; second++) {
        struct snapshot *snapshot = snapshot_new();

        snapshot->clock = second;
        if (second != 4998) {
            struct gpu *gpu = snapshot_add_gpu(snapshot);

            gpu->value[GPU_UTIL] = second % 10;
            gpu->value[GPU_THROTTLE] = second % 10 == 3 ? THROTTLE_SW_THERMAL : THROTTLE_POWER_CAP;
        }
        timeline_add(timeline, snapshot);
        snapshot_release(snapshot);
    }

    const struct track *track = timeline_gpu(timeline, &card);

    assert_near(track_value(track, TIER_FINE, GPU_UTIL, 0), 9, 0);
    assert_unknown(track_value(track, TIER_FINE, GPU_UTIL, 1));
    assert_unknown(track_value(track, TIER_FINE, GPU_TEMP, 0));
    assert_near(track_value(track, TIER_COARSE, GPU_UTIL, COARSE_FRAMES - 1), 4.5, 0);
    assert_near(track_value(track, TIER_COARSE, GPU_THROTTLE, 5), THROTTLE_SW_THERMAL | THROTTLE_POWER_CAP, 0);
    assert_near(timeline_time(timeline, TIER_COARSE, COARSE_FRAMES - 1).clock, 1409, 0);
    timeline_free(timeline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_and_invalid_bytes_do_not_survive_cleaning),
        cmocka_unit_test(text_is_cut_at_a_whole_character),
        cmocka_unit_test(pci_addresses_are_spelled_as_sysfs_does),
        cmocka_unit_test(gpu_sets_print_as_ranges),
        cmocka_unit_test(a_flood_of_markers_does_not_hide_a_rare_one),
        cmocka_unit_test(a_timeline_keeps_an_hour_and_marks_absence_as_unknown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
