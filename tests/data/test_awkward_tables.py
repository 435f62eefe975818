from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.data.prepare import prepare
from bayescausal.errors import InputError

CELLS = [
    None,
    np.nan,
    pd.NA,
    0,
    1,
    2,
    -1.5,
    1e300,
    1e-300,
    True,
    False,
    "",
    " ",
    "a",
    "A",
    "1",
    "1,5",
    "1,234",
    "-",
    "v0",
]
CELLS += ["2020-01-31", "1/2/2020", "2020-W99", pd.Timestamp("2020"), Decimal("2.5"), (1, 2), [1], b"a"]
CELLS += ["<1", "2+", "1-2", "NA", "none", "low", "high", "Refused", 99, -99, "<LOD"]
OPTIONS = [{}, {"given": True}, {"lags": 1}, {"groups": "v0"}, {"interventions": "v1"}, {"time": "v0", "lags": 1}]
OPTIONS += [{"missing": {"v0": []}}, {"missing": {"v0": [1, "a"]}, "groups": "v0"}, {"types": {"v0": [0, 1, "a"]}}]
OPTIONS += [{"series": "v1"}, *({"types": {"v0": kind}} for kind in ("continuous", "count", "ordinal", "categorical"))]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4), min_size=2, max_size=3),
    st.sampled_from(OPTIONS),
    st.integers(0, 99),
)
def test_any_table_is_prepared_or_refused(pools, options, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {f"v{place}": [pool[pick] for pick in rng.integers(len(pool), size=30)] for place, pool in enumerate(pools)}
    )
    with suppress(InputError):
        table = prepare(frame.assign(x=rng.normal(size=30)), **options)
        assert table.imputations.shape[1] == np.isnan(table.values).sum()
        assert np.isfinite(table.imputations).all()
        assert 0 < table.independent_share <= 1
        assert table.frame().shape == (len(table.values), len(table.columns) + ("groups" in options))
        assert table.to_dataset().sizes["row"] == len(table.values)
