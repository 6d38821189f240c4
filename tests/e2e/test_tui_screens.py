"""The terminal UI's views and keys, on the real binary in a terminal emulator."""

import os
import random
import re
import subprocess

import pytest

from support import terminal as keys
from support.driver import GPU_IS_LOST, H100, Driver
from support.terminal import DOWN, END, ENTER, ESCAPE, HOME, LEFT, PAGE_DOWN, PAGE_UP, TAB, UP, Terminal, click, wheel

SIZES = [(80, 24), (120, 40), (250, 70)]
STARVED = "--demo=cpu-quota-throttled"
every_size = pytest.mark.parametrize("size", SIZES, ids=lambda size: "%dx%d" % size)


def selected(terminal):
    """What follows the selection's marker."""
    return next((line.split("▸")[1] for line in terminal.lines if "▸" in line), "")


def wait_selected(terminal, pattern):
    terminal.wait_until(lambda: re.match(pattern, selected(terminal)), f"the selection {pattern!r}")


def gpu_rows(terminal):
    return [int(index) for index in re.findall(r"[●▲✖◆?z] +(\d+) +(?:H100 \S+ \S+ +)?\d+%", terminal.text)]


def wait_in_order(terminal, *texts):
    terminal.wait_until(lambda: re.search(".*".join(texts), terminal.text, re.S), f"{texts} in order")


def waiting_process(name, *more):
    """A real process of that name, which ends when its input is closed."""
    return subprocess.Popen([name, *more], executable="cat", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)


@pytest.fixture
def node(tmp_path):
    """Eight busy GPUs and three real processes: alpha holds the most memory, and gamma the least."""
    driver = Driver(tmp_path, H100, count=8)
    driver.children = [waiting_process(name, *"-" * 150, f"tail-of-{name}") for name in ("alpha", "beta", "gamma")]
    for gpu in driver.gpus:
        gpu.busy()
    for index, child in enumerate(driver.children):
        driver.gpus[2 - index].add_process(child.pid, vram_mb=30000 - 10000 * index)
    yield driver
    for child in driver.children:
        child.communicate()


@every_size
def test_the_first_screen_has_the_verdict_eight_gpus_and_processes(size):
    with Terminal(STARVED, size=size) as terminal:
        terminal.wait_for("DEMO", "WHY", "COMMAND", "python", "q quit")
        assert "▲" in "".join(terminal.lines[1:3]) and "throttled" in " ".join(terminal.lines[1:5])
        assert gpu_rows(terminal) == list(range(8))


@every_size
def test_each_view_opens_is_labelled_a_demo_and_closes(size):
    tours = [
        ("g" + ENTER, "next GPU", "Links and health"),
        ("h" + ENTER, "What to do", "threshold"),
        ("p" + ENTER, "next job", "Process tree"),
        ("e", "Events", "goes on"),
        ("d", "Sources", "demo"),
        ("?", "Keys", "Ctrl-L"),
    ]
    with Terminal(STARVED, size=size) as terminal:
        terminal.wait_for("WHY")
        for opening, first, further_down in tours:
            terminal.press(opening)
            terminal.wait_for(first, "DEMO")
            terminal.wait_until(lambda: further_down in terminal.text or terminal.press(DOWN), further_down)
            terminal.press(HOME)
            terminal.wait_for(first)
            terminal.press(ESCAPE)
            terminal.wait_gone(first)
            terminal.wait_for("WHY")


@every_size
def test_keys_move_within_and_between_panels(size):
    steps = [(HOME, 0), ("j", 1), (DOWN, 2), ("k", 1), (UP, 0), (END, 7), (PAGE_UP, 0), (PAGE_DOWN, 7)]
    with Terminal(STARVED, size=size) as terminal:
        terminal.wait_for("WHY")
        for key, index in steps:
            terminal.press(key)
            wait_selected(terminal, rf". +{index} ")
        for key, row in [(TAB, r"▲ \D"), (TAB, r" *\d{3}"), (TAB, r". +7 "), (keys.BACK_TAB, r" *\d{3}")]:
            terminal.press(key)
            wait_selected(terminal, row)


@every_size
def test_time_can_be_paused_stepped_through_and_zoomed(size):
    with Terminal(STARVED, size=size) as terminal:
        terminal.wait_for("WHY")
        terminal.press(" ")
        terminal.wait_for("PAUSED", "still sampling")
        terminal.press(LEFT, "[")
        terminal.wait_for("HISTORY", "by job", "pod/llama-ft-0")
        terminal.press("}", ENTER, "z")
        terminal.wait_for("last 5m")
        terminal.press("Z", "-")
        terminal.wait_for("last 2m", "500ms")


