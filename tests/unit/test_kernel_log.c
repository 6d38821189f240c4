#include "scratch.h"
#include "unit.h"

#include "os/file.h"
#include "sources/source.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XID(code) "NVRM: Xid (PCI:0000:1a:00): " #code ", pid=812, name=python3, text\n"

static const double PATIENCE_S = 60;

static char log_path[OS_PATH_SIZE];
static struct source_config config;
static void *source;
static struct survey latest;

static int start(void **state)
{
    const int result = scratch_create(state);

    TEXT_COPY(log_path, scratch_path("/log"));
    config = (struct source_config){ .root = scratch_root, .kernel_log = log_path };
    source = kernel_log_source.open(&config);
    return result;
}

static int finish(void **state)
{
    if (source)
        kernel_log_source.close(source);
    marker_list_free(&latest.markers);
    return scratch_remove(state);
}

/* The codes of the new markers: "13 79". */
static const char *survey(void)
{
    static char codes[64];
    struct pulse pulse = { 0 };

    marker_list_free(&latest.markers);
    latest = (struct survey){ 0 };
    kernel_log_source.survey(source, &latest, &pulse);
    codes[0] = '\0';
    for (size_t i = 0; i < latest.markers.count; i++)
        TEXT_APPEND(codes, "%s%d", i ? " " : "", latest.markers.items[i].code);
    return codes;
}

static void survey_until(enum source_state state)
{
    const double deadline = os_monotonic() + PATIENCE_S;

    for (survey(); latest.status.state != state && os_monotonic() < deadline; survey())
        os_sleep(0.01);
    assert_int_equal(latest.status.state, state);
}

TEST(history_comes_first_and_only_new_lines_are_stamped_now)
{
    scratch_write("/proc/uptime", "1000.00 0\n");
    scratch_write("/log", XID(13) "[  400.000000] " XID(31));
    assert_string_equal(survey(), "13 31");
    assert_int_equal(latest.status.state, SOURCE_OK);
    assert_unknown(latest.markers.items[0].ts);
    assert_near(latest.markers.items[1].ts, os_wall_time() - 600, PATIENCE_S);
    assert_string_equal(survey(), "");

    scratch_edit("/log", "a", XID(79) "[  400.000000] " XID(48));
    assert_string_equal(survey(), "79 48");
    assert_near(latest.markers.items[0].ts, os_wall_time(), PATIENCE_S);
    assert_near(latest.markers.items[1].ts, os_wall_time(), PATIENCE_S);
}

TEST(a_line_being_written_waits_but_a_last_one_at_rest_does_not)
{
    scratch_write("/log", "NVRM: Xid (PCI:0000:1a:00): 48, no line break");
    assert_string_equal(survey(), "48");
    scratch_edit("/log", "a", "\nNVRM: Xid (PCI:0000:1a:00): 7");
    assert_string_equal(survey(), "");
    scratch_edit("/log", "a", "9, fallen\n");
    assert_string_equal(survey(), "79");
}

TEST(truncation_and_rotation_lose_nothing)
{
    scratch_write("/log", XID(13));
    assert_string_equal(survey(), "13");
    scratch_edit("/log", "w", XID(31) XID(43));
    assert_string_equal(survey(), "31 43");

    assert_int_equal(rename(log_path, scratch_path("/log.1")), 0);
    scratch_edit("/log.1", "a", XID(45));
    scratch_write("/log", XID(48));
    assert_string_equal(survey(), "45 48");
}

TEST(an_endless_line_does_not_hide_the_next)
{
    static char junk[100000];

    memset(junk, 'x', sizeof junk);
    scratch_write_bytes("/log", junk, sizeof junk);
    scratch_edit("/log", "a", "\n" XID(13));
    assert_string_equal(survey(), "13");
}

