"""The HTML report, in Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from support import product, saved
from support.saved import Card

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "</script><img src=x onerror=document.title='owned'><!--&amp;"

# Runs after the page's own script, and leaves what it saw in the body.
PROBE = """<script>
addEventListener("load", () => setTimeout(async () => {
  const text = (selector) => document.querySelector(selector)?.textContent;
  const painted = (c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some(Boolean);
  const seen = { errors, headline: text("h1"), text: text("main"), images: document.images.length };
  seen.charts = [...document.querySelectorAll("canvas")].filter(painted).length;
  seen.overflow = document.documentElement.scrollWidth - innerWidth;
  seen.shown = [".row", "[title='Show the whole period']", "[title='Zoom in']"].map((selector) => {
    document.querySelector("button" + selector)?.click();
    return text(".shown");
  });
  await new Promise((drawn) => setTimeout(drawn, 100));
  const plot = document.querySelector(".u-over");
  for (const [type, share] of plot ? Object.entries({ mousedown: 0.25, mousemove: 0.75, mouseup: 0.75 }) : []) {
    const { x, y, width } = plot.getBoundingClientRect();
    const where = { clientX: x + share * width, clientY: y + 9, movementX: 1 };
    plot.dispatchEvent(new MouseEvent(type, { bubbles: true, ...where }));
  }
  seen.shown.push(text(".shown"));
  document.body.textContent = JSON.stringify(seen);
}, 500));
</script>"""
CATCH_ERRORS = "<script>const errors = []; addEventListener('error', (event) => errors.push(event.message));</script>"


def write_page(folder, text):
    (folder / "input").write_text(text)
    product.run("explain", folder / "input", "--html", folder / "page.html")
    return (folder / "page.html").read_text()


def look_at(folder, page):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    probed = folder / "probed.html"
    probed.write_text(page.replace("<body>", "<body>" + CATCH_ERRORS, 1).replace("</body>", PROBE + "</body>"))
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet), "--window-size=500,900"]
    flags += [f"--user-data-dir={folder / 'profile'}", "--virtual-time-budget=10000", "--dump-dom"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    dom = subprocess.run([CHROMIUM, *flags, probed.as_uri()], capture_output=True, text=True, timeout=300).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))


def overheating():
    """Four minutes, in the third of which a GPU is too hot."""
    moments = [[Card(0, name=MARKUP, procs=[(41, MARKUP, 900)])]] * 241
    records = [json.loads(line) for line in saved.gputui(moments).splitlines()]
    for record in records[120:180]:
        record["gpus"][0] |= {"temp_c": 92, "throttle_reasons": 72, "clocks_mhz": {"graphics": 705}}
        record["gpus"][0] |= {"max_clocks_mhz": {"graphics": 1410}}
    return "".join(json.dumps(record) + "\n" for record in records)


def test_the_page_draws_zooms_and_keeps_text_as_text(tmp_path):
    seen = look_at(tmp_path, write_page(tmp_path, overheating()))

    assert seen["errors"] == []
    assert seen["headline"] == product.report("explain", tmp_path / "input")["verdict"]["headline"]
    assert seen["charts"] == 5 and seen["overflow"] <= 0
    assert MARKUP in seen["text"] and seen["images"] == 0
    episode, whole, half, dragged = (shown.split(" from ")[0] for shown in seen["shown"])
    assert re.fullmatch(r"[89]\d s", episode) and (whole, half) == ("4 min", "2 min")
    assert re.fullmatch(r"(59|6[01]) s", dragged)


def test_a_log_alone_has_a_page_without_charts(tmp_path):
    seen = look_at(tmp_path, write_page(tmp_path, "[ 812.000001] NVRM: Xid (PCI:0000:1b:00): 48, pid=1, DBE\n"))
    assert (seen["errors"], seen["charts"]) == ([], 0)
    assert "Xid 48" in seen["text"] and "NaN" not in seen["text"]


def test_a_demo_is_labelled_as_one(tmp_path):
    assert "DEMO" in look_at(tmp_path, write_page(tmp_path, product.run("--demo", "--json").stdout))["text"]


def test_the_page_needs_neither_scripts_nor_the_network(tmp_path):
    page = write_page(tmp_path, overheating())
    assert "confirmed-throttle" in re.search("<pre>(.*)</pre>", page, re.S)[1]
    assert "default-src 'none'" in page and "<img" not in page and "<link" not in page


def test_a_saved_summary_makes_a_page_about_its_run(tmp_path):
    product.run("run", "--summary", tmp_path / "summary.json", "--demo=healthy", "sh", "-c", "sleep 1", MARKUP)
    summary = (tmp_path / "summary.json").read_text()
    seen = look_at(tmp_path, write_page(tmp_path, summary))
    assert (seen["errors"], seen["images"], seen["overflow"] <= 0) == ([], 0, True)
    assert seen["headline"] == json.loads(summary)["verdict"]["headline"]
    assert "wall time" in seen["text"] and "</script><img" in seen["text"]