@every_size
def test_processes_are_sorted_filtered_and_grouped(node, size):
    with Terminal(size=size, env=node.env) as terminal:
        wait_in_order(terminal, "VRAM▾", "alpha -", "beta -", "gamma -")
        terminal.press("pr")
        wait_in_order(terminal, "VRAM▴", "gamma -", "beta -", "alpha -")
        terminal.press("SS")
        wait_in_order(terminal, "GPU▴", "gamma -", "beta -", "alpha -")
        terminal.press("s", "/OF-BETAq", keys.BACKSPACE, ENTER)
        terminal.wait_gone("alpha -")
        terminal.press("c")
        terminal.wait_for("BUSY▾", "tail-of-beta")
        terminal.press("c", ESCAPE, "tt")
        terminal.wait_for("by user", "3 processes")


def test_the_mouse_selects_opens_sorts_and_scrolls(node):
    with Terminal(env=node.env) as terminal:
        terminal.wait_for("gamma")
        terminal.press(click(*terminal.find("PID")))
        terminal.wait_for("PID▴")
        terminal.press(click(*terminal.find("● 3")))
        wait_selected(terminal, r". 3 ")
        terminal.press(wheel(*terminal.find("● 1")))
        wait_selected(terminal, r". 4 ")
        terminal.press(click(*terminal.find("● 4")))
        terminal.wait_for("GPU 4  NVIDIA H100")
        terminal.press(click(*terminal.find("quit")))
        assert terminal.wait_for_exit() == 0


def test_a_confirmed_signal_reaches_its_process_unless_read_only(node):
    with Terminal("--read-only", env=node.env) as terminal:
        terminal.wait_for("alpha")
        terminal.press("px")
        terminal.wait_for("Will not signal", "--read-only")
    with Terminal(env=node.env) as terminal:
        terminal.wait_for("alpha")
        terminal.press("px")
        terminal.wait_for(f"Send SIGTERM to pid {node.children[0].pid}")
        assert node.children[0].poll() is None
        terminal.press("y")
        terminal.wait_until(lambda: node.children[0].poll() == -15)
    assert [child.poll() for child in node.children[1:]] == [None, None]


def test_lost_and_hung_gpus_are_named_while_the_rest_update(node):
    with Terminal("--interval", "100ms", env=node.env) as terminal:
        terminal.wait_for("alpha")
        node.gpus[3].fail(GPU_IS_LOST)
        node.gpus[5].hang()
        terminal.wait_until(lambda: len(re.findall(r"✖ [35] +LOST", terminal.text)) == 2)
        node.gpus[7].set(util_pct=73)
        terminal.wait_for(" 73%")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0


def test_a_command_line_cannot_drive_the_terminal(node):
    with waiting_process(b"odd\033]0;title\a\xff\x9b2J") as child:
        node.gpus[0].add_process(child.pid, vram_mb=70000)
        with Terminal(env=node.env) as terminal:
            terminal.wait_for("odd", "q quit")
            assert "\033]0;" not in terminal.output.decode("utf-8") and terminal.screen.title == ""


def test_without_a_gpu_it_says_why_and_shows_no_readings(tmp_path):
    with Terminal("--sysroot", tmp_path, env=Driver(tmp_path, count=0).env) as terminal:
        terminal.wait_for("Sources", "nvml", "GPU")
        assert "WHY" not in terminal.text and "DEMO" not in terminal.text


def test_a_driver_fault_without_gpus_opens_its_hint():
    with Terminal("--demo=driver-mismatch") as terminal:
        terminal.wait_for("Sources")
        terminal.press(ENTER)
        terminal.wait_for("What to do", "DEMO")


def test_many_gpus_fold_and_scroll(tmp_path):
    with Terminal(env=Driver(tmp_path / "16", count=16).env) as terminal:
        terminal.wait_until(lambda: sorted(gpu_rows(terminal)) == list(range(16)))
    with Terminal(env=Driver(tmp_path / "64", count=64).env) as terminal:
        terminal.wait_for("1/64")
        terminal.press(END)
        terminal.wait_until(lambda: 63 in gpu_rows(terminal) and 0 not in gpu_rows(terminal))


def test_mig_instances_fold():
    with Terminal("--demo=mig", size=(120, 70)) as terminal:
        terminal.wait_for("└")
        terminal.press("m")
        terminal.wait_gone("└")


def test_it_follows_a_resize_down_to_20x5_and_back():
    with Terminal(STARVED, size=(120, 40)) as terminal:
        terminal.wait_for("╭")
        terminal.resize(20, 5)
        terminal.wait_until(lambda: "DEMO" in terminal.lines[0] and "▲" in terminal.lines[1] and gpu_rows(terminal))
        terminal.resize(80, 24)
        terminal.wait_until(lambda: len(gpu_rows(terminal)) == 8 and "q quit" in terminal.lines[23])


