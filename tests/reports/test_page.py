"""The HTML report."""

import base64
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from sepcat.reports import page


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.addresses = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def report(cli, dataset):
    cli("report", dataset, "--out", "page.html")
    return Parsed(Path("page.html").read_text(encoding="utf-8"))


def test_the_page_holds_the_figures_and_its_own_pictures(stocked, cli):
    parsed, summary = report(cli, "qubits"), stocked.dataset("qubits")
    expected = [str(summary["entangled"]), f"{summary['separable'] / 300:.2%}", "ppt", summary["sources"][0]["source"]]
    expected += [f"{model[name]:.2%}" for model in stocked.models() for name in ("test_error", "cha_error", "inside")]
    assert {*expected, *stocked.hulls().column("recipe")} <= set(parsed.texts)
    assert len(parsed.addresses) == 4
    for address in parsed.addresses:
        image = base64.b64decode(address.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert ElementTree.fromstring(image).tag == "{http://www.w3.org/2000/svg}svg"
    assert not {"script", "link"} & set(parsed.tags)


def test_a_dataset_with_nothing_says_what_to_run(stocked, cli):
    parsed = report(cli, "bare")
    assert {"sepcat certify bare", "sepcat solve bare --hull NAME"} <= set(parsed.texts)
    assert not parsed.addresses
    stocked.track("empty", "hull")
    assert "empty" in report(cli, "empty").texts


@pytest.mark.parametrize("name", ["<b>'; --", "=1+1", r"$\frac$ {{ 1 }}"])
def test_names_stay_text(stocked, cli, name):
    stocked.add(name, np.eye(4) / 4, metadata={name: 1, "by": name})
    stocked.add(name, np.diag([0.1, 0.2, 0.3, 0.4]), metadata={name: 2})
    stocked.create_hull(name, "2x2", 50)
    stocked.solve(name, name)
    stocked.certify(name, critical=True)
    parsed = report(cli, name)
    assert parsed.texts.count(name) == 2  # The heading, and the hull.
    assert "b" not in parsed.tags
    assert len(parsed.addresses) == 2
    cli("plot", "alphas", name, "--out", "alphas.svg")
    assert ElementTree.parse("alphas.svg").getroot().tag.endswith("svg")


def test_bounds_are_rounded_outwards(catalogue):
    catalogue.family("bell", "bell")
    catalogue.certify("bell", critical=True)
    assert {"0.3333333", "0.3333334"} <= set(Parsed(page.render_report(catalogue, "bell")).texts)


def test_long_tables_are_cut_short(stocked, monkeypatch):
    monkeypatch.setattr(page, "MAX_ROWS", 1)
    assert page.render_report(stocked, "qubits").count("1 more are left out") == 2


def test_refusals_write_nothing(stocked, cli):
    assert "must end in .html" in cli.refuses("report", "qubits", "--out", "sepcat.db")
    assert "no dataset" in cli.refuses("report", "none", "--out", "page.html")
    assert "cannot be written" in cli.refuses("report", "qubits", "--out", "missing/page.html")
    assert [path.name for path in Path().iterdir()] == ["sepcat.db"]
