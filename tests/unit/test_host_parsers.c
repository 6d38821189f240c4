#include "unit.h"

#include "model/alloc.h"
#include "sources/host/blocked.h"
#include "sources/host/peer_path.h"

#include <string.h>

static const char STAT[] =
    "41210 (a) b\n(c) D 41200 41190 41100 34816 -1 4194368 900 0 7 0 150 50 0 0 20 -5 12 0 98765 "
    "1000000 2560 18446744073709551615 1 2 3 0 0 0 0 0 0 0 0 0 17 5 0 0 33 0 0 1 2 3 7000 8 9 10 0\n";

TEST(stat_is_split_at_the_last_parenthesis)
{
    struct task_stat stat;

    assert_true(procfs_stat(STAT, &stat));
    assert_string_equal(stat.comm, "a) b (c");
    assert_int_equal(stat.state, 'D');
    assert_int_equal(stat.ppid, 41200);
    assert_int_equal(stat.session, 41100);
    assert_int_equal(stat.start, 98765);
    assert_int_equal(stat.last_cpu, 5);
    assert_true(stat.never_execed && stat.has_terminal);
    assert_near(stat.cpu_ticks, 200, 0);
    assert_near(stat.major_faults, 7, 0);
    assert_near(stat.threads, 12, 0);
    assert_near(stat.rss_pages, 2560, 0);
    assert_near(stat.io_delay_ticks, 33, 0);
    assert_near(stat.arguments_at, 7000, 0);
}

TEST(a_stat_that_is_cut_short_leaves_the_rest_unknown)
{
    struct task_stat stat;
    char text[sizeof STAT];

    for (size_t length = 0; length < sizeof STAT; length++) {
        memcpy(text, STAT, length);
        text[length] = '\0';
        assert_int_equal(procfs_stat(text, &stat), length > strlen("41210 (a) b\n(c) D "));
    }
    assert_true(procfs_stat("7 (x) S 1 7 7", &stat));
    assert_unknown(stat.cpu_ticks);
    assert_int_equal(stat.last_cpu, -1);
}

TEST(a_key_counts_only_at_the_start_of_a_line)
{
    const char *text = "cancelled_write_bytes: 9\nwrite_bytes:\t4096\nlimit max\n";

    assert_near(procfs_number(text, "write_bytes:"), 4096, 0);
    assert_unknown(procfs_number(text, "read_bytes:"));
    assert_unknown(procfs_number(text, "limit "));
    assert_near(procfs_stalled_seconds("some avg10=1.00 total=2500000\nfull avg10=0.00 total=1\n"), 2.5, 0);
    assert_unknown(procfs_stalled_seconds(""));
}

TEST(pid_lists_skip_the_processes_of_other_namespaces)
{
    const char *list = "12\n0\n34 56 ";

    assert_int_equal(procfs_next_pid(&list), 12);
    assert_int_equal(procfs_next_pid(&list), 34);
    assert_int_equal(procfs_next_pid(&list), 56);
    assert_int_equal(procfs_next_pid(&list), 0);
    assert_int_equal(procfs_pid("99999999999"), 0);
}

TEST(variables_are_matched_by_their_whole_name)
{
    static const char environment[] = "SLURM_JOB_IDX=1\0SLURM_JOB_ID=4242\0EMPTY=";

    assert_string_equal(procfs_variable(environment, sizeof environment, "SLURM_JOB_ID"), "4242");
    assert_string_equal(procfs_variable(environment, sizeof environment, "EMPTY"), "");
    assert_null(procfs_variable(environment, sizeof environment, "SLURM"));
}

TEST(each_controller_has_its_own_path)
{
    const char *hybrid = "5:cpuset:/set\n4:cpuacct,cpu:/a:b\n1:name=systemd:/s\n0::/unified\n";
    char path[64];

    assert_true(procfs_cgroup_path(hybrid, "cpu", path, sizeof path));
    assert_string_equal(path, "/a:b");
    assert_true(procfs_cgroup_path(hybrid, "", path, sizeof path));
    assert_string_equal(path, "/unified");
    assert_false(procfs_cgroup_path(hybrid, "memory", path, sizeof path));
    assert_false(procfs_cgroup_path("0:\n:\n", "", path, sizeof path));
}

