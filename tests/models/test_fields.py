"""The modules `fields` and `grids`, and the spatial models at given parameters."""

import numpy as np
import pandas as pd
import pytest
from field_support import distances, ellipsoid, embedded_field, matern, run_standard
from model_support import LONG, run, saved
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist

# A field is linear in its white noise, so the fields of all impulses give its covariance.
COVARIANCES = """
    use fields
    data smoothness[kinds]
    let (m, rows, columns) = (embedding_size(11), embedding_size(7), embedding_size(5))
    fn line(kind, b) {
      fn correlation(distance) = matern(distance, 1.2, smoothness[kind])
      let impulse[i in m] = i == b
      return field_1d(correlation, 0.5, impulse)
    }
    output lines[kind in kinds, b in m] = line(kind, b)
    fn rough(distance) = power_exponential(distance, 0.9, 1.4)
    let impulses_2d[b in rows * columns, i in rows, j in columns] = i * columns + j == b
    output planes[b] = field_2d(rough, [1, 1.5], impulses_2d[b])
    let impulses_3d[b in 216, i in 6, j in 6, k in 6] = (i * 6 + j) * 6 + k == b
    output volumes[b] = field_3d(rough, [1, 1.5, 2], impulses_3d[b])
    output sizes[least in 200] = fft_size(least)
"""

BINNING = """
    use grids
    data x[n]
    data y[n]
    data rows : int
    data columns : int
    let row[p] = cell_of(x[p], -1, 1, rows)
    let column[p] = cell_of(y[p], 0, 4, columns)
    output counts = count_cells_2d(row, column, rows, columns)
    output by_row = count_cells(row, rows)
    output totals[r in rows, c in columns] = sum(p: y[p] where row[p] == r and column[p] == c)
    output outside = sum(p: not in_window(x[p], y[p], [-1, 1, 0, 4]))
"""


def covariance(fields, shape):
    fields = fields[(slice(None), *map(slice, shape))].reshape(len(fields), -1)
    return fields.T @ fields


def test_fields_have_their_covariances(modelc):
    smoothness = [0.5, 1.5, 2.5, 3.5]
    found = run(modelc, "eval", COVARIANCES, (), {"smoothness": smoothness})
    for fields, each in zip(found["lines"], smoothness, strict=True):
        assert_allclose(
            covariance(fields, [11]), matern(distances([11], 0.5), 1.2, each), atol=1e-9
        )
    for name, shape in ("planes", (7, 5)), ("volumes", (4, 4, 4)):
        wanted = np.exp(-0.9 * distances(shape, [1, 1.5, 2][: len(shape)]) ** 1.4)
        assert_allclose(covariance(found[name], shape), wanted, atol=1e-9)
    smooth = [1, *(size for size in range(2, 202, 2) if 30**8 % size == 0)]
    assert_array_equal(found["sizes"], [min(s for s in smooth if s >= n) for n in range(200)])


@LONG
def test_many_points_are_binned_into_many_cells(modelc):
    """Trying each point in each cell would outlast the limit on a command."""
    rng = np.random.default_rng(1)
    x, y = rng.uniform(-1.1, 1, 400_000), rng.uniform(0, 4.1, 400_000)
    x[:2], y[:2] = [-1, 1], [4, 0]
    found = run(modelc, "eval", BINNING, ("rows=700", "columns=600"), {"x": x, "y": y})
    grid = {"bins": (700, 600), "range": [(-1, 1), (0, 4)]}
    assert_array_equal(found["counts"], np.histogram2d(x, y, **grid)[0])
    assert_allclose(found["totals"], np.histogram2d(x, y, weights=y, **grid)[0], rtol=1e-12)
    assert_array_equal(found["by_row"], np.histogram(x, 700, (-1, 1))[0])
    assert found["outside"] == len(x) - found["counts"].sum() > 0


def test_is_missing_is_never_missing(modelc):
    text = """
        data y[n]
        data group[n] : int
        output blank[i] = is_missing(y[i] + group[i])
        output totals[g in 2] = sum(i: y[i] where not is_missing(y[i] + group[i]) and group[i] == g)
    """
    y, group = [[1, np.nan, 4, 8], [1, 2, 4, 8]], [0, 0, 1, np.nan]
    found = run(modelc, "eval", text, (), {"y": y, "group": group})
    assert_array_equal(found["blank"], [[0, 1, 0, 1], [0, 0, 0, 1]])
    assert_array_equal(found["totals"], [[1, 4], [3, 4]])


def fixed(**values):
    return [word for name, value in values.items() for word in ("--fix", saved(name, value))]


