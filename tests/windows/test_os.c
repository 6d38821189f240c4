/* What src/os/windows makes up for itself. */
#include "unit.h"

#include "os/clock.h"
#include "os/host_calls.h"
#include "os/output_file.h"
#include "os/thread.h"
#include "os/victim.h"
#include "os/windows/win32.h"

TEST(the_calendar_agrees_with_the_systems_and_goes_beyond_it)
{
    struct tm ours, theirs;

    for (time_t time = 0; time < INT64_C(32000000000); time += 999983) {
        assert_int_equal(gmtime_s(&theirs, &time), 0);
        assert_memory_equal(gmtime_r(&time, &ours), &theirs, sizeof ours);
        assert_int_equal(timegm(&ours), time);
    }
    assert_int_equal(timegm(&(struct tm){ .tm_year = 8099, .tm_mon = 12, .tm_mday = 1 }), INT64_C(253402300800));
    assert_int_equal(timegm(&(struct tm){ .tm_year = 69, .tm_mon = 11, .tm_mday = 31 }), -86400);
}

TEST(text_is_cut_at_a_whole_character)
{
    char text[6];

    assert_false(narrow(text, sizeof text, L"aé記録", -1));
    assert_string_equal(text, "aé");
    assert_true(narrow(text, sizeof text, L"a🙂", -1));
    assert_string_equal(text, "a🙂");
    setenv("GPUWHY_TEST", "記録", true);
    assert_string_equal(getenv("GPUWHY_TEST"), "記録");
}

TEST(a_bell_is_heard_once_however_often_it_rang)
{
    struct os_bell bell;

    assert_true(os_bell_open(&bell));
    assert_false(os_bell_wait(&bell, os_monotonic() + 0.02));
    for (int i = 0; i < 1000; i++)
        os_bell_ring(&bell);
    assert_true(os_bell_wait(&bell, os_monotonic() + 30));
    assert_false(os_bell_clear(&bell));
    os_bell_close(&bell);
}

TEST(a_file_keeps_every_byte_and_its_position)
{
    int fd = os_scratch_open();
    char bytes[8] = "";

    assert_true(os_write(fd, "a\n\032", 3));
    assert_int_equal(os_read_at(fd, bytes, 1, 0), 1);
    assert_true(os_write(fd, "\r\n", 2));
    assert_int_equal(os_read_at(fd, bytes, sizeof bytes, 0), 5);
    assert_string_equal(bytes, "a\n\032\r\n");
    assert_true(os_output_close(&fd));
}

TEST(a_process_is_ended_only_if_it_started_when_it_was_seen_to)
{
    wchar_t program[MAX_PATH];
    PROCESS_INFORMATION child;
    struct os_process_use use = { 0 };
    struct os_victim victim;

    GetModuleFileNameW(NULL, program, MAX_PATH);
    assert_true(CreateProcessW(program, NULL, NULL, NULL, FALSE, CREATE_SUSPENDED, NULL, NULL,
                               &(STARTUPINFOW){ .cb = sizeof(STARTUPINFOW) }, &child));

    const int pid = (int)child.dwProcessId;

    os_host_calls.read_use(pid, &use);
    assert_contains(os_victim_pin(&victim, pid, use.start - 1), "another process has its pid");
    assert_contains(os_victim_pin(&victim, pid, 0), "cannot be seen");
    assert_contains(os_victim_pin(&victim, (int)GetCurrentProcessId(), 1), "itself");
    assert_null(os_victim_pin(&victim, pid, use.start));
    assert_null(os_victim_signal(&victim, &os_signals[0]));
    assert_int_equal(WaitForSingleObject(child.hProcess, 30000), WAIT_OBJECT_0);
    assert_string_equal(os_victim_signal(&victim, &os_signals[0]), "it has ended");
    os_victim_release(&victim);
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
}

TEST(cpu_time_is_in_seconds)
{
    const double began = os_monotonic();
    struct os_process_use before = { 0 }, now = { 0 };

    os_host_calls.read_use((int)GetCurrentProcessId(), &before);
    do
        os_host_calls.read_use((int)GetCurrentProcessId(), &now);
    while (now.cpu_s - before.cpu_s < 0.2 && os_monotonic() - began < 60);
    assert_true(now.cpu_s - before.cpu_s >= 0.2 && os_monotonic() - began >= 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calendar_agrees_with_the_systems_and_goes_beyond_it),
        cmocka_unit_test(text_is_cut_at_a_whole_character),
        cmocka_unit_test(a_bell_is_heard_once_however_often_it_rang),
        cmocka_unit_test(a_file_keeps_every_byte_and_its_position),
        cmocka_unit_test(a_process_is_ended_only_if_it_started_when_it_was_seen_to),
        cmocka_unit_test(cpu_time_is_in_seconds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
