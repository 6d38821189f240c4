#include "play.h"
#include "unit.h"

#include "formats/exposition.h"
#include "model/alloc.h"
#include "serve/address.h"
#include "serve/content.h"
#include "serve/guard.h"

#include <string.h>

static void check_address(const char *text, const char *host, int port)
{
    struct address address;

    assert_true(address_parse(&address, text));
    assert_string_equal(address.host, host);
    assert_int_equal(address.port, port);
}

TEST(either_part_of_an_address_may_be_left_out)
{
    static const char *const wrong[] = {
        ":", "a:", "a:-1", "a:65536", "a:99999999999999999999", "[]:1", "[::1]x", "["
    };
    struct address address;

    check_address("0.0.0.0:9400", "0.0.0.0", 9400);
    check_address("node-17", "node-17", 9477);
    check_address(":80", "127.0.0.1", 80);
    check_address("80", "127.0.0.1", 80);
    check_address("[::1]:0", "::1", 0);
    check_address("[::]", "::", 9477);
    check_address("::1", "::1", 9477);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(address_parse(&address, wrong[i]));
}

TEST(the_name_that_it_listens_on_is_not_foreign)
{
    const struct guard guard = { .checks_host = true, .own_name = "node-17" };

    assert_true(guard_accepts_host(&guard, "Node-17:9477"));
    assert_true(guard_accepts_host(&guard, "127.0.1.1"));
    assert_true(guard_accepts_host(&guard, NULL));
    assert_false(guard_accepts_host(&guard, "node-17.example"));
    assert_false(guard_accepts_host(&guard, "192.0.2.1"));
    assert_false(guard_accepts_host(&guard, "[::2]"));
    assert_true(guard_accepts_host(&(struct guard){ 0 }, "node-18"));
}

TEST(only_the_whole_token_passes)
{
    const struct guard guard = { .token = "abc" };

    assert_true(guard_accepts_authorization(&guard, "Bearer abc"));
    assert_false(guard_accepts_authorization(&guard, "Bearer ab"));
    assert_false(guard_accepts_authorization(&guard, "Bearer abcabc"));
    assert_false(guard_accepts_authorization(&guard, "Bearer ABC"));
    assert_false(guard_accepts_authorization(&guard, NULL));
}

TEST(a_family_has_no_unknown_and_no_repeat)
{
    struct buffer out = { 0 }, labels = { 0 };
    struct exposition to = { .out = &out };

    label_add(&labels, "empty", "");
    label_add(&labels, "name", "a\"b\\");
    expose_gauge(&to, "nothing", "Help");
    expose_sample(&to, &labels, NAN);
    expose_counter(&to, "n_total", "Help");
    expose_sample(&to, &labels, 1.5);
    expose_sample(&to, &labels, 2);
    expose_sample(&to, NULL, 3);
    assert_string_equal(out.bytes,
                        "# HELP n_total Help\n# TYPE n_total counter\nn_total{name=\"a\\\"b\\\\\"} 1.5\nn_total 3\n");
    exposition_free(&to);
    buffer_free(&labels);
    buffer_free(&out);
}

TEST(every_row_has_a_series_of_its_own)
{
    const struct metric_table *const tables[] = { &gpu_metrics, &job_metrics, &node_metrics, &port_metrics };

    for (size_t t = 0; t < COUNT_OF(tables); t++) {
        for (size_t id = 0; id < tables[t]->count; id++) {
            const struct metric_series series = metric_series(tables[t], id);

            assert_int_equal(strspn(series.name, "abcdefghijklmnopqrstuvwxyz0123456789_"), strlen(series.name));
            for (size_t other = 0; other < id; other++)
                assert_string_not_equal(series.name, metric_series(tables[t], other).name);
        }
    }
}

TEST(a_body_is_made_once_a_report_and_outlasts_it)
{
    struct content *content = content_new((struct content_config){ .interval = 1 });
    struct play play;

    play_begin(&play);
    play_for(&play, "cpu-quota-throttled", 1, NULL);
    assert_false(content_is_ready(content));
    content_publish(content, play.report, diagnoser_timeline(play.diagnoser), 100);

    struct body *first = body_retain(content_metrics(content, 100));

    assert_ptr_equal(content_metrics(content, 101), first);
    play_for(&play, "cpu-quota-throttled", 1, NULL);
    content_publish(content, play.report, diagnoser_timeline(play.diagnoser), 101);
    assert_ptr_not_equal(content_metrics(content, 101), first);
    content_free(content);
    assert_contains(first->text.bytes, "gpuwhy_info");
    body_release(first);
    play_end(&play);
}

TEST(an_old_report_is_not_served_as_fresh)
{
    struct content *content = content_new((struct content_config){ .interval = 10, .dcgm_names = true });
    struct play play;

    play_begin(&play);
    play_for(&play, "cpu-quota-throttled", 30, NULL);
    content_publish(content, play.report, diagnoser_timeline(play.diagnoser), 100);
    assert_false(content_is_stalled(content, 129));
    assert_contains(content_metrics(content, 129)->text.bytes, "gpuwhy_hint{");
    assert_contains(content_snapshot(content, 129)->text.bytes, "\"status\":\"warning\"");

    const char *stale = content_metrics(content, 131)->text.bytes;

    assert_true(content_is_stalled(content, 131));
    assert_contains(stale, "gpuwhy_verdict{status=\"unknown\"} 1");
    assert_contains(stale, "state=\"stale\"} 1");
    assert_true(!strstr(stale, "_ratio") && !strstr(stale, "gpuwhy_hint") && !strstr(stale, "DCGM_FI_DEV"));
    assert_contains(content_snapshot(content, 131)->text.bytes, "\"verdict\":{\"status\":\"unknown\"");

    content_publish(content, play.report, diagnoser_timeline(play.diagnoser), 132);
    assert_false(content_is_stalled(content, 132));
    assert_contains(content_metrics(content, 132)->text.bytes, "DCGM_FI_DEV_GPU_UTIL");
    content_free(content);
    play_end(&play);
}

TEST(histories_get_only_a_share_of_the_time)
{
    struct content *content = content_new((struct content_config){ .interval = 1 });
    struct history_query query = { .since = 0 };
    struct play play;

    play_begin(&play);
    play_for(&play, "cpu-quota-throttled", 30, NULL);
    content_publish(content, play.report, diagnoser_timeline(play.diagnoser), 100);
    while (query.since > -1e6 && content_history(content, query, 100))
        query.since--;
    assert_null(content_history(content, query, 100));
    assert_non_null(content_history(content, query, 200));
    content_free(content);
    play_end(&play);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_part_of_an_address_may_be_left_out),
        cmocka_unit_test(the_name_that_it_listens_on_is_not_foreign),
        cmocka_unit_test(only_the_whole_token_passes),
        cmocka_unit_test(a_family_has_no_unknown_and_no_repeat),
        cmocka_unit_test(every_row_has_a_series_of_its_own),
        cmocka_unit_test(a_body_is_made_once_a_report_and_outlasts_it),
        cmocka_unit_test(an_old_report_is_not_served_as_fresh),
        cmocka_unit_test(histories_get_only_a_share_of_the_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
