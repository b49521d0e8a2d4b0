"""Reports: the numbers that a page holds, against closed forms, and the page in a browser."""

import base64
import html
import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from cli_support import MEAN, assert_mentions, load_result, save, save_image
from numpy.testing import assert_allclose
from scipy import stats

HOSTILE = "</script><img src=x onerror=document.title=1><!--&amp;"

PARABOLA = f"""# {HOSTILE}
data x[n]
data y[n]
param a
param b
param sigma > 0
y[i] ~ normal(a + b * x[i]^2, sigma)
"""

# `scale` has no prior, so `child` has none of its own.
CONJUGATE = """data y[n]
data w[2]
param mu ~ normal(1, 2)
param scale > 0 start 1
param child ~ normal(0, scale)
y[i] ~ normal(mu, 1)
w[j] ~ normal(log(scale), 0.1)
"""

LEVELS = """data g[n] : level(kinds)
data y[n]
param a[kinds] ~ normal(0, 5)
y[i] ~ normal(a[g[i]], 1)
"""


def content_of(path):
    text = Path(path).read_text(encoding="utf-8")
    return json.loads(re.search(r'id="content">(.*?)</script>', text)[1])


def descendants(node):
    for child in [*node.get("blocks", []), *node.get("figures", [])]:
        yield child
        yield from descendants(child)


def find(node, name):
    return next(at for at in descendants(node) if name in (at.get("heading"), at.get("title")))


def titles(node):
    return {at.get("heading") or at.get("title") for at in descendants(node)}


def layer(plot, label):
    found = next(at for at in plot["layers"] if at.get("label") == label)
    return {key: np.array(at, float) if isinstance(at, list) else at for key, at in found.items()}


def status_counts(page):
    return {at["name"]: at["count"] for at in find(page, "Outcome")["blocks"][0]["statuses"]}


def omissions(page):
    return " ".join(text for text in page.get("omissions", []) if "D3" not in text)


def fit_parabolas(modelc, *options):
    """Groups of unequal length. --where leaves out each one's last row, and one has no data."""
    random = np.random.default_rng(1)
    groups, lines = {}, ["g,x,y"]
    for label, length in (HOSTILE, 9), ("plain", 12), ("empty", 4):
        x = np.append(random.uniform(0, 3, length - 1), 4)
        y = 1 + 2 * x**2 + random.normal(size=length) + (np.nan if label == "empty" else 0)
        groups[label] = x, y
        lines += [f"{label},{a},{b}" for a, b in zip(x, y, strict=True)]
    modelc.write("<b>'m.model", PARABOLA)
    modelc.write('<i>"d.csv', "\n".join(lines))
    modelc.run("fit", "<b>'m.model", '<i>"d.csv', "--by", "g", "--where", "x < 4", *options)
    return groups


def test_curves_bands_and_residuals_are_those_of_least_squares(modelc):
    groups = fit_parabolas(modelc, "--report", "page.html")
    page = content_of("page.html")
    assert status_counts(page) == {"ok": 2, "bad_data": 1}
    assert omissions(page) == ""
    for label in HOSTILE, "plain":
        x, y = groups[label]
        design = np.vander(x[:-1] ** 2, 2)
        beta, (squares,), *_ = np.linalg.lstsq(design, y[:-1])
        covariance = np.linalg.inv(design.T @ design) * squares / (len(design) - 2)
        plot = find(find(page, f"g = {label}"), "Data and model")
        curve, band = layer(plot, "model"), layer(plot, "95% band")
        assert len(curve["x"]) > 100
        fine = np.vander(curve["x"] ** 2, 2)
        reach = stats.norm.ppf(0.975) * np.sqrt(np.sum(fine @ covariance * fine, axis=1))
        assert_allclose(curve["y"], fine @ beta, atol=5e-3)
        assert_allclose((band["yEnd"] - band["y"]) / 2, reach, atol=2e-3)
        assert_allclose(layer(plot, "data")["y"], [*y[:-1], np.nan], atol=1e-3)
        assert_allclose(layer(plot, "not used")["y"][-1], y[-1], atol=1e-3)
        residuals = layer(find(find(page, f"g = {label}"), "Residuals"), None)
        assert_allclose(residuals["y"][:-1], y[:-1] - design @ beta, atol=1e-3)


