"""The command line, the configuration file and the reports' shape."""

import subprocess

import pytest

from support import product
from support.agent import agent
from support.cards import H100
from support.driver import Driver


@pytest.mark.parametrize(
    "args, said",
    [
        (["--frobnicate"], "there is no option --frobnicate"),
        (["chekc"], "there is no command 'chekc'"),
        (["check", "extra"], "does not take the argument 'extra'"),
        (["--interval"], "--interval: it needs a value"),
        (["--interval", "--json"], "--interval: it needs a value"),
        (["--interval", "fast"], "'fast' is not a length of time"),
        (["--interval", "10ms"], "the least is 50ms"),
        (["check", "--for", "-3s"], "not a length of time"),
        (["check", "--for=1e99"], "not a length of time"),
        (["--graphs", "dots"], "not one of auto|braille|block|ascii"),
        (["--ignore", "nope"], "there is no rule 'nope'"),
        (["--ignore", "gpu-parked:x"], "'x' is not a GPU's number"),
        (["--threshold", "starved-pct=much"], "needs a number above 0"),
        (["check", "--only", "jobs"], "the one choice is hardware"),
        (["--demo", "healthy"], "did you mean --demo=healthy?"),
        (["--demo=nope"], "there is no scenario 'nope'"),
        (["--sysroot", "/no/such/path"], "--sysroot: cannot read /no/such/path"),
        (["--kernel-log", "/no/such/path"], "--kernel-log: cannot read /no/such/path"),
        (["--config", "/no/such/path"], "cannot read /no/such/path"),
        (["doctor", "--log", "x"], "--log goes with: gpuwhy itself, check"),
        (["--dump", "x"], "--dump goes with: doctor"),
        (["rules", "\033[2J"], "there is no rule '\ufffd[2J'"),
    ],
)
def test_bad_usage_exits_3_and_names_the_cause(args, said):
    result = product.run(*args)
    assert (result.returncode, result.stdout) == (3, "")
    assert said in result.stderr


@pytest.mark.parametrize("scenario, code", [("healthy", 0), ("nvlink-health", 1), ("gpu-lost", 2)])
def test_check_exits_by_the_verdict(scenario, code):
    result = product.run("check", f"--demo={scenario}", "--for", "0")
    assert result.returncode == code
    assert result.stdout.startswith("DEMO")


def test_without_a_gpu_nothing_is_made_up(tmp_path):
    result = product.run("check", "--sysroot", tmp_path, "--for", "0", env=Driver(tmp_path, H100, count=0).env)
    assert result.returncode == 3
    assert "No GPU found" in result.stdout and "--demo" in result.stdout


def test_make_run_starts_the_demo_only_without_a_gpu(tmp_path):
    def first_line(count):
        folder = tmp_path / str(count)
        folder.mkdir()
        config = folder / "gpuwhy" / "config"
        config.parent.mkdir()
        config.write_text(f"sysroot = {folder}\n")
        env = product.environment({**Driver(folder, H100, count=count).env, "XDG_CONFIG_HOME": str(folder)})
        command = [product.ROOT / "scripts" / "run", product.GPUWHY]
        return subprocess.run(command, env=env, capture_output=True, text=True).stdout.splitlines()[0]

    assert "Starting the demo" in first_line(0)
    assert first_line(1).startswith("OK")


def test_the_report_has_the_keys_and_types_that_typed_clients_expect():
    report = product.report("--mock=confirmed-throttle", "-refresh", "2s")
    gpu, hint = report["gpus"][3], report["hints"][0]
    assert (report["schema"], report["origin"], report["verdict"]["status"]) == (1, "demo", "critical")
    for value in gpu["vram_used_mb"], gpu["temp_c"], gpu["clocks_mhz"]["graphics"], gpu["throttle_reasons"]:
        assert type(value) is int
    assert gpu["fan_pct"] is None
    assert report["health_signals"][3]["remapped_rows_pending"] is False
    assert (hint["name"], hint["gpus"], hint["pids"]) == ("confirmed-throttle", [3], [41213])
    assert set(hint["evidence"][0]) == {"metric", "value", "threshold", "unit", "msg", "scope", "gpu"}
    assert report["jobs"][0]["gpus"] == list(range(8))