@pytest.mark.parametrize(
    "args, env, present, absent",
    [
        ([], {}, rb"38;2;", rb"38;5;"),
        ([], {"COLORTERM": ""}, rb"38;5;", rb"38;2;"),
        ([], {"COLORTERM": "", "TERM": "never-heard-of"}, rb"33m", rb"38;[25];\d+[;m]"),
        ([], {"NO_COLOR": "1"}, "▲".encode(), rb"[\[;][349]\d(;\d+)*m"),
        (["--color", "256"], {"NO_COLOR": "1"}, rb"38;5;", rb"38;2;"),
        (["--theme", "light"], {}, rb"154;98;0", rb"242;189;87"),
        (["--theme", "colorblind"], {}, rb"240;228;66", rb"127;216;143"),
        ([], {"LC_ALL": "C"}, rb"!", rb"[\x80-\xff]"),
        (["--graphs", "ascii"], {}, rb"!", rb"[\x80-\xff]"),
        (["--graphs", "block"], {}, "█".encode(), rb"\xe2[\xa0-\xa3]"),
        (["--no-mouse"], {}, rb"\xe2[\xa0-\xa3]", rb"\?1000h"),
    ],
)
def test_it_uses_only_what_the_terminal_has(args, env, present, absent):
    with Terminal(STARVED, *args, size=(120, 40), env=env) as terminal:
        for key, text in [("", "COMMAND"), ("p" + ENTER, "its time goes"), ("h" + ENTER, "Evidence"), ("?", "Ctrl-L")]:
            terminal.press(key)
            terminal.wait_for(text)
        assert re.search(present, terminal.output) and not re.search(absent, terminal.output)


def test_it_turns_light_when_the_terminal_answers_that_it_is():
    with Terminal(STARVED) as terminal:
        terminal.wait_for("WHY")
        assert b"\033]11;?" in terminal.output
        terminal.press("\033]11;rgb:ffff/ffff/ffff\033\\")
        terminal.wait_until(lambda: b"154;98;0" in terminal.output)


def test_view_state_is_kept_and_a_damaged_file_is_only_a_warning(tmp_path):
    env, saved = {"XDG_STATE_HOME": str(tmp_path / "state")}, tmp_path / "state/gpuwhy/view"
    with Terminal(STARVED, env=env) as terminal:
        terminal.wait_for("VRAM▾")
        terminal.press("sq")
        assert terminal.wait_for_exit() == 0
    assert os.listdir(saved.parent) == ["view"]
    saved.write_text(saved.read_text().replace("group none", "group \0"))
    with Terminal(STARVED, env=env, size=(200, 40)) as terminal:
        terminal.wait_for("CPU▾", "view, line 3")


def test_a_damaged_configuration_is_shown(tmp_path):
    (tmp_path / "config").write_text("# mine\nno-such-option\n")
    with Terminal(STARVED, "--config", tmp_path / "config", size=(200, 40)) as terminal:
        terminal.wait_for("WHY", "no-such-option")


@every_size
def test_frames_sent_as_differences_add_up_to_a_whole_one(size):
    def cells():
        rows = (terminal.screen.buffer[y] for y in range(size[1]))
        return [[(row[x].data, row[x].bg, row[x].data != " " and row[x].fg) for x in range(size[0])] for row in rows]

    def finish_with(keys):
        """The filter's prompt shows that every key before it has been answered."""
        terminal.press(*keys, "/")
        terminal.wait_for("Esc clears it")
        terminal.press(ENTER)
        terminal.wait_for("q quit")

    chance = random.Random(1)
    with Terminal("--demo=mixed", "--interval", "60s", size=size) as terminal:
        terminal.wait_for("WHY")
        terminal.press("[")
        for _ in range(8):
            finish_with(chance.choices([*"ghptcjjjk[[]", ENTER, wheel(5, 9), wheel(5, 9, down=False)], k=12) + ["["])
            patched = cells()
            terminal.screen.reset()
            finish_with([keys.CTRL_L])
            assert [(y, a, b) for y, rows in enumerate(zip(cells(), patched)) for a, b in zip(*rows) if a != b] == []


@pytest.mark.parametrize("seed, demo", list(enumerate(["--demo", "--demo=many-gpus", "--demo=mig", "--demo=laptop"])))
def test_random_keys_and_sizes_never_crash_it(seed, demo):
    chance = random.Random(seed)
    named = [UP, DOWN, LEFT, keys.RIGHT, HOME, END, PAGE_UP, PAGE_DOWN, ESCAPE, ENTER, ENTER, TAB, keys.CTRL_L]
    noise = sorted(set(range(256)) - set(b"qQ\x03\x1a\x1c"))
    with Terminal(demo) as terminal:
        terminal.wait_for("DEMO")
        for _ in range(40):
            terminal.resize(*chance.choice([*SIZES, (20, 5), (chance.randint(1, 200), chance.randint(1, 60))]))
            # Clicks stay left of the footer's "quit".
            mouse = [click(chance.randrange(8), chance.randrange(50)), wheel(*chance.choices(range(70), k=2))]
            terminal.press(*chance.choices([*named, *mouse, *"gphed?/sSrtcxmzZ []{}nN+-y語"], k=12))
            os.write(terminal.fd, bytes(chance.choices(noise, k=3)))
            terminal.read(0.02, emulate=False)
        # A broken mouse report may swallow three bytes.
        terminal.press(keys.CTRL_C * 4)
        assert terminal.wait_for_exit() == 0 and keys.RETURN_SCREEN in terminal.output
