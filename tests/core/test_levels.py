"""One rule matches a spelling to a label, for single values, columns and costs."""

import numpy as np
import pytest

from suffice import DataError
from suffice.data.columns import Coded
from suffice.data.levels import UNSEEN, Levels
from suffice.decisions import expected_costs

LABELS = ("1", "Café", "no", "NO")


@pytest.mark.parametrize(
    ("value", "code"), [(1, 0), (1.0, 0), (" CAFE\u0301", 1), ("NO", 3), ("No", UNSEEN)]
)
@pytest.mark.filterwarnings("ignore::suffice.Note")
def test_values_columns_and_costs_agree(value, code):
    levels = Levels("x", LABELS)
    assert levels.code(value) == code
    assert levels.encode(Coded.of(np.zeros(100, int), [value])).tolist() == [code] * 100
    costs = {"act": {label: 0 for at, label in enumerate(LABELS) if at != code} | {value: 1}}
    if code == UNSEEN:
        with pytest.raises(DataError, match="no label 'No'"):
            expected_costs(np.eye(4), LABELS, costs)
    else:
        assert expected_costs(np.eye(4), LABELS, costs).argmax() == code


def test_two_costs_for_one_label_are_refused():
    with pytest.raises(DataError, match="two costs for 'YES'"):
        expected_costs(np.eye(2), ["yes", "no"], {"act": {"yes": 1, "YES": 2, "no": 0}})
