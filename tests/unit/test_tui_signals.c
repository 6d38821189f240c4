/* The only process that these tests ever confirm a signal for is a child of their own. */
#include "unit.h"

#include "os/file.h"
#include "tui_rig.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t start_of(int pid)
{
    char stat[1024];

    os_read(stat, sizeof stat, "", "/proc/%d/stat", pid);

    const char *at = strrchr(stat, ')');

    for (int field = 2; at && field < 22; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

struct scene {
    struct rig *rig;
    struct proc *proc;
    int child;
};

static struct scene stage(void)
{
    struct scene scene = { .child = fork() };

    assert_true(scene.child >= 0);
    if (scene.child == 0) {
        sleep(60);
        _exit(0);
    }
    scene.rig = rig_new(1, false);
    scene.proc = rig_add_proc(scene.rig, scene.child, 0, "ml", "python train.py", 100);
    scene.proc->start = start_of(scene.child);
    return scene;
}

/* The signal that ended the child: SIGUSR1, sent here, unless it had already been sent a fatal one. */
static int finish(struct scene scene)
{
    int status = 0;

    kill(scene.child, SIGUSR1);
    waitpid(scene.child, &status, 0);
    rig_free(scene.rig);
    return WTERMSIG(status);
}

TEST(a_signal_is_sent_once_it_is_confirmed)
{
    const struct scene scene = stage();

    assert_contains(rig_press(scene.rig, "px"), "Send SIGTERM to pid");
    assert_contains(rig_row(scene.rig, "│ python"), "python train.py");
    assert_contains(rig_press(scene.rig, "jy"), "Sent SIGKILL");
    assert_int_equal(finish(scene), SIGKILL);
}

TEST(nothing_but_y_confirms)
{
    const struct scene scene = stage();

    assert_contains(rig_press(scene.rig, "px\r"), "No signal was sent");
    assert_contains(rig_press(scene.rig, "x\033[<0;40;12M"), "No signal was sent");
    assert_contains(rig_press(scene.rig, "x\033[200~y\033[201~"), "Send SIGTERM");
    assert_int_equal(finish(scene), SIGUSR1);
}

TEST(a_pid_with_another_start_time_is_refused)
{
    const struct scene scene = stage();

    scene.proc->start--;
    assert_contains(rig_press(scene.rig, "px"), "another process has its pid");
    scene.proc->start = 0;
    assert_contains(rig_press(scene.rig, "yx"), "cannot be seen from here");
    assert_int_equal(finish(scene), SIGUSR1);
}

TEST(a_victim_that_ends_during_the_question_is_not_replaced)
{
    const struct scene scene = stage();

    rig_press(scene.rig, "px");
    kill(scene.child, SIGKILL);
    waitpid(scene.child, NULL, 0);
    assert_contains(rig_press(scene.rig, "y"), "it has ended");
    rig_free(scene.rig);
}

TEST(only_this_machines_live_processes_may_be_signalled)
{
    const struct scene scene = stage();

    for (enum origin origin = ORIGIN_LIVE + 1; origin < ORIGIN_COUNT; origin++) {
        scene.rig->snapshot->origin = origin;
        assert_contains(rig_press(scene.rig, "px"), "Will not signal");
    }
    scene.rig->snapshot->origin = ORIGIN_LIVE;
    scene.rig->ui->read_only = true;
    assert_contains(rig_press(scene.rig, "x"), "--read-only");
    assert_int_equal(finish(scene), SIGUSR1);
}

TEST(init_itself_and_kernel_threads_cannot_even_be_pinned)
{
    enum { KTHREADD = 2 };
    struct os_victim victim;
    char name[32];

    assert_contains(os_victim_pin(&victim, 1, start_of(1)), "init");
    assert_contains(os_victim_pin(&victim, getpid(), start_of(getpid())), "itself");
    if (!os_read_line(name, sizeof name, "", "/proc/%d/comm", KTHREADD) || strcmp(name, "kthreadd") != 0)
        skip();
    assert_contains(os_victim_pin(&victim, KTHREADD, start_of(KTHREADD) + 1), "kernel thread");
}

TEST(the_smallest_terminal_still_names_the_victim_and_the_way_out)
{
    const struct scene scene = stage();
    char question[32];

    TEXT_FORMAT(question, "TERM pid %d?", scene.child);
    rig_resize(scene.rig, 20, 5);
    assert_contains(rig_press(scene.rig, "px"), question);
    assert_contains(scene.rig->text, "python train.py");
    assert_contains(scene.rig->text, "y: yes · Esc: no");
    assert_int_equal(finish(scene), SIGUSR1);
}

TEST(another_users_process_is_refused_before_the_question)
{
    enum { NOBODY = 65534 };

    if (geteuid() != 0)
        skip();

    const struct scene scene = stage();
    const int asker = fork();
    struct os_victim victim;
    int status = -1;

    if (asker == 0)
        _exit(setuid(NOBODY) != 0 || !os_victim_pin(&victim, scene.child, scene.proc->start));
    waitpid(asker, &status, 0);
    assert_int_equal(status, 0);
    assert_int_equal(finish(scene), SIGUSR1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signal_is_sent_once_it_is_confirmed),
        cmocka_unit_test(nothing_but_y_confirms),
        cmocka_unit_test(a_pid_with_another_start_time_is_refused),
        cmocka_unit_test(a_victim_that_ends_during_the_question_is_not_replaced),
        cmocka_unit_test(only_this_machines_live_processes_may_be_signalled),
        cmocka_unit_test(init_itself_and_kernel_threads_cannot_even_be_pinned),
        cmocka_unit_test(the_smallest_terminal_still_names_the_victim_and_the_way_out),
        cmocka_unit_test(another_users_process_is_refused_before_the_question),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
