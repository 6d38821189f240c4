/* Spends its time as told, in functions of known names: burner ACT SECONDS [ACT SECONDS]... */
#include "burn.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void decode_as_cpp(double seconds) __asm__("_ZN6loader6decodeEd");

void decode_as_cpp(double seconds)
{
    burn(seconds);
}

static void tokenize(double seconds)
{
    burn(seconds);
}

static void prepare_batch(double seconds)
{
    tokenize(seconds);
}

static void *augment(void *seconds)
{
    pthread_setname_np(pthread_self(), "aug;\033[1m");
    burn(*(const double *)seconds);
    return NULL;
}

static void in_thread(double seconds)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, augment, &seconds) == 0)
        pthread_join(thread, NULL);
}

static void in_child(double seconds)
{
    if (fork() == 0) {
        burn(seconds);
        _exit(0);
    }
    wait(NULL);
}

static void rest(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*act)(double seconds);
    } acts[] = { { "nested", prepare_batch }, { "cpp", decode_as_cpp }, { "library", burn_in_library },
                 { "thread", in_thread },     { "child", in_child },    { "sleep", rest } };

    for (int word = 1; word + 1 < argc; word += 2)
        for (size_t i = 0; i < sizeof acts / sizeof *acts; i++)
            if (strcmp(argv[word], acts[i].name) == 0)
                acts[i].act(strtod(argv[word + 1], NULL));
    return 0;
}