def test_a_curve_that_a_finer_grid_would_change_is_not_smoothed(modelc):
    model = modelc.write("m.model", PARABOLA.replace("x[i]^2", "(x[i] - mean(x))"))
    x, y = np.array([0, 0.1, 0.2, 5]), np.array([1, 2, 1, 9])
    modelc.run("fit", model, f"x={save('x.npy', x)}", "y=1,2,1,9", "--report", "page.html")
    fitted = layer(find(content_of("page.html"), "Data and model"), "model")
    assert_allclose(fitted["y"], np.polyval(np.polyfit(x, y, 1), x), atol=1e-3)


def test_a_folder_gives_what_it_can(modelc, tmp_path):
    fit_parabolas(modelc, "-o", "out/", "--report", "out/first.html")
    first = content_of("out/first.html")
    modelc.write("<b>'m.model", "no longer a model")
    command = modelc.command("report", "../out", "-o", "page.html")
    (tmp_path / "elsewhere").mkdir()
    subprocess.run(command, cwd="elsewhere", check=True)
    assert content_of("elsewhere/page.html") == first

    data = Path('<i>"d.csv')
    data.write_text(data.read_text().replace("4.0,", "5.0,"))
    for cause in "has changed", "is gone":
        assert cause in modelc.run("report", "out", "-o", "page.html").stderr
        page = content_of("page.html")
        assert_mentions(omissions(page), data.name, cause)
        assert "Data and model" not in titles(page)
        assert find(page, "Across the batch") == find(first, "Across the batch")
        assert (
            find(page, f"g = {HOSTILE}")["blocks"][0] == find(first, f"g = {HOSTILE}")["blocks"][0]
        )
        data.unlink(missing_ok=True)

    np.save("out/a.npy", np.zeros(2))
    assert "a.npy is not as the run wrote it" in modelc.refusal("report", "out", "-o", "new.html")


def test_bad_requests_are_refused_before_anything_runs(modelc):
    table = modelc.write("table.html", "y\n1\n2\n")
    assert "FILE.html" in modelc.refusal("report", "out", status=2)
    assert "run.json" in modelc.refusal("report", ".", "-o", "page.html")
    for path, cause in ("a.csv", "FILE.html"), ("no/a.html", "No such"), (table, "the input"):
        assert cause in modelc.refusal("fit", MEAN, table, "--report", path)


def test_maps_show_the_voxels_in_their_places(modelc):
    y = np.random.default_rng(2).normal(5, 1, (6, 5, 4, 3))
    mask = np.ones(y.shape[:3], np.uint8)
    mask[0, :, :] = mask[3, 1, 2] = 0
    data = f"y={save_image('y.nii.gz', y)}"
    modelc.run("fit", MEAN, data, "--mask", save_image("mask.nii.gz", mask), "-o", "out/")
    modelc.run("report", "out", "-o", "page.html")
    page = content_of("page.html")
    assert status_counts(page) == {"not_run": 21, "ok": 99}
    means = np.where(mask, y.mean(axis=-1), np.nan)
    picture = find(find(page, "Maps"), "mu")
    low, high = picture["low"], picture["high"]
    assert len(picture["panels"]) == 3
    for panel in picture["panels"]:
        axis, plane = panel["title"].split(" = ")
        expected = means.take(int(plane), "ijk".index(axis)).T
        levels = np.frombuffer(base64.b64decode(panel["levels"]), np.uint8).reshape(expected.shape)
        shown = np.where(levels, low + (levels - 1.0) / 254 * (high - low), np.nan)
        assert_allclose(shown, expected.clip(low, high), atol=(high - low) / 500)
    worst = next(at for at in descendants(page) if at.get("role") == "Worst")
    voxel = np.unravel_index(np.nanargmin(load_result("out", "loglik")), mask.shape)
    assert worst["heading"] == "voxel ({}, {}, {})".format(*voxel)
    assert_allclose(layer(find(worst, "Data and model"), "data")["y"], y[voxel], atol=1e-3)


