#include "sources/command.h"

#include "model/alloc.h"
#include "model/text.h"

#include <string.h>

enum { NAME_SIZE = 128 };

/* A name that ends in * matches any that starts with it. The kernel cuts a name at 15 bytes. */
static const char *const shells[] = { "sh",  "bash", "dash", "zsh",   "fish",    "ksh",        "mksh", "csh", "tcsh",
                                      "ash", "nu",   "pwsh", "xonsh", "busybox", "powershell", "cmd",  NULL };
static const char *const inits[] = { "init",      "systemd", "tini",   "dumb-init", "docker-init",
                                     "catatonit", "pause",   "conmon", "runsvdir",  "containerd-shim*",
                                     "s6-svscan", "launchd", NULL };
/* clang-format off */
static const char *const launchers[] = {
    "sshd*", "dropbear", "mosh-server", "login", "su", "sudo", "doas", "runuser", "tmux*", "screen", "SCREEN", "zellij",
    "cron", "crond", "CRON", "atd", "supervisord", "runsv", "s6-supervise", "kthreadd", "Relay(*", "SessionLeader",
    "slurmd", "slurmstepd*", "pbs_mom", "sbatchd", "sge_shepherd", "condor_starter",
    "jupyter", "jupyter-lab", "jupyter-noteboo*", "jupyter-server", "jupyterhub*", "code-server",
    "gdm*", "sddm*", "lightdm", "xinit", "gnome-session*", "gnome-shell", "plasmashell", "ksmserver", "krunner", "kwin*",
    "xfce4-session", "xfce4-panel", "cinnamon*", "mate-session", "i3", "sway", "Hyprland", "steam",
    "gnome-terminal*", "konsole", "xterm", "alacritty", "kitty", "wezterm*", "foot", "ghostty",
    "Terminal", "iTerm*", "loginwindow",
    "explorer", "WindowsTerminal", "OpenConsole", "conhost", "svchost", "services", "sihost", "wininit", "winlogon",
    NULL,
};
/* clang-format on */

static const char *const interpreters[] = { "python*", "Python", "pypy*", "ipython*", "node", "ruby",
                                            "perl",    "julia",  "java",  "Rscript",  "lua*", NULL };
/* Scripts whose own arguments name the script that matters. */
static const char *const script_runners[] = {
    "torchrun", "torch.distributed.*", "deepspeed*", "accelerate*", "horovodrun", "mpi4py", "cProfile", "pdb", NULL
};
static const char *const options_with_value[] = { "-W", "-X", "-cp", "-classpath", "-t", "--threads", NULL };
static const char *const inline_program_options[] = { "-c", "-e", "--eval*", "--command*", NULL };

static bool is_among(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++) {
        const char *pattern = *patterns, *at = name;

        while (*pattern && *pattern != '*' && *pattern == *at)
            pattern++, at++;
        if (*pattern == '*' || *pattern == *at)
            return true;
    }
    return false;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash && slash[1] ? slash + 1 : path;
}

/* A process that retitles itself leaves one argument with spaces in it. */
static void program_name(char out[NAME_SIZE], const char *first_argument, bool alone)
{
    text_clean(out, NAME_SIZE, first_argument, alone ? strcspn(first_argument, " ") : strlen(first_argument));
    if (!alone || out[0] == '/' || out[0] == '.')
        text_copy(out, NAME_SIZE, base_name(first_argument[0] && !alone ? first_argument : out));
}

static const char *next_argument(const char *argument, const char *end)
{
    argument += strlen(argument) + 1;
    return argument < end ? argument : NULL;
}

/* "-c" joined to other letters, as in `bash -lc` and `python -uc`. */
static bool is_joined_c(const char *argument)
{
    return argument[0] == '-' && strchr(argument, 'c') && !argument[1 + strspn(argument + 1, "ceilsuvxBEIOS")];
}

/* A program's text may hold secrets, and a name is shown unmasked, in labels too. */
static bool is_program_text(const char *argument)
{
    return strpbrk(argument, ";\"'\n") || strstr(argument, " -") || (strchr(argument, '=') && strpbrk(argument, " ("));
}

/* The script or module among an interpreter's arguments, or NULL. */
static const char *find_script(const char *argument, const char *end)
{
    while (argument && (argument = next_argument(argument, end))) {
        if (is_among(argument, inline_program_options) || is_joined_c(argument))
            return NULL;
        if (is_among(argument, options_with_value))
            argument = next_argument(argument, end);
        else if (text_after(argument, "-m") && argument[2])
            return argument + 2;
        else if (argument[0] && argument[0] != '-')
            return is_program_text(argument) ? NULL : argument;
    }
    return NULL;
}

static const char *find_python_file(const char *argument, const char *end)
{
    while ((argument = next_argument(argument, end))) {
        const char *extension = strrchr(argument, '.');

        if (argument[0] != '-' && extension && text_equal(extension, ".py"))
            return argument;
    }
    return NULL;
}

void command_name(char *out, size_t size, const char *arguments, size_t length, const char *comm)
{
    char program[NAME_SIZE];

    while (length > 0 && !arguments[length - 1])
        length--;

    const char *end = arguments + length;

    program_name(program, arguments, !next_argument(arguments, end));

    const bool interprets = is_among(program, interpreters) || is_among(program, shells);
    const char *script = interprets ? find_script(arguments, end) : NULL;
    const char *name = script ? base_name(script) : program;
    const char *inner = is_among(name, script_runners) ? find_python_file(script ? script : arguments, end) : NULL;

    if (inner)
        name = base_name(inner);
    text_copy(out, size, name[0] && !text_equal(name, "exe") ? name : comm);
}

enum role command_role(const char *arguments, const char *comm)
{
    /* A script's process is named after the script, and a login shell's first argument starts with a dash. */
    const char *program = base_name(arguments + (arguments[0] == '-'));

    if (is_among(comm, shells) || is_among(program, shells))
        return ROLE_SHELL;
    if (is_among(comm, inits))
        return ROLE_INIT;
    return is_among(comm, launchers) ? ROLE_LAUNCHER : ROLE_PROGRAM;
}

bool command_compiles(const char *command, const char *comm)
{
    static const char *const compilers[] = { "ninja", "nvcc",   "cicc",  "ptxas", "cudafe*",
                                             "cc1*",  "clang*", "hipcc", NULL };

    return is_among(comm, compilers) || strstr(command, "compile_worker");
}

bool command_is_worker(const char *command)
{
    static const char *const marks[] = { "multiprocessing.spawn",
                                         "multiprocessing.forkserver",
                                         "--multiprocessing-fork",
                                         "--local_rank",
                                         "--local-rank",
                                         "loky.backend",
                                         "pt_data_worker",
                                         "VLLM::",
                                         "sglang::" };

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(command, marks[i]))
            return true;
    return false;
}
