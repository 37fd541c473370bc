"""Whether stated probabilities come true: of a regression's intervals, and of classes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from suffice.errors import DataError
from suffice.evaluation.results import Evaluation
from suffice.evaluation.validation import cross_validate, score
from suffice.models.naive_bayes.model import Classifier
from suffice.models.quantities import QuantityModel
from suffice.plots import style
from suffice.plots.inputs import model_of, source_of
from suffice.plots.lettering import label


def coverage(
    model: Any, X: Any = None, y: Any = None, *, folds: int | None = None, ax: Axes | None = None
) -> Axes:
    """The share of rows inside their interval, at each level.

    Takes a model and rows, cross-validated if `folds` is given; or the result of `evaluate`.
    """
    evaluation = _evaluation(model, QuantityModel, X, y, folds)
    ax = _square(ax, "intervals too narrow", "intervals too wide")
    stated, observed = evaluation.curve["stated"], evaluation.curve["observed"]
    ax.plot(stated, observed, "o-", color=style.BLUE, markersize=4, clip_on=False)
    title = f"Coverage {_method(evaluation)}"
    return style.finish(ax, title, "level of the interval", "rows inside it")


def reliability(
    model: Any, X: Any = None, y: Any = None, *, folds: int | None = None, ax: Axes | None = None
) -> Axes:
    """How often a class is right, against the probability given to it. Takes what `coverage` does.

    Of two classes the second is judged, and of more each row's likeliest. A dot grows with its
    rows, and its bar is a 90% Jeffreys interval.
    """
    from scipy.special import betaincinv

    evaluation = _evaluation(model, Classifier, X, y, folds)
    stated, observed, rows = (np.array(evaluation.curve[k]) for k in ("stated", "observed", "rows"))
    lower, upper = betaincinv(rows * observed + 0.5, rows * (1 - observed) + 0.5, [[0.05], [0.95]])
    ax = _square(ax, "probability too high", "probability too low")
    lower, upper = np.minimum(lower, observed), np.maximum(upper, observed)
    ax.vlines(stated, lower, upper, style.BLUE, alpha=0.3, linewidth=3)
    telling = rows >= min(10, rows.max() / 4)
    ax.plot(stated[telling], observed[telling], color=style.BLUE, linewidth=1.2)
    ax.scatter(stated, observed, 12 + 110 * rows / rows.max(), style.BLUE, zorder=3, clip_on=False)
    classes = evaluation.tables.get("confusion", {}).get("true class", ())
    judged = label(classes[1], 20) if len(classes) == 2 else "the likeliest class"
    title = f"Reliability {_method(evaluation)}"
    return style.finish(ax, title, f"probability given to {judged}", "how often it was so")


def _evaluation(given: Any, kind: Any, X: Any, y: Any, folds: int | None) -> Evaluation:
    if isinstance(given, Evaluation):
        if ("rows" in given.curve) != (kind is Classifier):
            raise DataError("coverage is for a regression, and reliability for a classifier.")
        return given
    model = model_of(given, kind)
    if X is None:
        raise DataError("Give the rows to judge the model on, or the result of suffice.evaluate.")
    source = source_of(model, X, y)
    return score(model, source) if folds is None else cross_validate(model, source, folds)


def _method(evaluation: Evaluation) -> str:
    return f"{'by' if evaluation.folds else 'on'} {evaluation.method}"


def _square(ax: Axes | None, below: str, above: str) -> Axes:
    ax = style.axes(ax, (4.8, 4.4))
    ax.axline((0, 0), slope=1, color=style.GREY, linewidth=0.9, linestyle="--")
    ax.set(xlim=(0, 1), ylim=(0, 1))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    ax.text(0.97, 0.04, below, color=style.GREY, fontsize=8.5, ha="right")
    ax.text(0.04, 0.94, above, color=style.GREY, fontsize=8.5)
    return ax