def test_a_command_line_stays_text(tmp_path):
    hostile = b'evil\033]0;owned\007 "q" \\ \xff\xc2\x9b end'
    driver = Driver(tmp_path, H100, count=1)
    with subprocess.Popen([hostile, "60"], executable="sleep") as child:
        try:
            driver.gpus[0].busy().add_process(child.pid, vram_mb=100)
            command = product.report(env=driver.env)["procs"][0]["cmd"]
            plain = product.run("--plain", env=driver.env).stdout
        finally:
            child.kill()
    if command is None:
        pytest.skip("in a PID namespace, a process without a GPU device is not believed")
    assert command == 'evil\ufffd]0;owned\ufffd "q" \\ \ufffd\ufffd end 60'
    assert command in plain


def test_the_configuration_file_sets_options_and_thresholds(tmp_path):
    config = tmp_path / "config"
    config.write_bytes(b"\xef\xbb\xbf# mine\r\n--ignore nvlink-health:4  # known\r\n\r\nsm-low-pct = 12\r\n")
    assert product.report("--demo=nvlink-health", "--config", config)["hints"] == []
    assert product.report("rules", "sm-underfilled", "--config", config)["thresholds"][0]["value"] == 12
    overridden = product.report("rules", "sm-underfilled", "--threshold", "sm-low-pct=9", "--config", config)
    assert overridden["thresholds"][0]["value"] == 9


@pytest.mark.parametrize("encoding, end", [("utf-8", "\r"), ("utf-16", "\r\n"), ("utf-16-le", "\n")])
def test_settings_tokens_and_hosts_are_read_however_they_were_saved(tmp_path, encoding, end):
    def saved(name, *lines):
        (tmp_path / name).write_bytes(end.join(lines).encode(encoding))
        return tmp_path / name

    config = saved("config", "# mine", "", "", "", "nonsense", "sm-low-pct = 12")
    assert "line 5: there is no setting" in product.run("rules", "--config", config).stderr
    assert product.report("rules", "sm-underfilled", "--config", config)["thresholds"][0]["value"] == 12
    with agent("--demo=healthy", token="sesame-sesame-sesame") as started:
        hosts, token = saved("hosts", "# rack 1", started.address), saved("token", "sesame-sesame-sesame", "")
        assert product.report("fleet", "--hosts", hosts, "--token-file", token, "--timeout=20s")["counts"]["ok"] == 1


def test_settings_as_people_type_them(tmp_path):
    (tmp_path / "config").write_text('SM-Low-Pct\u00a0= "12"\nkernel-log = ~/kern.log\n')
    (tmp_path / "kern.log").write_text("NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.\n")
    given, env = ("--config", tmp_path / "config"), {"HOME": str(tmp_path)}
    assert product.report("rules", "sm-underfilled", *given, env=env)["thresholds"][0]["value"] == 12
    assert [marker["code"] for marker in product.report("check", "--for=1s", *given, env=env)["markers"]] == [79]


def test_a_token_is_not_cut_short_at_a_nul(tmp_path):
    (tmp_path / "token").write_bytes(b"se\0same\n")
    done = product.run("agent", "--demo", "--for=0", "--socket", tmp_path / "s", "--token-file", tmp_path / "token")
    assert done.returncode == 3 and "one word" in done.stderr


def test_a_home_that_cannot_be_entered_is_no_damaged_configuration(tmp_path):
    (tmp_path / "gpuwhy").symlink_to("gpuwhy")  # fails for root too, as a closed folder would not
    assert product.run("rules", env={"XDG_CONFIG_HOME": str(tmp_path)}).stderr == ""


def test_a_damaged_configuration_warns_with_its_line_and_the_rest_counts(tmp_path):
    config = tmp_path / "config"
    config.write_bytes(b"interval = soon\n\0\1\2\ndemo\nignore = nvlink-health\n")
    result = product.run("check", "--demo=nvlink-health", "--for=0", "--config", config)
    assert result.returncode == 0
    for said in "line 1: interval: 'soon'", "line 2: there is no setting", "line 3: demo can only":
        assert said in result.stderr


def test_every_rule_has_a_page_and_a_scenario():
    scenarios = product.run("--demo=list").stdout.split()
    for rule in product.report("rules"):
        assert rule["command"] or rule["name"] in scenarios
        assert rule["remedy"].split()[0] in product.run("rules", rule["name"]).stdout


def test_doctor_names_the_rules_that_lack_their_readings():
    assert "gpu-ecc-errors" in product.report("doctor", "--demo=one-gpu", "--for=0")["rules_without_readings"]
    assert "gpu-ecc-errors" not in product.report("doctor", "--demo=healthy", "--for=0")["rules_without_readings"]


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        result = subprocess.run([product.GPUWHY, "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 3 and "No space left" in result.stderr
