#include "cli/screen.h"

#include "cli/commands.h"

/* A shell reports a program that a signal ended as this plus the signal's number. */
enum { EXIT_BY_SIGNAL = 128 };

struct tui_settings screen_settings(const struct options *options)
{
    return (struct tui_settings){
        .interval = options->interval,
        .theme = options->theme,
        .color = options->color,
        .graphs = options->graphs,
        .read_only = options->read_only,
        .no_mouse = options->no_mouse,
        .warning = options->warning,
    };
}

int screen_exit_code(int ending)
{
    if (ending == TUI_NO_TERMINAL)
        return fail_with("this terminal cannot be taken over for a full screen. Try --plain.");
    return ending ? EXIT_BY_SIGNAL + ending : 0;
}

int show_screen(const struct tui_feed *feed, const struct options *options)
{
    const struct tui_settings settings = screen_settings(options);

    return screen_exit_code(tui_run(feed, &settings));
}
