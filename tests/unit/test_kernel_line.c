#include "unit.h"

#include "formats/kernel_line.h"
#include "model/alloc.h"
#include "model/text.h"

#include <stdlib.h>
#include <time.h>

#define XID "NVRM: Xid (PCI:0000:9b:00): 13, pid=812, name=python3, Graphics Exception"
#define AMD "amdgpu 0000:03:00.0: amdgpu: "
#define I915 "i915 0000:00:02.0: [drm] "
#define XE "xe 0000:09:00.0: [drm] "
#define READ(...) read_lines((const char *const[]){ __VA_ARGS__, NULL })

static const double MOMENT = 1740327858; /* 2025-02-23T16:24:18Z */
static const struct kernel_clock CLOCK = { .now = 1740327858 + 500, .boot = 1740327858 - 100, .untimed = NAN };

static struct kernel_parser *parser;
static struct marker_list found;

static int start(void **state)
{
    (void)state;
    setenv("TZ", "UTC0", 1);
    tzset();
    parser = kernel_parser_new();
    return 0;
}

static int finish(void **state)
{
    (void)state;
    kernel_parser_free(parser);
    marker_list_free(&found);
    return 0;
}

/* Leaves the new markers in `found`, and returns their count. */
static size_t read_lines(const char *const *lines)
{
    marker_list_free(&found);
    for (; *lines; lines++)
        kernel_parser_feed(parser, *lines, &CLOCK);
    kernel_parser_take(parser, &found);
    return found.count;
}

static void assert_marker(size_t at, enum marker_kind kind, const char *pci, int pid, const char *process)
{
    assert_string_equal(marker_kind_names[found.items[at].kind], marker_kind_names[kind]);
    assert_string_equal(found.items[at].pci, pci);
    assert_int_equal(found.items[at].pid, pid);
    assert_string_equal(found.items[at].process, process);
}

TEST(every_wrapping_gives_the_same_marker)
{
    static const char *const lines[] = {
        "4,1201,100000000,-;" XID,
        "4,1201,100000000,-,caller=T812;" XID,
        "[  100.000000] " XID,
        "[  100.000000] [ T812] " XID "\r",
        "<4>[  100.000000] " XID,
        "kern  :warn  : [  100.000000] " XID,
        "[Sun Feb 23 16:24:18 2025] " XID,
        "2025-02-23T16:24:18,000000+00:00 " XID,
        "Feb 23 16:24:18 node-17 kernel: [    3.000000] " XID,
        "2025-02-23T17:24:18.000000+01:00 node-17 kernel: " XID,
        "[  100.000000] node-17 kernel: " XID,
        "<4>1 2025-02-23T16:24:18Z node-17 kernel - - - [    3.000000] " XID,
        "\033[32m[  100.000000] \033[0m\033[33mNVRM: \033[0m\033[1;31m"
        "Xid (PCI:0000:9b:00): 13, pid=812, name=python3, Graphics Exception\033[0m",
        "1740327858.000000 node-17 kernel: " XID,
        "{\"__REALTIME_TIMESTAMP\":\"1740327858000000\",\"MESSAGE\":\"" XID "\"}",
    };

    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_int_equal(READ(lines[i]), 1);
        assert_marker(0, MARKER_XID, "0000:9b:00.0", 812, "python3");
        assert_int_equal(found.items[0].code, 13);
        assert_string_equal(found.items[0].msg, XID);
        assert_near(found.items[0].ts, MOMENT, 1e-3);
    }
}

TEST(times_are_never_invented_nor_in_the_future)
{
    assert_int_equal(READ(XID, "[  +0.000012] " XID, "[999999.000000] " XID), 3);
    assert_unknown(found.items[0].ts);
    assert_unknown(found.items[1].ts);
    assert_near(found.items[2].ts, CLOCK.now, 0);
}

TEST(look_alikes_are_no_events)
{
    assert_int_equal(READ("12,5,100,-;" XID, "user  :warn  : [  1.0] " XID, "Feb 23 16:24:18 node-17 alertd[9]: " XID,
                          "1 2025-02-23T16:24:18Z node-17 alertd 9 - - " XID,
                          "{\"_TRANSPORT\":\"stdout\",\"MESSAGE\":\"" XID "\"}",
                          "r8169 0000:02:00.0 eth0: RTL8168h/8111h, 00:00:00:00:00:00, XID 541, IRQ 130",
                          "NVRM: GPU at PCI:0000:9b:00: GPU-00000000-0000-0000-0000-000000000001",
                          "python3 invoked oom-killer: gfp_mask=0x140cca",
                          "NVRM: Xid (PCI:0000:9b:00): ", "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.54",
                          "ixgbe 0000:04:00.0: Resetting adapter for a new MTU",
                          "pcieport 0000:00:01.0: AER: Corrected error received: 0000:01:00.0"),
                     0);
}

