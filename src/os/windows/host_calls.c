#include "os/host_calls.h"

#include "os/clock.h"
#include "os/windows/win32.h"

#include <psapi.h>
#include <shellapi.h>
#include <tlhelp32.h>
#include <winternl.h>

/* The ProcessCommandLineInformation of NtQueryInformationProcess, which needs no right to read the process's memory. */
enum { COMMAND_LINE_CLASS = 60, LONGEST_COMMAND_LINE = 32768 };
enum { MOST_THREADS = 65536 };

struct listed_thread {
    DWORD id, pid;
};

struct thread_list {
    struct listed_thread threads[MOST_THREADS];
    size_t count;
    double taken;
};

static double seconds_of(FILETIME time)
{
    return (double)ticks_of(time) / 1e7;
}

static BOOL CALLBACK add_page_file(void *context, ENUM_PAGE_FILE_INFORMATION *file, const wchar_t *name)
{
    double *pages = context;

    (void)name;
    pages[0] += (double)file->TotalSize;
    pages[1] += (double)file->TotalInUse;
    return TRUE;
}

static void read_memory(struct os_node *out)
{
    MEMORYSTATUSEX memory = { .dwLength = sizeof memory };
    SYSTEM_INFO system;
    double pages[2] = { 0 };

    if (GlobalMemoryStatusEx(&memory)) {
        out->memory_bytes = (double)memory.ullTotalPhys;
        out->available_bytes = (double)memory.ullAvailPhys;
    }
    GetSystemInfo(&system);
    if (EnumPageFilesW(add_page_file, pages)) {
        out->swap_bytes = pages[0] * system.dwPageSize;
        out->swap_used_bytes = pages[1] * system.dwPageSize;
    }
}

static void read_node(struct os_node *out)
{
    struct wide name;
    DWORD room = WIDE_SIZE;
    FILETIME idle, kernel, user;

    if (GetComputerNameExW(ComputerNameDnsHostname, name.text, &room))
        narrow(out->name, sizeof out->name, name.text, -1);
    out->cpus = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    if (GetSystemTimes(&idle, &kernel, &user)) {
        out->idle_time = seconds_of(idle);
        out->system_time = seconds_of(kernel) - seconds_of(idle);
        out->user_time = seconds_of(user);
    }
    read_memory(out);
    out->uptime_s = os_uptime();
    out->suspended_s = max(0, out->uptime_s - os_monotonic());
}

static void drop_extension(char *program)
{
    const size_t length = strlen(program), extension = strlen(".exe");

    if (length > extension && _stricmp(program + length - extension, ".exe") == 0)
        program[length - extension] = '\0';
}

static bool list_processes(void (*found)(void *context, const struct os_process *process), void *context)
{
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32W entry = { .dwSize = sizeof entry };

    if (list == INVALID_HANDLE_VALUE)
        return false;
    for (bool more = Process32FirstW(list, &entry); more; more = Process32NextW(list, &entry)) {
        struct os_process process = { .pid = (int)entry.th32ProcessID,
                                      .ppid = (int)entry.th32ParentProcessID,
                                      .threads = entry.cntThreads };

        narrow(process.name, sizeof process.name, entry.szExeFile, -1);
        drop_extension(process.name);
        if (process.pid > 0)
            found(context, &process);
    }
    CloseHandle(list);
    return true;
}

static HANDLE open_process(int pid)
{
    return OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)pid);
}

/* Its I/O counts include pipes and its page faults the soft ones, so neither is given. */
static void read_use(int pid, struct os_process_use *out)
{
    HANDLE process = open_process(pid);
    FILETIME created, ended, kernel, user;
    PROCESS_MEMORY_COUNTERS memory;
    DWORD_PTR allowed = 0, all = 0;
    DWORD code = 0;

    if (!process)
        return;
    if (GetExitCodeProcess(process, &code) && code == STILL_ACTIVE &&
        GetProcessTimes(process, &created, &ended, &kernel, &user)) {
        out->start = start_of(ticks_of(created));
        out->cpu_s = seconds_of(kernel) + seconds_of(user);
        if (GetProcessMemoryInfo(process, &memory, sizeof memory))
            out->resident_bytes = (double)memory.WorkingSetSize;
        /* The mask covers one group of 64 CPUs, and says nothing of the others. */
        if (GetProcessAffinityMask(process, &allowed, &all) && allowed)
            out->cpus_allowed =
                allowed == all ? GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) : (DWORD)__builtin_popcountll(allowed);
    }
    CloseHandle(process);
}

/* A name may have to come from a domain controller, so the last is remembered. One thread asks at a time. */
static void name_user(PSID sid, char *out, size_t size)
{
    static BYTE last_sid[SECURITY_MAX_SID_SIZE];
    static wchar_t name[256];
    wchar_t domain[256];
    DWORD name_room = ARRAYSIZE(name), domain_room = ARRAYSIZE(domain);
    SID_NAME_USE kind;

    if (!IsValidSid(last_sid) || !EqualSid(sid, last_sid)) {
        if (!LookupAccountSidW(NULL, sid, name, &name_room, domain, &domain_room, &kind))
            name[0] = L'\0';
        CopySid(sizeof last_sid, last_sid, sid);
    }
    narrow(out, size, name, -1);
}