TEST(network_bytes_are_counted_once)
{
    const struct network_bytes bytes = procfs_network_bytes(
        "Inter-| Receive | Transmit\n face |bytes\n"
        "    lo: 70 0 0 0 0 0 0 0 70 0\n  eth0:100 0 0 0 0 0 0 0 20 0\n   ib0: 3 0 0 0 0 0 0 0 4 0\n"
        " bond0: 100 0 0 0 0 0 0 0 20 0\neth0.7: 100 0 0 0 0 0 0 0 20 0\n");

    assert_near(bytes.received, 103, 0);
    assert_near(bytes.sent, 24, 0);
    assert_near(bytes.loopback, 70, 0);
    assert_unknown(procfs_network_bytes("").sent);
}

TEST(a_guests_download_is_not_sent_and_an_infiniband_partition_counts)
{
    const struct network_bytes bytes = procfs_network_bytes(
        "ens5: 900 0 0 0 0 0 0 0 0 0\neni3f2a: 0 0 0 0 0 0 0 0 300 0\ngke81c: 0 0 0 0 0 0 0 0 300 0\n"
        "vnet0: 0 0 0 0 0 0 0 0 300 0\nib0: 0 0 0 0 0 0 0 0 0 0\nib0.8001: 50 0 0 0 0 0 0 0 40 0\n");

    assert_near(bytes.received, 950, 0);
    assert_near(bytes.sent, 40, 0);
}

TEST(cpu_lists_are_read_and_written_as_ranges)
{
    const struct cpu_set set = cpu_set_parse("0-3,8,62-65,2047-99999999999\n"), other = cpu_set_parse("3-8,x");
    const struct cpu_set common = cpu_set_common(&set, &other);
    char list[64];

    assert_int_equal(cpu_set_count(&set), 10);
    cpu_set_format(&set, list, sizeof list);
    assert_string_equal(list, "0-3,8,62-65,2047");
    cpu_set_format(&common, list, sizeof list);
    assert_string_equal(list, "3,8");
}

TEST(a_rate_is_unknown_at_first_and_after_a_reset)
{
    struct rate rate = { 0 };

    assert_unknown(rate_per_second(&rate));
    rate_update(&rate, 100, 10);
    assert_unknown(rate_per_second(&rate));
    rate_update(&rate, 160, 12);
    assert_near(rate_per_second(&rate), 30, 0);
    rate_update(&rate, 5, 13);
    assert_unknown(rate_per_second(&rate));
}

TEST(only_a_wait_for_storage_counts_as_one)
{
    assert_string_equal(blocked_on_storage('D', "rpc_wait_bit_killable", 0), "nfs");
    assert_string_equal(blocked_on_storage('D', "__iomap_dio_rw", 0), "disk");
    assert_string_equal(blocked_on_storage('S', "request_wait_answer", 0), "fuse");
    assert_string_equal(blocked_on_storage('D', "folio_wait_bit_common", 0), "");
    assert_string_equal(blocked_on_storage('D', "0", NAN), "");
    assert_string_equal(blocked_on_storage('D', "some_new_file_system", 1e6), "");
    assert_string_equal(blocked_on_storage('D', "pnfs_update_layout", 0), "nfs");
    assert_string_equal(blocked_on_storage('I', "cl_sync_io_wait", 0), "lustre");
    assert_null(blocked_on_storage('D', "some_driver", 0));
    assert_null(blocked_on_storage('D', "kernfs_dop_revalidate", 1e6));
    assert_null(blocked_on_storage('D', "sdio_claim_host", 0));
    assert_null(blocked_on_storage('D', "wait_for_vfork_done", 1e6));
    assert_null(blocked_on_storage('D', "os_acquire_rwlock_write", 1e6));
    assert_null(blocked_on_storage('S', "futex_wait_queue", 1e6));
    assert_null(blocked_on_storage('S', "fuse_dev_do_read", 1e6));
}

TEST(acs_is_found_along_the_chain_of_capabilities)
{
    unsigned char config[4096] = { [0x100] = 0x01, [0x102] = 0x81, [0x103] = 0x14, [0x148] = 0x0d, [0x14e] = 0x1d };

    assert_near(peer_path_redirects(config, sizeof config), 1, 0);
    assert_unknown(peer_path_redirects(config, 64));
    config[0x14e] = 0x01; /* source validation alone */
    assert_near(peer_path_redirects(config, sizeof config), 0, 0);
    config[0x102] = 0x01, config[0x103] = 0x10; /* a loop */
    assert_near(peer_path_redirects(config, sizeof config), 0, 0);
}

