/* What the files of this folder share. The program speaks UTF-8, errno and descriptors; Windows does none of them. */
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <stdbool.h>
#include <stdint.h>

enum { WIDE_SIZE = 2048 };

/* Text by value, for use inside one expression. What does not fit, or is not UTF-8, becomes "". */
struct wide {
    wchar_t text[WIDE_SIZE];
};

struct wide widen(const char *text);
/* The same for a file's name, which may then be longer than 260 characters. */
struct wide wide_path(const char *path);
/* length may be -1, for a string. What does not fit is cut, and gives false. */
bool narrow(char *out, size_t size, const wchar_t *text, int length);
/* To be freed. NULL for want of memory. */
char *narrow_copy(const wchar_t *text);

/* Sets errno from the last error unless ok, and returns ok. */
bool succeeded(bool ok);
HANDLE handle_of(int fd);
/* Others may read, write, rename or delete the file meanwhile. A new one is private. Gives a descriptor, or -1. */
int open_file(const char *path, DWORD access, DWORD disposition, DWORD flags);
/* A second descriptor for a standard stream, or -1. */
int copy_stream(DWORD which);
/* Gives up what os_claim took for fd. */
void release_claim(int fd);
/* For this user and the system alone. NULL when that cannot be told, which means the folder's usual rights. */
SECURITY_ATTRIBUTES *private_rights(void);

/* With room for the SID that it points to. */
union token_user {
    TOKEN_USER token;
    char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
};

/* A FILETIME counts 100 ns; as a date, since 1601. */
uint64_t ticks_of(FILETIME time);
double wall_time_of(FILETIME time);
/* A process's start, as struct proc has it, from the date of its creation. */
uint64_t start_of(uint64_t created_ticks);
/* What a wait takes for a deadline on os_monotonic. */
DWORD milliseconds_until(double deadline);

/* A function of a library in the system's own folder, which stays loaded; or NULL. Cast it before calling. */
void (*system_function(const wchar_t *library, const char *symbol))(void);
