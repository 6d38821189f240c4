"""However the terminal UI ends or stops, the terminal is left as it was found."""

import resource
import signal

import pytest

from support.driver import Driver
from support.product import GPUWHY
from support.terminal import CTRL_C, CTRL_L, CTRL_Z, ENTER, Terminal

DEMO = "--demo=healthy"


@pytest.fixture(autouse=True)
def no_core_files():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.mark.parametrize("key", ["q", CTRL_C, "?q", "/" + CTRL_C])
def test_quitting_restores_it(key):
    with Terminal(DEMO) as terminal:
        terminal.wait_for("WHY")
        assert not terminal.is_restored()
        terminal.press(key)
        assert terminal.wait_for_exit() == 0 and terminal.is_restored()


@pytest.mark.parametrize("name", "INT TERM HUP QUIT ABRT SEGV BUS FPE ILL USR1 ALRM XCPU RTMIN".split())
def test_a_signal_restores_it(name):
    with Terminal(DEMO) as terminal:
        terminal.wait_for("WHY")
        terminal.process.send_signal(signal.Signals["SIG" + name])
        assert (terminal.wait_for_exit() == 0) == (name == "INT")
        assert terminal.is_restored()


@pytest.mark.parametrize("shield", ["", "trap '' HUP;"])
def test_a_closed_terminal_ends_it(shield):
    with Terminal(program=["sh", "-c", f'{shield} exec "$0" {DEMO}', GPUWHY]) as terminal:
        terminal.wait_for("WHY")
        terminal.hang_up()
        assert terminal.process.wait(30) in (0, 128 + signal.SIGHUP, -signal.SIGHUP)


def test_ctrl_z_hands_it_to_the_shell_and_fg_takes_it_back():
    with Terminal(program=["sh", "-i"], env={"PS1": "ready> "}) as terminal:
        terminal.wait_for("ready>")
        # The inner shell stands for make or sudo: the whole job must stop.
        terminal.press(f"sh -c '\"{GPUWHY}\" {DEMO}; echo ended $?'" + ENTER)
        terminal.wait_for("WHY")
        terminal.press(CTRL_Z)
        terminal.wait_until(lambda: b"Stopped" in terminal.output and terminal.is_restored())
        terminal.screen.reset()
        terminal.press("fg" + ENTER)
        terminal.wait_for("WHY", "q quit")
        assert not terminal.is_restored()
        terminal.press("q")
        terminal.wait_until(lambda: terminal.output.endswith(b"ended 0\r\nready> ") and terminal.is_restored())


def test_ctrl_l_repaints_everything():
    with Terminal(DEMO, "--interval", "60s") as terminal:
        terminal.wait_for("WHY", "q quit")
        terminal.screen.reset()
        terminal.press(CTRL_L)
        terminal.wait_for("WHY", "q quit")


def test_keys_work_while_the_driver_hangs_at_its_start(tmp_path):
    driver = Driver(tmp_path)
    driver.hang()
    with Terminal(env=driver.env) as terminal:
        terminal.wait_for("gpuwhy")
        terminal.press("?")
        terminal.wait_for("Ctrl-L")
        terminal.press(CTRL_C)
        assert terminal.wait_for_exit() == 0 and terminal.is_restored()


def test_a_dumb_terminal_gets_plain_text():
    with Terminal(DEMO, env={"TERM": "dumb"}) as terminal:
        terminal.wait_for_exit()
        assert b"H100" in terminal.output and b"\033" not in terminal.output
