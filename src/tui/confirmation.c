/* The question before a signal: gpuwhy's only action. */
#include "tui/overlays.h"

static const char *refusal_for(const struct ui *ui)
{
    static const char *const by_origin[ORIGIN_COUNT] = {
        [ORIGIN_SYSROOT] = "it was read from another root, where pids may differ",
        [ORIGIN_DEMO] = "it is part of the demo, and not a real process",
        [ORIGIN_FILE] = "it was read from a file",
        [ORIGIN_REMOTE] = "it was reported by an agent",
    };

    if (ui->read_only)
        return "gpuwhy runs with --read-only";
    return by_origin[ui->feed->playback ? ORIGIN_FILE : ui->report->snapshot->origin];
}

void confirmation_open(struct ui *ui, const struct proc *proc)
{
    struct confirmation *asked = &ui->confirmation;
    const char *refusal = refusal_for(ui);

    *asked = (struct confirmation){ .pid = proc->pid };
    if (!refusal)
        refusal = os_victim_pin(&asked->victim, proc->pid, proc->start);
    if (refusal) {
        ui_say(ui, true, "Will not signal pid %d: %s", proc->pid, refusal);
        return;
    }
    TEXT_COPY(asked->user, proc->user);
    TEXT_COPY(asked->command, proc->cmd);
    ui->overlay = OVERLAY_SIGNAL;
}

static void draw_choices(struct ui *ui, struct rect place)
{
    enum { NAME_WIDTH = 6 };

    for (int i = 0; i < OS_SIGNAL_COUNT; i++) {
        const bool chosen = i == ui->confirmation.signal;
        const struct rect row = cut_top(&place, 1);
        struct rect line = row;

        draw_sign(&ui->screen, &line, (struct look){ chosen ? "▸" : "", INK_ACCENT });
        draw_in(&ui->screen, cut_left(&line, NAME_WIDTH), BOLD, os_signals[i].name);
        draw_in(&ui->screen, line, INK_DIM, os_signals[i].effect);
        if (chosen)
            screen_back(&ui->screen, row, SELECTED);
    }
}

void confirmation_draw(struct ui *ui, struct rect body)
{
    enum { WIDTH = 62, COMMAND_ROWS = 3, OTHER_ROWS = 4 };
    static const char keys[] = "y sends it · Esc cancels · ↑↓ another signal";
    struct screen *screen = &ui->screen;
    const struct confirmation *asked = &ui->confirmation;
    const int command_rows =
        clamped(draw_rows_for(screen, smaller(WIDTH, body.w - 2) - 2, asked->command), 1, COMMAND_ROWS);
    struct rect place =
        overlay_box(ui, body, WIDTH, command_rows + OS_SIGNAL_COUNT + OTHER_ROWS, "Signal", INK_WARNING);
    const bool roomy = place.h >= command_rows + OS_SIGNAL_COUNT + OTHER_ROWS;
    char text[128];

    cut_left(&place, 1);
    cut_right(&place, 1);
    TEXT_FORMAT(text, "Send SIG%s to pid %d, of user %s?", os_signals[asked->signal].name, asked->pid, asked->user);
    if (draw_measure(screen, text) > place.w)
        TEXT_FORMAT(text, "%s pid %d?", os_signals[asked->signal].name, asked->pid);
    draw_in(screen, cut_top(&place, 1), INK_WARNING | BOLD, text);
    draw_in(screen, cut_bottom(&place, 1), INK_ACCENT,
            place.w >= draw_measure(screen, keys) ? keys : "y: yes · Esc: no");
    draw_wrapped(screen, cut_top(&place, command_rows), INK_TEXT, asked->command);
    cut_top(&place, 1);
    if (roomy)
        draw_choices(ui, place);
}

static void send(struct ui *ui)
{
    const struct confirmation *asked = &ui->confirmation;
    const struct os_signal *signal = &os_signals[asked->signal];
    const char *failure = os_victim_signal(&asked->victim, signal);

    if (failure)
        ui_say(ui, true, "Could not signal pid %d: %s", asked->pid, failure);
    else
        ui_say(ui, false, "Sent SIG%s to pid %d", signal->name, asked->pid);
}

void confirmation_press(struct ui *ui, int key)
{
    struct cursor choice = { .at = ui->confirmation.signal, .count = OS_SIGNAL_COUNT, .shown = OS_SIGNAL_COUNT };

    if (cursor_press(&choice, key)) {
        ui->confirmation.signal = choice.at;
        return;
    }
    /* Only y: Enter is pressed out of habit. */
    if (key == 'y' || key == 'Y')
        send(ui);
    else
        ui_say(ui, false, "No signal was sent");
    os_victim_release(&ui->confirmation.victim);
    ui->overlay = OVERLAY_NONE;
}