def test_lgcp_has_the_likelihood_of_its_counts(modelc):
    rng = np.random.default_rng(2)
    x, y, white = rng.uniform(2, 8, 90), rng.uniform(-1, 3, 90), rng.normal(size=(32, 30))
    found = run_standard(
        modelc, "eval", "spatial/lgcp", saved("x", x), saved("y", y), "window=2,8,-1,3", "grid=12",
        "smoothness=1.5", "embedding=32,30", "--where", "x < 7.5",
        *fixed(mu=4.0, sigma2=2.0, beta=0.1, white=white),
    )  # fmt: skip
    standard = embedded_field(lambda distance: matern(distance, 0.6, 1.5), 0.5, white)
    intensity = np.exp(4 + np.sqrt(2) * standard[:12, :8]) / 24
    counts = np.histogram2d(x[x < 7.5], y[x < 7.5], (12, 8), [(2, 8), (-1, 3)])[0]
    assert_allclose(found["intensity"], intensity, rtol=1e-8)
    assert_allclose(found["loglik"], stats.poisson.logpmf(counts, intensity / 4).sum(), rtol=1e-8)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("x=1,2,11", "outside the window"),
        ("x=1,NA,3", "lacks a coordinate"),
        ("window=0,10,10,0", "each rising"),
        ("smoothness=1", "smoothness must be"),
        ("embedding=10,10", "twice the grid"),
        ("beta_max=2", "not positive definite"),
    ],
)
def test_lgcp_refuses(modelc, change, complaint):
    given = {"x": "1,2,3", "y": "4,5,6", "window": "0,10,0,10", "grid": "8", "embedding": "16,16"}
    given.update([change.split("=")])
    inputs = map("=".join, given.items())
    assert complaint in modelc.refusal("sample", "spatial/lgcp", *inputs)


def test_meta_regression_has_the_likelihood_of_its_foci(modelc):
    rng = np.random.default_rng(3)
    mask, world = ellipsoid("brain.nii.gz", 16)
    studies = pd.DataFrame({"study": list("abcdef"), "publication": list("ppqrrs"), "one": 1})
    studies = studies.assign(task=[0, 1, 1, 0, 0.5, 1], age=rng.normal(size=6))
    study = rng.integers(5, size=40)
    places = world[mask][rng.integers(mask.sum(), size=40)] + rng.uniform(-7, 7, (40, 3))
    places[:2] = [75, -18, 11], [1, -17, 86]
    foci = studies.iloc[study].assign(**dict(zip("xyz", places.T, strict=True)))
    pd.concat([foci, studies.iloc[5:]]).to_csv("foci.csv", index=False)
    mu, sigma, rho, effect = [0.2, -0.4], [0.8, 0.5], [0.004, 0.01], np.array([0.7, 1.1, 1.3, 0.9])
    white = rng.normal(size=(2, 16, 18, 16))
    found = run_standard(
        modelc, "eval", "spatial/meta_regression", "foci.csv", "brain=brain.nii.gz",
        "spatial=:one,task", "global=:age", "embedding=16,18,16", "reach=20",
        *fixed(mu=mu, sigma=sigma, rho=rho, beta=[0.3], effect=effect, white=white),
    )  # fmt: skip

    def field(k):
        standard = embedded_field(lambda d: np.exp(-rho[k] * d**1.9), 16, white[k])
        return mu[k] + sigma[k] * standard[tuple(map(slice, mask.shape))][mask]

    fields = np.stack([field(0), field(1)])
    rates = np.exp(studies[["one", "task"]].to_numpy() @ fields + 0.3 * studies[["age"]].to_numpy())
    rates *= 40 / 6 / mask.sum()
    voxel = cdist(places, world[mask]).argmin(axis=1)
    counts = stats.poisson(effect[[0, 0, 1, 2, 2, 3]] * rates.sum(axis=1))
    shares = rates[study, voxel] / rates.mean(axis=1)[study]
    wanted = counts.logpmf(np.bincount(study, minlength=6)).sum() + np.log(shares).sum()
    assert_allclose(found["field"][:, mask], fields, atol=1e-8)
    assert not found["field"][:, ~mask].any()
    assert_allclose(found["expected"], rates.sum(axis=1), rtol=1e-8)
    assert_allclose(found["loglik"], wanted, rtol=1e-8)
    assert found["foci_moved"] == 2


@pytest.mark.parametrize(
    ("row", "option", "complaint"),
    [
        ("b,0,0,200", "kappa=10", "further than `reach`"),
        ("b,0,,20", "kappa=10", "lacks some of its coordinates"),
        (",0,0,20", "kappa=10", "names no study"),
        ("b,0,0,20", "embedding=11,13,11", "opposite sides"),
    ],
)
def test_meta_regression_refuses(modelc, row, option, complaint):
    ellipsoid("brain.nii.gz", 16)
    foci = modelc.write("foci.csv", f"study,x,y,z\na,1,2,3\n{row}\n")
    message = modelc.refusal(
        "sample", "spatial/meta_regression", foci, "brain=brain.nii.gz", option
    )
    assert complaint in message
