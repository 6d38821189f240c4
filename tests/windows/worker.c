/* A job for tests: prints its Windows pid, and lasts until its input ends. With "family" it has a child. */
#include <windows.h>

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *role = argc > 1 ? argv[1] : "";
    PROCESS_INFORMATION child;
    char program[MAX_PATH], line[] = "worker.exe child";

    GetModuleFileNameA(NULL, program, sizeof program);
    if (strcmp(role, "family") == 0 && !CreateProcessA(program, line, NULL, NULL, TRUE, 0, NULL, NULL,
                                                       &(STARTUPINFOA){ .cb = sizeof(STARTUPINFOA) }, &child))
        return 1;
    if (strcmp(role, "child") != 0)
        printf("%lu\n", GetCurrentProcessId());
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}