TEST(a_victims_name_may_hold_brackets)
{
    assert_int_equal(READ("Out of memory: Killed process 99 (ray (a) b) total-vm:1kB, anon-rss:2kB"), 1);
    assert_marker(0, MARKER_OOM, "", 99, "ray (a) b");
}

TEST(xids_come_in_many_forms)
{
    assert_int_equal(READ("NVRM: Xid (0000:01:00): 31, Ch 00000003",
                          "NVRM: Xid (PCI:000f:01:00 GPU-I:03 GPU-CI:01): 94, pid='<unknown>', name=<unknown>, SM",
                          "NVRM: Xid (PCI:0000:01:00): 45, pid=7, name=ray::Run (x): 2, caused by previous Xid 94",
                          "NVRM: Xid (PCI:0000:01:00): 149, NETIR Fatal XC0",
                          "NVRM: Xid (PCI:0000:01:00): 145, RLW Nonfatal XC0"),
                     5);
    assert_marker(0, MARKER_XID, "0000:01:00.0", 0, "");
    assert_marker(1, MARKER_XID, "000f:01:00.0", 0, "");
    assert_int_equal(found.items[1].code, 94);
    assert_marker(2, MARKER_XID, "0000:01:00.0", 7, "ray::Run (x): 2");
    assert_int_equal(found.items[2].code, 45);
    assert_int_equal(found.items[2].caused_by, 94);
    assert_true(found.items[3].fatal);
    assert_false(found.items[4].fatal);
}

TEST(an_sxid_counts_once)
{
    assert_int_equal(READ("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 020034, Fatal, Link 30 LTSSM Fault Up",
                          "nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 020034, Severity 1 Engine instance 30",
                          "nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 020034, Data {0x10000000, 0x0}",
                          "nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress"),
                     2);
    assert_marker(0, MARKER_SXID, "0000:05:00.0", 0, "");
    assert_int_equal(found.items[0].code, 20034);
    assert_true(found.items[0].fatal);
    assert_false(found.items[1].fatal);
}

TEST(a_mismatch_keeps_both_versions)
{
    assert_int_equal(READ("4,1,1,-;NVRM: API mismatch: the client 'nvidia-smi' (pid 90)\\x0aNVRM: has the version "
                          "550.1, but this kernel module has\\x0aNVRM: the version 535.2.  Please make sure",
                          "NVRM: API mismatch: the client has the version 550.1, but#012NVRM: this kernel module has "
                          "the version 535.2.  Please#012NVRM: components have the same version.",
                          "[ 5.0] NVRM: API mismatch: the client has the version 550.1, but",
                          "       NVRM: this kernel module has the version 535.2.  Please"),
                     3);
    assert_marker(0, MARKER_API_MISMATCH, "", 90, "nvidia-smi");
    for (size_t i = 0; i < found.count; i++) {
        assert_contains(found.items[i].msg, "550.1");
        assert_contains(found.items[i].msg, "535.2");
    }
}

TEST(a_fall_off_the_bus_counts_once)
{
    assert_int_equal(READ("NVRM: Xid (PCI:0000:01:00): 79, pid=0, GPU has fallen off the bus.",
                          "NVRM: GPU 0000:01:00.0: GPU has fallen off the bus.",
                          "NVRM: GPU 0000:02:00.0: GPU has fallen off the bus.", "NVRM: The NVIDIA GPU 0000:03:00.0",
                          "NVRM: (PCI ID: 10de:26b5) installed in this system has",
                          "NVRM: fallen off the bus and is not responding to commands.",
                          "NVRM: GPU 0000:04:00.0: RmInitAdapter failed! (0x22:0x56:667)"),
                     4);
    assert_marker(0, MARKER_XID, "0000:01:00.0", 0, "");
    assert_marker(1, MARKER_OFF_BUS, "0000:02:00.0", 0, "");
    assert_marker(2, MARKER_OFF_BUS, "0000:03:00.0", 0, "");
    assert_marker(3, MARKER_INIT_FAILED, "0000:04:00.0", 0, "");
}

TEST(an_oom_kill_names_its_victim_once)
{
    assert_int_equal(READ("oom-kill:constraint=CONSTRAINT_MEMCG,oom_memcg=/jobs,task_memcg=/jobs/7,task=python3,pid=41",
                          "Memory cgroup out of memory: Killed process 41 (python3) total-vm:9kB, anon-rss:1kB",
                          "Out of memory: Kill process 50 (bash) score 900 or sacrifice child",
                          "Killed process 51 (pt (main)) total-vm:9kB, anon-rss:1kB",
                          "Out of memory: Killed process 60 (java) total-vm:9kB"),
                     3);
    assert_marker(0, MARKER_OOM, "", 41, "python3");
    assert_true(found.items[0].limited);
    assert_string_equal(found.items[0].cgroup, "/jobs/7");
    assert_marker(1, MARKER_OOM, "", 51, "pt (main)");
    assert_false(found.items[1].limited);
    assert_marker(2, MARKER_OOM, "", 60, "java");
}

