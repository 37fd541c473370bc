"""`suffice.save` and `suffice.load`."""

import os
from typing import Any

from suffice.formats.files import read_model, write_model
from suffice.models.additive.model import Additive
from suffice.models.naive_bayes.model import Classifier
from suffice.models.regression.model import Regression


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model, atomically, in the format that the extension names.

    `.suffice` holds any model. Networks also go to `.bif`, `.net`, `.xdsl`, `.xmlbif`, `.uai`
    and `.dot`, each of which may be followed by `.gz`.
    """
    write_model(model, path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` writes, or a network from another program. Loading runs no code."""
    model = read_model(path)
    # Imported here because a network has no use for scikit-learn, which takes a second.
    if isinstance(model, Regression):
        from suffice.estimators.regression import BayesianLinearRegression

        return BayesianLinearRegression.from_model(model)
    if isinstance(model, Additive):
        from suffice.estimators.additive import AdditiveRegression

        return AdditiveRegression.from_model(model)
    if isinstance(model, Classifier):
        from suffice.estimators.naive_bayes import NaiveBayes

        return NaiveBayes.from_model(model)
    return model
