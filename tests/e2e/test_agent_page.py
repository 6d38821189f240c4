"""The agent's page, in Chromium, against real agents."""

import os
import re
import signal
import time

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from support import tools
from support.agent import agent
from support.driver import H100, HW_THERMAL, Driver
from support.proctree import Tree
from support.waiting import wait_for

MARKUP = "</script><img src=x onerror=document.title=1>&amp;"

# Keeps the page's errors and requests, and each chart, where a test can see them.
WATCH = """
Object.assign(window, { errors: [], asked: [], plots: [] });
addEventListener("error", (event) => errors.push(event.message));
addEventListener("unhandledrejection", (event) => errors.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => errors.push(event.blockedURI));
const plainFetch = fetch;
window.fetch = (path, options) => (asked.push({ path, hidden: document.hidden }), plainFetch(path, options));
addEventListener("DOMContentLoaded", () => {
  window.uPlot = new Proxy(uPlot, { construct: (plain, given) => plots[plots.push(new plain(...given)) - 1] });
});
"""


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.run = browser.execute_script

    def open(self, served):
        self.browser.get(served.url + "/")

    def text(self, selector="main"):
        return self.run("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def find(self, selector):
        return wait_for(lambda: self.browser.find_elements("css selector", selector), selector)[0]

    def shows(self, words, selector="main"):
        wait_for(lambda: words in self.text(selector), f"'{words}' in {selector}")

    def busy_line(self):
        return self.run("return plots.find((plot) => plot.root.isConnected)?.data[1] ?? []")

    def wait_for_updates(self, count=3):
        asked = self.run("return asked.length")
        wait_for(lambda: self.run("return asked.length") > asked + 2 * count, "updates")

    def emulate(self, width, theme="light"):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = os.environ.get("CHROMIUM") or tools.require("chromium")
    for flag in ["headless", "disable-gpu", "disable-component-update", "no-proxy-server"]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(service=Service(tools.require("chromedriver")), options=options) as started:
        started.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": WATCH})
        yield started


@pytest.fixture
def page(browser):
    opened = Page(browser)
    opened.emulate(1280)
    yield opened
    errors = opened.run("return errors")
    browser.get("about:blank")
    assert errors == []


@pytest.fixture
def node(tmp_path):
    """One busy GPU and its job."""
    driver, tree = Driver(tmp_path, H100), Tree(tmp_path)
    tree.process(200, f"python '{MARKUP}' {'long' * 80}", cpu_pct=50)
    driver.gpus[0].busy().add_process(200)
    with tree.running():
        yield driver, tree


def test_the_verdict_comes_first_then_its_evidence_and_the_past(page):
    with agent("--demo=cpu-quota-throttled") as served:
        page.open(served)
        page.shows("Live", "header")
        hint = served.report()["hints"][0]
        wait_for(lambda: len(page.busy_line()) > 30, "the history")
        assert "CPU" in page.text(".content > :first-child > :first-child h1")
        assert all(words in page.text() for words in ("DEMO", "GPU 7", "pod/llama-ft-0", hint["name"], "Try: "))
        assert page.run("return document.querySelectorAll('article li').length") >= len(hint["evidence"]) > 0
        assert not any(word in page.text() for word in ("NaN", "undefined", "null", "false"))
        assert page.browser.title.startswith("warning")


@pytest.mark.parametrize("scenario", ["mixed", "gpu-lost", "driver-mismatch"])
def test_it_fits_a_phone_in_both_themes(page, scenario):
    with agent(f"--demo={scenario}") as served:
        page.open(served)
        page.shows("Live", "header")
        page.wait_for_updates(1)
        page.run("for (const each of document.querySelectorAll('details')) each.open = true")
        backgrounds = set()
        for theme in ("light", "dark"):
            page.emulate(340, theme)
            wait_for(lambda: page.run("return document.documentElement.scrollWidth <= innerWidth"), "it to fit")
            backgrounds.add(page.run("return getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2


def test_it_follows_the_node_and_keeps_text_as_text(page, node):
    driver, tree = node
    driver.gpus[0].name = MARKUP
    driver.publish()
    tree.write("proc/sys/kernel/hostname", "<b>node</b>\n")
    tree.write("kern.log", f"[ 812.0] NVRM: Xid (PCI:0000:1a:00): 13, pid=200, name={MARKUP}\n")
    with agent("--sysroot", tree.root, "--kernel-log", tree.root / "kern.log", env=driver.env) as served:
        page.open(served)
        page.find(".job summary").click()
        for place in (".gpu", ".job table", "[data-key='Kernel log']"):
            page.shows(MARKUP, place)
        assert "<b>node</b>" in page.text("header")
        driver.gpus[0].set(temp_c=91, clock_mhz=700, throttle_reasons=HW_THERMAL | 0x8)
        page.shows("CRITICAL", ".verdict")
        assert "91 °C" in page.text(".gpu")
        assert page.run("return document.querySelectorAll('img, b').length") == 0


def test_what_is_unknown_is_a_dash_and_a_gap(page, node):
    driver, tree = node
    with agent("--sysroot", tree.root, env=driver.env) as served:
        page.open(served)
        wait_for(lambda: 100 in page.busy_line(), "a line")
        driver.gpus[0].set(util_pct=None)
        page.shows("–", ".meter")
        wait_for(lambda: page.busy_line()[-1] is None, "a gap")
        assert 0 not in page.busy_line()


def test_a_source_that_cannot_be_read_says_why(page):
    with agent("--demo=driver-mismatch") as served:
        page.open(served)
        (source,) = (each for each in served.report()["sources"] if each["state"] == "failed")
        page.shows(source["detail"], "[data-key='What cannot be read']")


def test_updates_keep_the_readers_place(page):
    with agent("--demo=mixed") as served:
        page.open(served)
        page.find("[title='Zoom in']").click()
        page.find(".legend button").click()
        page.find(".job summary").click()
        page.run("getSelection().selectAllChildren(document.querySelector('.job code'))")
        place = """return [document.querySelector('.job').getBoundingClientRect().top, String(getSelection()),
            document.querySelector('.job').open, document.querySelector('.shown').textContent,
            plots[0].series.filter((line) => line.show).length, document.activeElement.tagName]"""
        before, points = page.run(place), len(page.busy_line())
        page.wait_for_updates()
        assert page.run(place) == [pytest.approx(before[0], abs=2), *before[1:]]
        assert before[1] and before[2] and before[4] == 2 and page.run("return scrollY") > 0
        assert len(page.busy_line()) > points


def test_a_silent_or_stopped_agent_is_stale_until_it_is_back(page):
    with agent("--demo=healthy") as served:
        page.open(served)
        page.shows("Live", "header")
        served.process.send_signal(signal.SIGSTOP)
        try:
            page.shows("STALE", "header")
            time.sleep(2)  # long enough for a gap in the charts
        finally:
            served.process.send_signal(signal.SIGCONT)
        page.shows("Live", "header")
        wait_for(lambda: None in page.busy_line(), "a gap")
    page.shows("does not answer", "header")
    assert "STALE" in page.text("header") and page.find(".stale .verdict") and "ok" not in page.browser.title
    with agent("--demo=gpu-lost", "--listen", served.address):
        page.shows("CRITICAL", ".verdict")
        page.shows("Live", "header")


def test_an_agent_that_answers_with_no_news_is_not_live(page):
    """No driver can stall the agent's own sampling, so its replies are staged."""
    stage = """const [snapshot, status] = arguments;
        window.fetch = async (path) =>
            path === "v1/snapshot" ? Response.json(snapshot, { status }) : new Response("", { status: 503 });"""
    with agent("--demo=healthy") as served:
        page.open(served)
        page.shows("Live", "header")
        report = served.report()
        page.run(stage, report, 200)
        wait_for(lambda: re.search(r"\b([89]|\d\d) ?s old", page.text("header")), "the report to age")
        assert "Live" in page.text("header"), "a verdict from a slow agent whose driver hangs is current"
        page.run(stage, {**report, "verdict": {**report["verdict"], "status": "unknown"}}, 200)
        page.shows("has stalled", "header")
        assert "STALE" in page.text("header")
        page.run(stage, {"error": "snapshot not ready"}, 503)
        page.shows("no readings yet", "header")


def test_a_hung_driver_is_a_verdict_and_not_old_news(page, node):
    driver, tree = node
    with agent("--sysroot", tree.root, env=driver.env) as served:
        page.open(served)
        page.shows("100%", ".gpu")
        driver.hang()
        page.shows("CRITICAL", ".verdict")
        page.browser.refresh()
        page.shows("CRITICAL", ".verdict")
        page.shows("Live", "header")
        assert "100%" not in page.text(".gpu")


def test_it_asks_for_the_token_once(page):
    with agent("--demo", token="correct-horse-battery") as served:
        page.open(served)
        page.shows("needs a token")
        assert "refused" not in page.text()
        page.find("input").send_keys("wrong\n")
        page.shows("refused that token")
        page.find("input").send_keys(f"{served.token}\n")
        page.shows("Live", "header")
        page.browser.refresh()
        page.shows("GPU 0")
        assert "token" not in page.text() and served.token not in page.browser.current_url
        assert page.run("return localStorage.length + document.cookie.length") == 0


def test_a_hidden_page_asks_nothing(page):
    with agent("--demo") as served:
        page.open(served)
        page.wait_for_updates(1)
        page.run("document.addEventListener('visibilitychange', () => { window.wasHidden ||= document.hidden })")
        own = page.browser.current_window_handle
        page.browser.switch_to.new_window("tab")
        time.sleep(5)
        page.browser.close()
        page.browser.switch_to.window(own)
        page.wait_for_updates(1)
        assert page.run("return wasHidden")
        assert page.run("return asked.filter((each) => each.hidden && each.path === 'v1/snapshot')") == []
