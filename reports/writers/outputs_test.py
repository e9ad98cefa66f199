"""Tests each report format with a real consumer: a browser, or an XML, JSON or Markdown parser."""

import json
import shutil
import xml.etree.ElementTree as ET
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from markdown_it import MarkdownIt
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

MARKUP = "</script><img src=//x.invalid onerror=alert(1)>]]>&amp; *a* [b](c) | ```\n# {d} \x01"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for argument in [
        "--headless=new",
        "--no-sandbox",
        "--window-size=1300,900",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]:
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


class Page:
    def __init__(self, browser, report_directory):
        self.browser = browser
        self.url = (report_directory / "report.html").as_uri()

    def open(self, url=None):
        self.browser.get("about:blank")
        self.browser.get_log("performance")
        self.browser.get(url or self.url)

    def find_all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def wait_for_text(self, text):
        WebDriverWait(self.browser, 10, 0.02).until(lambda _: text in self.find_all("main")[0].text)

    def send_keys(self, keys):
        self.browser.switch_to.active_element.send_keys(keys)

    def assert_no_errors_or_requests(self):
        assert self.browser.get_log("browser") == []
        events = [
            json.loads(entry["message"])["message"] for entry in self.browser.get_log("performance")
        ]
        urls = {
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
        }
        assert {url for url in urls if not url.startswith("data:")} == {self.url}


@pytest.fixture
def report_directory(autoscan, planted, tmp_path):
    rule = {
        "backend": "faulty",
        "op": "Relu",
        "kind": "unwritten",
        "reason": "planted",
        "link": "javascript:alert(1)",
    }
    (tmp_path / "known.json").write_text(json.dumps({"rules": [rule]}))
    variants = {"faulty": f"{planted}:fault=skips-tail+tail-forgets-addend+pointwise-drops-bias"}
    (tmp_path / "autoscan.json").write_text(
        json.dumps({"variants": variants, "known": "known.json"})
    )
    autoscan(
        "run", "--ops", "Relu,Add,Conv,LST?", "--backends", "x86,faulty", "--seed", "1", status=1
    )
    return tmp_path / "autoscan-out"


def test_page_filters_findings_and_opens_a_permalink(browser, report_directory):
    page = Page(browser, report_directory)
    page.open()
    page.wait_for_text("2 new findings")
    assert len(page.find_all(".findings a")) == 3
    assert {cell.text[0] for cell in page.find_all(".cell")} == set("✕▲✓–")
    page.find_all("button.cell.failed")[0].click()
    page.wait_for_text("channels-last")
    Select(page.find_all("#status")[0]).select_by_value("known")
    assert len(page.find_all(".findings a")) == 1
    Select(page.find_all("#status")[0]).select_by_value("")
    page.find_all("h1")[0].click()
    page.send_keys("/")
    page.send_keys("add wrong" + Keys.ENTER)
    assert len(page.find_all(".findings a")) == 1
    page.send_keys("j")
    page.send_keys(Keys.ENTER)
    page.wait_for_text("Add on faulty computes a wrong value")
    assert len(page.find_all(".tensor td.failed")) == 1
    assert (
        page.find_all(".heat")[0].find_elements(By.TAG_NAME, "i")[-1].get_attribute("class")
        == "hot"
    )
    page.open(page.find_all("#permalink")[0].get_attribute("href"))
    page.wait_for_text("autoscan replay")
    light_background = page.find_all("body")[0].value_of_css_property("background-color")
    page.send_keys("t")
    assert page.find_all("body")[0].value_of_css_property("background-color") != light_background
    for name, text in [
        ("Accuracy", "Error in ULP"),
        ("Coverage", "No gaps"),
        ("Rules", "broad"),
        ("Scan", "Highway"),
    ]:
        browser.find_element(By.LINK_TEXT, name).click()
        page.wait_for_text(text)
        assert not page.find_all("a[href^=javascript]")
    page.assert_no_errors_or_requests()


