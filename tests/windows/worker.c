/* A job for tests: prints its Windows pid, and lasts until its input ends. With "spin" it has a child that spins. */
#include <windows.h>

#include <stdio.h>
#include <string.h>

static DWORD WINAPI spin(void *unused)
{
    for (volatile unsigned turns = 0;; turns++)
        (void)unused;
    return 0;
}

int main(int argc, char **argv)
{
    const char *role = argc > 1 ? argv[1] : "";
    PROCESS_INFORMATION child;
    char program[MAX_PATH], line[] = "worker.exe child";

    GetModuleFileNameA(NULL, program, sizeof program);
    if (strcmp(role, "spin") == 0 && !CreateProcessA(program, line, NULL, NULL, TRUE, 0, NULL, NULL,
                                                     &(STARTUPINFOA){ .cb = sizeof(STARTUPINFOA) }, &child))
        return 1;
    if (strcmp(role, "child") == 0)
        CreateThread(NULL, 0, spin, NULL, 0, NULL);
    else
        printf("%lu\n", GetCurrentProcessId());
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}
