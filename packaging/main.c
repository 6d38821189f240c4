#include "manual.h"

#include "model/alloc.h"
#include "model/text.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static const char *const names[] = { "man", "bash", "zsh", "fish" };
    static void (*const printers[])(void) = { print_man_page, print_bash_completion, print_zsh_completion,
                                              print_fish_completion };
    const int chosen = argc == 2 ? text_index(argv[1], names, COUNT_OF(names)) : -1;

    if (chosen < 0) {
        fputs("Usage: manual man|bash|zsh|fish\n", stderr);
        return 2;
    }
    printers[chosen]();
    return fflush(stdout) != 0;
}
