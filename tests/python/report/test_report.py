"""The page, as a file and in a browser."""

import base64
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from selenium import webdriver

import clustertrust as ct
from clustertrust.report import prose, tables

# Names that a page could take for markup.
CLUSTERS = ["<script>document.title = 'ran'</script>", '"><img src=x>', "{{ 7 * 7 }} &amp; 細胞"]
MARKERS = ["</th><td>CD3", "$\\frac{$", "]]><!--"]
SAMPLES = ["</svg><b>donor</b>", "bad\x00byte"]
TITLE, NOTE = "</title><i>Cohort</i>", "<u>Simulated.</u> \udcff"  # a byte that is no text
QUIET_BROWSER = (
    "--headless=new",
    "--no-sandbox",  # which cannot start in a container
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


@pytest.fixture(scope="module")
def report():
    """The first two clusters are halves of one population."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3)), columns=MARKERS)
    X.iloc[400:] += 9
    labels = np.array(CLUSTERS)[np.where(X.index < 400, X.iloc[:, 0] > 0, 2)]
    samples = np.array(SAMPLES, object)[X.index % 2]
    runs = ct.kmeans_ensemble(X, 3, n_runs=3)[0]
    return replace(ct.audit(X, labels, labels, samples, runs=runs, random_state=7), note=NOTE)


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    return report.to_html(tmp_path_factory.mktemp("page") / "é report.html", title=TITLE)


@pytest.fixture(scope="module")
def browser(page):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in QUIET_BROWSER:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.get(page.as_uri())
        yield browser


def each(browser, selector, expression="node.textContent"):
    script = f"return [...document.querySelectorAll(arguments[0])].map(node => {expression})"
    return browser.execute_script(script, selector)


def test_browser_draws_every_picture_from_the_page_alone(browser):
    assert each(browser, "img", "node.complete && node.naturalWidth > 0") == [True] * 12
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
    assert all(each(browser, "nav a", "document.querySelector(node.hash) !== null"))


def test_browser_shows_names_as_text(browser):
    assert browser.title == TITLE
    assert each(browser, "#note") == [r"<u>Simulated.</u> \udcff"]
    assert each(browser, "script, b, i, u, svg") == []
    assert each(browser, "#clusters-table td:first-child") == sorted(CLUSTERS)
    assert each(browser, "#medians-table th")[1:] == MARKERS
    assert set(each(browser, "#samples-table td:first-child")) == {SAMPLES[0], r"bad\x00byte"}
    assert f"{CLUSTERS[1]} and {CLUSTERS[0]}" in each(browser, "#findings li")[0]


def test_browser_shows_the_audits_numbers(browser, report):
    rows = each(browser, "#clusters-table tr", "[...node.cells].map(cell => cell.textContent)")
    shown = pd.DataFrame(rows[1:], columns=rows[0])
    assert shown["Verdict"].tolist() == report.clusters["verdict"].tolist()
    for heading, column in [
        ("Cells", "size"),
        ("Median confidence", "median_confidence"),
        ("Median CAKE", "median_cake"),
        ("Overlap Index", "overlap_index"),
    ]:
        np.testing.assert_allclose(
            shown[heading].astype(float), report.clusters[column], atol=0.0051
        )


def test_folded_tables_open_on_a_click(browser):
    table = browser.find_element("id", "samples-table")
    assert not table.is_displayed()
    browser.find_element("xpath", "//summary[text()='Table of counts']").click()
    assert table.is_displayed()


@pytest.mark.parametrize("width", [500, 1400])
def test_page_is_no_wider_than_the_window(browser, width):
    browser.set_window_size(width, 900)
    assert each(browser, "html", "node.scrollWidth <= node.clientWidth") == [True]


def test_names_are_text_inside_the_pictures(page):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page.read_text("utf-8"))
    roots = [ElementTree.fromstring(base64.b64decode(image)) for image in images]
    assert not any(root.findall(".//{*}script") for root in roots)
    written = {text.text for root in roots for text in root.findall(".//{*}text")}
    assert written >= {*MARKERS, *CLUSTERS[1:], SAMPLES[0]}


def test_page_needs_no_cells_and_ignores_plot_settings(report, page, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        again = replace(report, cells=report.cells[:0]).to_html(tmp_path / "b.html", title=TITLE)
        assert matplotlib.rcParams["text.usetex"]
    assert again.read_bytes() == page.read_bytes()
    assert not pyplot.get_fignums()


@pytest.mark.filterwarnings("ignore:.*look like untransformed")
def test_methods_give_versions_seed_markers_and_transform(report, tmp_path):
    text = prose.methods(report)
    for part in (f"clustertrust {ct.__version__}", f"numpy {np.__version__}", "seed 7", *MARKERS):
        assert part in text
    ct.datasets.simulate_fcs(tmp_path, 200, n_samples=1)
    for options, expected in [
        ({}, "arcsinh (cofactor 5)"),
        ({"cofactor": {"CD4": 7}}, "arcsinh (cofactor 5 for CD3, CD8; 7 for CD4)"),
        ({"transform": "none"}, "no transform was applied"),
    ]:
        cells = ct.read_fcs(tmp_path, markers=["CD3", "CD4", "CD8"], verbose=False, **options)
        assert expected in prose.methods(ct.audit(cells, np.arange(len(cells)) % 2))


def test_findings_name_the_clusters_to_doubt(report):
    clusters = report.clusters.assign(median_confidence=[0.2, 0.9, 0.9])
    first = clusters.index[0]
    assert prose.findings(replace(report, clusters=clusters, n_unlabelled=1234))[-2:] == [
        f"Median confidence is below 0.5 in 1 of 3 clusters: {first}.",
        "Cells left out for want of a cluster: 1,234.",
    ]


def test_the_smallest_audit_has_a_page(tmp_path):
    text = ct.audit([[0.0], [1.0]], [5, 5]).to_html(tmp_path / "one.html").read_text("utf-8")
    assert "There is one cluster" in text
    assert re.findall(r'id="(\w+)-picture"', text) == [
        *("states", "heatmap", "cluster", "state", "confidence")
    ]
    assert ">nan<" not in text


def test_long_tables_say_what_they_leave_out(report, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 4)
    table = tables.page_tables(report)["samples"]
    assert (len(table.rows), table.n_left_out) == (4, 2)


def test_a_failure_keeps_the_old_page(report, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(KeyError):
        replace(report, settings={}).to_html(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(FileNotFoundError, match="no folder"):
        report.to_html(tmp_path / "absent" / "report.html")