def test_a_page_does_not_grow_with_its_batch(modelc):
    sizes = []
    for count in 30_000, 300_000:
        y = np.random.default_rng(3).normal(size=(count, 3))
        y = y[np.argsort(y.mean(axis=1))]
        modelc.run("fit", MEAN, f"y={save('y.npy', y)}", "--report", "page.html")
        bars = layer(find(content_of("page.html"), "mu"), None)
        edges = bars["xStart"] + bars["xStep"] * np.arange(len(bars["y"]) + 1)
        assert_allclose(
            bars["y"] / 20_000, np.histogram(y.mean(axis=1), edges)[0] / count, atol=0.008
        )
        sizes.append(Path("page.html").stat().st_size)
    assert abs(sizes[1] - sizes[0]) < 1000


def densities(plot, label):
    bars = layer(plot, label)
    return bars["xStart"] + bars["xStep"] * (np.arange(len(bars["y"])) + 0.5), bars["y"]


def test_a_sampled_batch_shows_its_own_chains(modelc):
    y = np.random.default_rng(4).normal(size=(8, 5))
    arguments = modelc.write("m.model", CONJUGATE), f"y={save('y.npy', y)}", "w=0,0", "--seed", 5
    options = "--method", "adaptive-metropolis", "--thin", 10, "-o", "out/"
    modelc.run("sample", *arguments, *options, "--save-draws", "draws/", "--report", "saved.html")
    page = content_of("saved.html")
    assert omissions(page) == ""
    worst = next(at for at in descendants(page) if at.get("role") == "Worst")
    problem = int(worst["heading"].split()[1])
    rhats = [load_result("out", f"{name}_rhat") for name in ("mu", "scale", "child")]
    assert problem == np.max(rhats, axis=0).argmax()
    traces = [chain["y"] for chain in find(find(worst, "Traces"), "mu")["layers"]]
    assert_allclose(traces, np.load("draws/mu.npy")[problem], atol=1e-4)

    precision = 1 / 4 + 5
    mean, sd = (1 / 4 + y[problem].sum()) / precision, precision**-0.5
    marginals = find(worst, "Prior and posterior")
    centres, heights = densities(find(marginals, "mu"), "prior")
    assert_allclose(heights, stats.norm.pdf(centres, 1, 2), atol=0.025)
    centres, heights = densities(find(marginals, "mu"), "posterior")
    assert_allclose(heights, stats.norm.pdf(centres, mean, sd), atol=0.15)
    for name in "scale", "child":
        assert [at["label"] for at in find(marginals, name)["layers"]] == ["posterior"]
    ranges = layer(find(worst, "Data and predictive intervals"), "95% of simulated values")
    expected = stats.norm.interval(0.95, mean, np.hypot(sd, 1))
    assert_allclose([ranges["y"].mean(), ranges["yEnd"].mean()], expected, atol=0.25)

    # Without the draws it samples again, and without the inputs it still has the draws.
    Path("draws").rename("hidden")
    modelc.run("report", "out", "-o", "again.html")
    assert content_of("again.html") == page
    Path("y.npy").unlink()
    modelc.run("report", "out", "-o", "bare.html")
    assert "Traces" in omissions(content_of("bare.html"))
    Path("hidden").rename("draws")
    modelc.run("report", "out", "-o", "bare.html")
    assert find(find(content_of("bare.html"), worst["heading"]), "Traces") == find(worst, "Traces")