def test_page_shows_one_entry_for_a_group(autoscan, browser, report_directory):
    report = json.loads((report_directory / "report.json").read_text())
    finding = next(finding for finding in report["findings"] if finding["op"] == "Add")
    finding.update(kind="error", signature="error: rank", needs="rank(Y) > 1", covers="rank(Y) > 1")
    report["findings"] = [finding, {**finding, "id": "Mul-1", "op": "Mul", "patterns": ["MulAdd"]}]
    (report_directory / "report.json").write_text(json.dumps(report))
    autoscan("report")
    page = Page(browser, report_directory)
    page.open()
    [entry] = page.find_all(".findings a")
    assert "Add, Mul, MulAdd on faulty" in entry.text
    entry.click()
    page.wait_for_text("autoscan-out/cases/Mul-1.json")
    assert "rank(Y) > 1" in page.find_all(".members")[0].text
    page.find_all(".members a")[0].click()
    page.wait_for_text("Mul on faulty")
    page.assert_no_errors_or_requests()


def test_markup_is_escaped_in_every_format(autoscan, browser, report_directory):
    text = (report_directory / "report.json").read_text()
    escaped = json.dumps(MARKUP)[1:-1]
    for word in ['"Add', '"faulty', '"planted', '"message": "', '"kernel": "']:
        text = text.replace(
            word + ('"' if word[-1].isalpha() else ""),
            word + escaped + ('"' if word[-1].isalpha() else ""),
        )
    report = json.loads(text)
    for finding in report["findings"]:
        finding["case"]["op"] = finding["case"]["op"].replace(MARKUP, "")
        finding.pop("nearest_pass", None)
        finding.pop("variants", None)
    (report_directory / "report.json").write_text(json.dumps(report))
    autoscan("report")
    first_line = MARKUP.split("\n")[0]

    page = Page(browser, report_directory)
    page.open()
    page.wait_for_text("Add" + first_line)
    page.find_all("button.cell.failed")[0].click()
    page.find_all(".findings a")[0].click()
    page.wait_for_text("Condition")
    assert not page.find_all("img")
    page.assert_no_errors_or_requests()

    assert any(
        first_line in failure.get("message")
        for failure in ET.parse(report_directory / "junit.xml").iter("failure")
    )
    rendered = MarkdownIt().enable("table").render((report_directory / "summary.md").read_text())
    summary = ET.fromstring(f"<body>{rendered}</body>")
    assert {element.tag for element in summary.iter()} <= set(
        "body h2 h3 p pre code ul li table thead tbody tr th td".split()
    )
    assert any(first_line in cell.text for cell in summary.iter("td"))


def test_json_validates_against_schema_and_junit_has_expected_counts(report_directory):
    report = json.loads((report_directory / "report.json").read_text())
    schema = json.loads((Path(__file__).parents[1] / "report.schema.json").read_text())
    jsonschema.validate(report, schema)
    assert set(report) <= set(schema["properties"])
    for part in ["result", "finding"]:
        assert set().union(*report[part + "s"]) <= set(schema["definitions"][part]["properties"])
    suites = ET.parse(report_directory / "junit.xml").getroot()
    assert [suites.get(key) for key in ["tests", "failures", "errors", "skipped"]] == [
        "8",
        "2",
        "0",
        "2",
    ]


def test_report_with_1000_findings_is_under_10_mb(autoscan, browser, report_directory):
    report = json.loads((report_directory / "report.json").read_text())
    finding = max(report["findings"], key=lambda candidate: len(json.dumps(candidate)))
    report["findings"] = [
        {**finding, "id": f"copy-{index}", "signature": f"{index}", "known": False}
        for index in range(1000)
    ]
    report["results"] = [
        {**result, "op": f"{result['op']}{index}"}
        for result in report["results"]
        for index in range(75)
    ]
    (report_directory / "report.json").write_text(json.dumps(report))
    autoscan("report")
    assert all(
        (report_directory / name).stat().st_size < 10**7 for name in ["report.html", "report.json"]
    )
    assert (report_directory / "summary.md").stat().st_size < 2**20
    page = Page(browser, report_directory)
    page.open()
    assert len(page.find_all(".findings a")) == 1000
    page.assert_no_errors_or_requests()


def test_numpy_loads_exported_arrays(autoscan, tmp_path):
    (tmp_path / "cases.jsonl").write_text(
        autoscan("gen", "--ops", "Equal", "--cases", "60", "--seed", "1").stdout
    )
    autoscan("export", "cases.jsonl", "--format", "npy", "--out", "arrays")
    dtypes = set()
    for case in (tmp_path / "arrays").iterdir():
        a, b, y = (np.load(case / f"{name}.npy") for name in ["input_0", "input_1", "output_0"])
        assert np.array_equal(a == b, y)
        dtypes.add(a.dtype)
    assert len(dtypes) > 9