static void read_user(HANDLE process, struct os_process_identity *out)
{
    union token_user user;
    HANDLE token = NULL;
    DWORD length = 0;

    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return;
    if (GetTokenInformation(token, TokenUser, &user, sizeof user, &length))
        name_user(user.token.User.Sid, out->user, sizeof out->user);
    CloseHandle(token);
}

static void add_argument(struct os_process_identity *out, const wchar_t *argument)
{
    char *text = out->arguments + out->length;

    if (out->length + 1 >= sizeof out->arguments)
        return;
    narrow(text, sizeof out->arguments - out->length, argument, -1);
    if (out->length == 0) {
        drop_extension(text);
        for (char *slash = text; (slash = strchr(slash, '\\'));)
            *slash = '/';
    }
    out->length += strlen(text) + 1;
}

struct command_line {
    UNICODE_STRING string;
    wchar_t room[LONGEST_COMMAND_LINE], end;
};

/* From the process's own memory. */
static bool peek_command_line(int pid, struct command_line *line)
{
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, (DWORD)pid);
    PROCESS_BASIC_INFORMATION basics;
    RTL_USER_PROCESS_PARAMETERS given;
    PEB block;

    if (!process)
        return false;

    const bool read = NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, NULL) >= 0 &&
                      ReadProcessMemory(process, basics.PebBaseAddress, &block, sizeof block, NULL) &&
                      ReadProcessMemory(process, block.ProcessParameters, &given, sizeof given, NULL) &&
                      ReadProcessMemory(process, given.CommandLine.Buffer, line->room, given.CommandLine.Length, NULL);

    CloseHandle(process);
    line->string.Buffer = line->room;
    return read;
}

/* Wine lacks the proper call. Where that is only refused, peeking would be too, and would alarm virus scanners. */
static bool read_command_line(int pid, HANDLE process, struct command_line *line)
{
    const NTSTATUS not_implemented = (NTSTATUS)0xc0000002, no_such_class = (NTSTATUS)0xc0000003;
    const NTSTATUS status = NtQueryInformationProcess(process, (PROCESSINFOCLASS)COMMAND_LINE_CLASS, line,
                                                      offsetof(struct command_line, end), NULL);
    const bool read = status == not_implemented || status == no_such_class ? peek_command_line(pid, line) : status >= 0;

    return read && line->string.Buffer && line->string.Buffer[0];
}

static void read_arguments(int pid, HANDLE process, struct os_process_identity *out)
{
    struct command_line *line = calloc(1, sizeof *line);
    int count = 0;
    wchar_t **arguments =
        line && read_command_line(pid, process, line) ? CommandLineToArgvW(line->string.Buffer, &count) : NULL;
    struct wide program;
    DWORD room = WIDE_SIZE;

    for (int i = 0; arguments && i < count; i++)
        add_argument(out, arguments[i]);
    if (!arguments && QueryFullProcessImageNameW(process, 0, program.text, &room))
        add_argument(out, program.text);
    LocalFree((void *)arguments);
    free(line);
}

static void read_identity(int pid, struct os_process_identity *out)
{
    HANDLE process = open_process(pid);

    if (!process)
        return;
    read_user(process, out);
    read_arguments(pid, process, out);
    CloseHandle(process);
}

static bool read_thread(struct listed_thread listed, struct os_thread_use *out)
{
    HANDLE thread = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, listed.id);
    FILETIME created, ended, kernel, user;
    const bool known = thread && GetProcessIdOfThread(thread) == listed.pid &&
                       GetThreadTimes(thread, &created, &ended, &kernel, &user);

    if (known)
        *out = (struct os_thread_use){ .id = listed.id, .cpu_s = seconds_of(kernel) + seconds_of(user) };
    if (thread)
        CloseHandle(thread);
    return known;
}

/* Windows lists only the threads of the whole machine, which is costly, so one list serves for some seconds. */
static const struct thread_list *recent_threads(void)
{
    static const double life_s = 5;
    static struct thread_list kept;
    THREADENTRY32 entry = { .dwSize = sizeof entry };
    HANDLE list =
        os_monotonic() - kept.taken > life_s ? CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0) : INVALID_HANDLE_VALUE;

    if (list == INVALID_HANDLE_VALUE)
        return &kept;
    kept.count = 0;
    kept.taken = os_monotonic();
    for (bool more = Thread32First(list, &entry); more && kept.count < MOST_THREADS; more = Thread32Next(list, &entry))
        kept.threads[kept.count++] = (struct listed_thread){ entry.th32ThreadID, entry.th32OwnerProcessID };
    CloseHandle(list);
    return &kept;
}

static size_t read_threads(int pid, struct os_thread_use *out, size_t room)
{
    const struct thread_list *list = recent_threads();
    size_t count = 0;

    for (size_t i = 0; i < list->count && count < room; i++)
        count += list->threads[i].pid == (DWORD)pid && read_thread(list->threads[i], &out[count]);
    return count;
}

const struct os_host_calls os_host_calls = {
    .read_node = read_node,
    .list_processes = list_processes,
    .read_use = read_use,
    .read_identity = read_identity,
    .read_threads = read_threads,
};