def test_labels_of_levels_and_a_table_of_draws_outlast_the_inputs(modelc):
    table = modelc.write("d.csv", "g,y\nb,1\nb,2\n<a>,5\n")
    modelc.run(
        "sample",
        modelc.write("m.model", LEVELS),
        table,
        "-o",
        "out/",
        "--save-draws",
        "out/d.csv",
        "--seed",
        1,
    )
    Path(table).unlink()
    Path("out").rename("moved")
    modelc.run("report", "moved", "-o", "page.html")
    traces = find(content_of("page.html"), "Traces")
    for name, mean in ("a[<a>]", 5 / 1.04), ("a[b]", 3 / 2.04):
        assert_allclose(np.mean([at["y"] for at in find(traces, name)["layers"]]), mean, atol=0.15)


def test_only_a_terminal_gets_histograms(modelc):
    model = modelc.write("m.model", "param rate ~ exponential(1)")
    arguments = "sample", model, "--seed", 1, "--method", "adaptive-metropolis", "--thin", 5
    leader, follower = pty.openpty()
    subprocess.run(modelc.command(*arguments), stdout=follower, check=True)
    shown = os.read(leader, 4096).decode()
    os.close(leader)
    os.close(follower)
    *numbers, bars = shown.splitlines()[1].split()
    assert bars[0] == "█"
    assert bars[-1] == "▁"
    assert list(bars) == sorted(bars, reverse=True)
    assert modelc.run(*arguments).stdout.splitlines()[1].split() == numbers


def test_a_browser_draws_every_plot_and_keeps_text_as_text(modelc, tmp_path):
    browser = shutil.which("chromium")
    if not browser:
        pytest.skip("there is no `chromium` to draw the page")
    fit_parabolas(modelc, "--report", "page.html")
    page = content_of("page.html")
    if "licence" not in page:
        pytest.skip("modelc was built without D3")
    options = "--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"
    done = subprocess.run(
        [
            browser,
            *options,
            "--enable-logging=stderr",
            f"--user-data-dir={tmp_path}/profile",
            (tmp_path / "page.html").as_uri(),
        ],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    )
    assert "CONSOLE" not in done.stderr
    drawn = done.stdout[done.stdout.rindex("</script>") :]
    assert not re.search("<(img|script|b|i)[ >]", drawn)
    assert_mentions(html.unescape(drawn), f"<h3>g = {HOSTILE}<", f"# {HOSTILE}<", "<h1><b>'m.model")
    figures = re.findall(r'<figure id="(.*?)">(<svg.*?</svg>)<div class="save"', drawn)
    assert len(figures) == sum("title" in at for at in descendants(page))
    assert not any("NaN" in svg for _, svg in figures)
    plot = ElementTree.fromstring(dict(figures)["plot-data-and-model"])
    # Nine observations, and two keys in the legend.
    assert len(plot.findall(".//{http://www.w3.org/2000/svg}circle")) == 11


def test_long_arrays_are_plotted_and_leave_the_table_to_the_rest(modelc):
    text = """output ramp[i in 600] = 2 * i
output block[f in 2, i in 5, j in 8, k in 9] = 1000 * f + 100 * i + 9 * j + k
output last = 7
"""
    modelc.run("eval", modelc.write("m.model", text), "--report", "page.html")
    page = content_of("page.html")
    assert [row[0] for at in descendants(page) for row in at.get("rows", [])][-1:] == ["last"]
    line = find(page, "ramp")["layers"][0]
    assert_allclose(line["y"], 2 * np.arange(600))
    picture = find(page, "block")
    assert (picture["low"], picture["high"]) == (200, 271)
    levels = np.frombuffer(base64.b64decode(picture["panels"][0]["levels"]), np.uint8)
    assert_allclose((levels - 1.0) / 254 * 71, np.arange(72), atol=0.2)
