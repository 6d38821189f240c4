#include "fuzz.h"

#include "sources/host/identity.h"
#include "sources/host/peer_path.h"

#include <stdlib.h>
#include <string.h>

static void parse_as_process(const char *text, size_t length)
{
    const struct cpu_set cpus = cpu_set_parse(procfs_field(text, "Cpus_allowed_list:"));
    struct task_stat stat;
    char words[64];

    REQUIRE(!procfs_stat(text, &stat) || (fuzz_is_clean(stat.comm) && stat.ppid >= 0));
    REQUIRE(!procfs_stat_from_status(text, &stat) || fuzz_is_clean(stat.comm));
    cpu_set_format(&cpus, words, sizeof words);
    REQUIRE((words[0] != '\0') == (cpu_set_count(&cpus) > 0));
    command_name(words, sizeof words, text, length, "comm");
    REQUIRE(fuzz_is_clean(words) && command_role(text, words) <= ROLE_INIT);
    procfs_variable(text, length, "SLURM_JOB_ID");
}

static void parse_as_cgroups(const char *text)
{
    char path[OS_PATH_SIZE];
    const struct owner owner = owner_of_process(text, path, sizeof path);

    REQUIRE(fuzz_is_clean(owner.job_id) && fuzz_is_clean(owner.container) && owner.path_length <= strlen(path));
    REQUIRE(!(procfs_stalled_seconds(text) < 0));
    for (int pid = 0; (pid = procfs_next_pid(&text));)
        REQUIRE(pid > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *text = fuzz_string(bytes, length);
    const struct network_bytes network = procfs_network_bytes(text);

    parse_as_process(text, length);
    parse_as_cgroups(text);
    REQUIRE(!(network.received < 0) && !(network.sent < 0) && !(network.loopback < 0) &&
            !(peer_path_redirects(bytes, length) > 1));
    free(text);
    return 0;
}