/* Bars stand for the NULs between arguments. */
static const struct {
    const char *arguments, *name;
} commands[] = {
    { "/usr/bin/python3.11|-u|/work/train.py|--lr|3", "train.py" },
    { "python|-W|ignore|-X|dev|eval.py", "eval.py" },
    { "python|-m|vllm.entrypoints.api_server|--chat|x.py", "vllm.entrypoints.api_server" },
    { "python|-mhttp.server", "http.server" },
    { "python|-m|torch.distributed.run|--nproc|8|src/fit.py", "fit.py" },
    { "/venv/bin/python|/venv/bin/torchrun|--nnodes=2|fit.py", "fit.py" },
    { "python3|-c|import torch", "python3" },
    { "python|-uc|import torch", "python" },
    { "bash|-lc|wandb login s3cr3t", "bash" },
    { "node|--eval|start(s3cr3t)", "node" },
    { "julia|-E|login(\"s3cr3t\")", "julia" },
    { "zsh|-fc|TOKEN=s3/cr3t ./serve", "zsh" },
    { "python|/runs/lr=3/fit.py", "fit.py" },
    { "python|-u|my fit (2).py", "my fit (2).py" },
    { "python|-W", "python" },
    { "java|-Xmx4g|-jar|/opt/app.jar", "app.jar" },
    { "/bin/bash|./run.sh", "run.sh" },
    { "/opt/my tools/ollama|serve", "ollama" },
    { "/opt/chrome/chrome --type=gpu-process --dir=/tmp/x", "chrome" },
    { "ray::Worker.run||||", "ray::Worker.run" },
    { "/proc/self/exe|--type=gpu", "comm" },
    { "", "comm" },
};

TEST(a_command_is_named_after_what_it_runs)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const size_t length = strlen(commands[i].arguments);
        char arguments[128] = "", name[64];

        for (size_t at = 0; at < length; at++)
            arguments[at] = (char)(commands[i].arguments[at] == '|' ? '\0' : commands[i].arguments[at]);
        command_name(name, sizeof name, arguments, length, "comm");
        assert_string_equal(name, commands[i].name);
    }
}

TEST(shells_and_launchers_are_told_from_programs)
{
    assert_int_equal(command_role("-zsh", "zsh"), ROLE_SHELL);
    assert_int_equal(command_role("/bin/bash", "run.sh"), ROLE_SHELL);
    assert_int_equal(command_role("tmux", "tmux: server"), ROLE_LAUNCHER);
    assert_int_equal(command_role("sshd-session: ml", "sshd-session"), ROLE_LAUNCHER);
    assert_int_equal(command_role("/lib/systemd/systemd", "systemd"), ROLE_INIT);
    assert_int_equal(command_role("shard", "shard"), ROLE_PROGRAM);
    assert_int_equal(command_role("python", "torchrun"), ROLE_PROGRAM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stat_is_split_at_the_last_parenthesis),
        cmocka_unit_test(a_stat_that_is_cut_short_leaves_the_rest_unknown),
        cmocka_unit_test(a_key_counts_only_at_the_start_of_a_line),
        cmocka_unit_test(pid_lists_skip_the_processes_of_other_namespaces),
        cmocka_unit_test(variables_are_matched_by_their_whole_name),
        cmocka_unit_test(each_controller_has_its_own_path),
        cmocka_unit_test(network_bytes_are_counted_once),
        cmocka_unit_test(a_guests_download_is_not_sent_and_an_infiniband_partition_counts),
        cmocka_unit_test(cpu_lists_are_read_and_written_as_ranges),
        cmocka_unit_test(a_rate_is_unknown_at_first_and_after_a_reset),
        cmocka_unit_test(only_a_wait_for_storage_counts_as_one),
        cmocka_unit_test(acs_is_found_along_the_chain_of_capabilities),
        cmocka_unit_test(a_command_is_named_after_what_it_runs),
        cmocka_unit_test(shells_and_launchers_are_told_from_programs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