TEST(a_fifo_is_followed_across_writers)
{
    assert_int_equal(mkfifo(log_path, 0600), 0);
    assert_string_equal(survey(), "");
    assert_int_equal(latest.status.state, SOURCE_OK);
    scratch_edit("/log", "w", XID(13));
    assert_string_equal(survey(), "13");
    scratch_edit("/log", "w", XID(31));
    assert_string_equal(survey(), "31");
}

TEST(a_missing_file_is_a_failure_until_it_appears)
{
    survey();
    assert_int_equal(latest.status.state, SOURCE_FAILED);
    assert_contains(latest.status.detail, "No such file");
    scratch_write("/log", XID(13));
    assert_string_equal(survey(), "13");
    assert_int_equal(latest.status.state, SOURCE_OK);
}

TEST(kmsg_is_read_under_the_root)
{
    config.kernel_log = NULL;
    scratch_write("/dev/kmsg", "4,1,5,-;" XID(79) " SUBSYSTEM=pci\n12,2,6,-;" XID(48));
    assert_string_equal(survey(), "79");
}

TEST(a_tree_without_a_log_says_so)
{
    config.kernel_log = NULL;
    survey();
    assert_int_equal(latest.status.state, SOURCE_ABSENT);
    assert_contains(latest.status.remedy, "--kernel-log");
}

/* A kmsg that not even root can open, a journal, and a script in the place of journalctl. */
static void stage_journal(const char *script)
{
    char path[4096];

    config.kernel_log = NULL;
    scratch_link("/dev/kmsg", "/dev/kmsg");
    scratch_write("/var/log/journal/system.journal", "-");
    scratch_write("/bin/journalctl", "#!/bin/sh\necho $$ >'%s/pid'\n%s\n", scratch_root, script);
    assert_int_equal(chmod(scratch_path("/bin/journalctl"), 0700), 0);
    TEXT_FORMAT(path, "%s/bin:%s", scratch_root, getenv("PATH"));
    setenv("PATH", path, 1);
}

TEST(the_journal_stands_in_and_ends_with_us)
{
    const double deadline = os_monotonic() + PATIENCE_S;

    stage_journal("echo '{\"MESSAGE\":\"NVRM: Xid (PCI:0000:1a:00): 79, fallen\"}'; exec sleep 600");
    survey_until(SOURCE_OK);
    assert_int_equal(latest.markers.count, 1);
    assert_contains(latest.status.detail, "journal");

    const pid_t child = (pid_t)os_read_number(scratch_root, "/pid");

    kernel_log_source.close(source);
    source = NULL;
    while (kill(child, 0) == 0 && os_monotonic() < deadline)
        os_sleep(0.01);
    assert_int_not_equal(kill(child, 0), 0);
}

TEST(a_journal_that_shows_nothing_is_not_a_clean_log)
{
    stage_journal("echo 'Hint: You are currently not seeing messages from the system.' >&2; exec sleep 600");
    survey();
    assert_int_equal(latest.status.state, SOURCE_DENIED);
    assert_contains(latest.status.detail, "not seen");
    assert_contains(latest.status.remedy, "SYSLOG");
}

TEST(a_journal_that_ends_is_reported)
{
    stage_journal("echo '{\"MESSAGE\":\"Linux version 6.12\"}'");
    survey_until(SOURCE_PARTIAL);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(history_comes_first_and_only_new_lines_are_stamped_now),
        CASE(a_line_being_written_waits_but_a_last_one_at_rest_does_not),
        CASE(truncation_and_rotation_lose_nothing),
        CASE(an_endless_line_does_not_hide_the_next),
        CASE(a_fifo_is_followed_across_writers),
        CASE(a_missing_file_is_a_failure_until_it_appears),
        CASE(kmsg_is_read_under_the_root),
        CASE(a_tree_without_a_log_says_so),
        CASE(the_journal_stands_in_and_ends_with_us),
        CASE(a_journal_that_shows_nothing_is_not_a_clean_log),
        CASE(a_journal_that_ends_is_reported),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
