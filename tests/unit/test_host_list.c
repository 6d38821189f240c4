#include "unit.h"

#include "formats/host_list.h"
#include "model/text.h"

/* The hosts between spaces, or the error. */
static const char *hosts_of(const char *text)
{
    static char result[400];
    struct host_list list = { 0 };

    if (host_list_parse(&list, text, result, sizeof result)) {
        result[0] = '\0';
        for (size_t i = 0; i < list.count; i++)
            TEXT_APPEND(result, "%s%s", i ? " " : "", list.servers[i]);
    }
    host_list_free(&list);
    return result;
}

TEST(slurms_ranges_keep_their_width)
{
    assert_string_equal(hosts_of("node[08-11,15],login"), "login node08 node09 node10 node11 node15");
    assert_string_equal(hosts_of("n[9-10].lan:80"), "n9.lan:80 n10.lan:80");
    assert_string_equal(hosts_of("r[1-2]n[1,3]"), "r1n1 r1n3 r2n1 r2n3");
}

TEST(addresses_pass_as_they_are)
{
    assert_string_equal(hosts_of("[::1]:9477,http://[fe80::2]:947[7-8]/x,/run/a.sock"),
                        "/run/a.sock [::1]:9477 http://[fe80::2]:9477/x http://[fe80::2]:9478/x");
}

TEST(a_file_may_have_comments_settings_and_repeats)
{
    assert_string_equal(hosts_of("# rack [1\r\nb slots=8 # new\r\n\r\na, b\n"), "a b");
    assert_string_equal(hosts_of("b# was c\nhttp://me:p#w@a"), "b http://me:p#w@a");
    assert_string_equal(hosts_of("\xef\xbb\xbfnode1\r\n"), "node1");
}

TEST(a_bad_list_is_refused_with_the_reason)
{
    assert_contains(hosts_of("node[1-"), "do not match");
    assert_contains(hosts_of("node1]"), "do not match");
    assert_contains(hosts_of("node[]"), "numbers and ranges");
    assert_contains(hosts_of("node[1,]"), "numbers and ranges");
    assert_contains(hosts_of("node[a-c]"), "numbers and ranges");
    assert_contains(hosts_of("node[1-99999999999999999999]"), "numbers and ranges");
    assert_contains(hosts_of("n[0-999][0-999][0-999]"), "more than 20,000");
    assert_contains(hosts_of(" ,# none"), "names no host");
    assert_string_equal(hosts_of("http://me:secret@n[2-1]"), "'n[2-1]': a range runs backwards");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurms_ranges_keep_their_width),
        cmocka_unit_test(addresses_pass_as_they_are),
        cmocka_unit_test(a_file_may_have_comments_settings_and_repeats),
        cmocka_unit_test(a_bad_list_is_refused_with_the_reason),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