TEST(amdgpu_events_get_their_culprits)
{
    assert_int_equal(READ(AMD "[gfxhub] page fault (src_id:0 ring:24 vmid:3 pasid:32770)",
                          AMD " in process llama pid 70 thread llama pid 71)",
                          "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring gfx timeout, signaled seq=1, emitted seq=3",
                          "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* Process information: process Xorg pid 9 thread "
                          "Xorg:cs0 pid 10",
                          AMD "GPU reset begin!", "[drm] VRAM is lost due to GPU reset!",
                          AMD "GPU reset(2) succeeded!"),
                     3);
    assert_marker(0, MARKER_PAGE_FAULT, "0000:03:00.0", 70, "llama");
    assert_marker(1, MARKER_GPU_HANG, "0000:03:00.0", 9, "Xorg");
    assert_marker(2, MARKER_GPU_RESET, "0000:03:00.0", 0, "");
    assert_false(found.items[2].fatal);
}

TEST(a_late_line_is_news_only_when_the_reset_failed)
{
    assert_int_equal(READ(AMD "GPU reset begin!"), 1);
    assert_int_equal(READ(AMD "GPU reset(1) succeeded!"), 0);
    assert_int_equal(READ(AMD "GPU reset begin!"), 1);
    assert_int_equal(READ(AMD "GPU reset(2) failed", AMD "GPU Recovery Failed: -110"), 1);
    assert_true(found.items[0].fatal);
}

TEST(intel_hangs_count_once_in_either_order)
{
    assert_int_equal(READ("[ 1.0] " I915 "Resetting rcs0 for preemption time out",
                          "[ 1.1] " I915 "blender[5] context reset due to GPU hang",
                          "[ 1.2] " I915 "GPU HANG: ecode 12:1:85dffffb, in blender [5]",
                          "[ 200.0] " I915 "GPU HANG: ecode 12:1:85dffffb",
                          "[ 200.1] " I915 "Web Content[6] context reset due to GPU hang",
                          XE "GT0: Timedout job: seqno=1, lrc_seqno=1, guc_id=2, flags=0x0 in vllm [8]",
                          XE "GT0: Engine reset: engine_class=ccs, logical_mask: 0x1, guc_id=2",
                          XE "*ERROR* CRITICAL: Xe has declared device 0000:09:00.0 as wedged."),
                     6);
    assert_marker(0, MARKER_GPU_RESET, "0000:00:02.0", 0, "");
    assert_marker(1, MARKER_GPU_HANG, "0000:00:02.0", 5, "blender");
    assert_marker(2, MARKER_GPU_HANG, "0000:00:02.0", 6, "Web Content");
    assert_marker(3, MARKER_GPU_HANG, "0000:09:00.0", 8, "vllm");
    assert_false(found.items[4].fatal);
    assert_true(found.items[5].fatal);
}

TEST(pcie_errors_are_fatal_unless_corrected)
{
    assert_int_equal(READ("pcieport 0000:00:01.1: AER: PCIe Bus Error: severity=Corrected, type=Physical Layer",
                          "2025-02-23T16:24:18,000000+00:00 nvidia 0000:01:00.0: PCIe Bus Error: "
                          "severity=Uncorrectable (Non-Fatal), type=Transaction Layer"),
                     2);
    assert_marker(0, MARKER_AER, "0000:00:01.1", 0, "");
    assert_false(found.items[0].fatal);
    assert_true(found.items[1].fatal);
}

TEST(a_flood_is_counted_whole_and_hides_nothing)
{
    unsigned total = 0;

    kernel_parser_feed(parser, "NVRM: Xid (PCI:0000:01:00): 48, \\x1b[2J\\xff", &CLOCK);
    for (int i = 0; i < 999; i++)
        kernel_parser_feed(parser, XID, &CLOCK);
    READ(XID);
    for (size_t i = 1; i < found.count; i++)
        total += found.items[i].count;
    assert_string_equal(found.items[0].msg, "NVRM: Xid (PCI:0000:01:00): 48, \ufffd[2J\ufffd");
    assert_int_equal(total, 1000);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_wrapping_gives_the_same_marker),
        CASE(times_are_never_invented_nor_in_the_future),
        CASE(look_alikes_are_no_events),
        CASE(xids_come_in_many_forms),
        CASE(a_victims_name_may_hold_brackets),
        CASE(an_sxid_counts_once),
        CASE(a_mismatch_keeps_both_versions),
        CASE(a_fall_off_the_bus_counts_once),
        CASE(an_oom_kill_names_its_victim_once),
        CASE(amdgpu_events_get_their_culprits),
        CASE(a_late_line_is_news_only_when_the_reset_failed),
        CASE(intel_hangs_count_once_in_either_order),
        CASE(pcie_errors_are_fatal_unless_corrected),
        CASE(a_flood_is_counted_whole_and_hides_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
