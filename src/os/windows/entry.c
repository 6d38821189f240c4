/* Where the program starts on Windows. It prepares what main takes for granted elsewhere. */
#include "os/windows/console.h"

#include <fcntl.h>
#include <io.h>
#include <winsock2.h>

int main(int argc, char **argv);
int wmain(int count, wchar_t **arguments);

/* Asks the C library to expand `*.csv`, which no shell does here. */
int _dowildcard = -1;

int wmain(int count, wchar_t **arguments)
{
    char **texts = calloc((size_t)count + 1, sizeof *texts);
    WSADATA sockets;

    /* No library comes from the current folder or the PATH, and no missing disk opens a dialog. */
    SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32);
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX);
    WSAStartup(MAKEWORD(2, 2), &sockets);
    _fmode = _O_BINARY;
    for (int fd = 0; fd < 3; fd++)
        _setmode(fd, _O_BINARY);
    console_prepare();
    for (int i = 0; i < count; i++)
        if (!texts || !(texts[i] = narrow_copy(arguments[i])))
            abort();
    return main(count, texts);
}
