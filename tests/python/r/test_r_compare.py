"""R and Python give the same comparison."""

import numpy as np
import pandas as pd

import clustertrust as ct
from r_session import needs_r, run_r

pytestmark = needs_r

IN_R = """
blood <- simulate_cytometry(1500, n_samples = 6, random_state = 3)
sheet <- data.frame(sample = unique(blood$cells$sample), arm = c("b", "a"), age = c(1:5, 9))
report <- audit(blood$cells, blood$truth, n_landmarks = 500, random_state = 5)
result <- compare(report, "arm", adjust_for = "age", metadata = sheet)
rbind(result$abundance, result$markers[-2])
"""


def test_r_gives_the_same_comparison(tmp_path):
    cells, truth = ct.datasets.simulate_cytometry(1500, n_samples=6, random_state=3)
    sheet = pd.DataFrame(
        {"sample": cells.index.unique("sample"), "arm": ["b", "a"] * 3, "age": [1, 2, 3, 4, 5, 9]}
    )
    report = ct.audit(cells.astype(np.float64), truth, n_landmarks=500, random_state=5)
    result = ct.compare(report, "arm", adjust_for="age", metadata=sheet)
    wanted, found = pd.concat([result.abundance, result.markers]), run_r(IN_R, tmp_path)
    for name in ("effect", "effect_low", "effect_high", "p_value", "fdr", "n_samples"):
        np.testing.assert_allclose(found.rx2(name), wanted[name], rtol=1e-9, atol=1e-12)
    assert list(found.rx2("caution")) == wanted["caution"].tolist()
