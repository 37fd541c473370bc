"""The prior of one coefficient of a regression."""

import math

import numpy as np

from suffice.conjugate.student import StudentMixture
from suffice.models.regression.model import Regression
from suffice.models.regression.settings import INTERCEPT


def prior_of(model: Regression, position: int) -> tuple[str, StudentMixture | None]:
    """Whether it is "stated", "learned" or "flat", and its distribution unless it is flat.

    The intercept's position is one past the last term's.
    """
    posterior, settings = model.posterior, model.settings
    stated = settings.stated(
        [*posterior.design.terms.labels, *[INTERCEPT] * settings.states_intercept]
    )
    if stated and position in stated.columns:
        own = stated.columns == position
        variance = np.square(stated.root[own]).sum(axis=1, keepdims=True)
        return "stated", StudentMixture(np.ones(1), stated.mean[own, None], variance, math.inf)
    coefficients = posterior.coefficients
    if coefficients.learned is None or position == len(posterior.slopes):
        return "flat", None
    scales = coefficients.learned.variance[None] * coefficients.learned.precision[position] ** 2
    return "learned", StudentMixture(coefficients.weights, 0 * scales, scales, coefficients.dof)
