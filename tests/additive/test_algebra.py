"""The fast paths against dense textbook formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import curved
from scipy.stats import multivariate_normal

from suffice import AdditiveRegression
from suffice.conjugate.variance_components import Components, maximise_evidence
from suffice.data.source import Source

FLAT = 1e6


def with_blanks(rows, seed):
    table, random = curved(rows, seed), np.random.default_rng(seed)
    for name in ("a", "town"):
        table = table.with_columns(table[name].scatter(random.choice(rows, rows // 10), None))
    return table


@pytest.fixture(scope="module")
def posterior():
    return AdditiveRegression().fit(with_blanks(600, 0), "y").model_.posterior


def designed(posterior, count):
    """New rows, some beyond the knots, with their dense (rows, features) design."""
    table = with_blanks(count, 1)
    [batch] = Source(table.with_columns(table["b"] * 1.3), "y").batches()
    basis, rows = posterior.reduced.pilot.basis, posterior.located(batch.table)[1]
    assert len(basis.products)
    return (
        basis,
        rows,
        basis.design(rows, np.arange(basis.size)).T.astype(float),
        table["y"].to_numpy(),
    )


def cross_products(Z, y, weights):
    both = np.column_stack([Z, y])
    return (both.T * weights) @ both


def three_components():
    """The first matters much, the second little, and the third overlaps both."""
    random = np.random.default_rng(0)
    Z = np.column_stack([np.ones(150), random.normal(size=(150, 20))])
    y = Z @ np.r_[1, random.normal(0, 2, 10), random.normal(0, 0.1, 10)] + random.normal(size=150)
    spectra = np.zeros((3, 21))
    spectra[0, 1:11], spectra[1, 11:], spectra[2, 6:16] = 1, 1, 1 / np.arange(1, 11)
    return Z, y, Components(("linear", "level", "rough"), spectra, 21)


def test_fixed_variances_give_the_textbook_posterior():
    (Z, y, components), variances, noise = three_components(), np.array([2, 0.05, 0.3]), 0.8
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    fit = maximise_evidence(
        cross_products(Z, y, weights), len(y), components, variances, noise, updates=0
    )
    prior = np.r_[FLAT, (variances @ components.spectra)[1:]]
    covariance = np.linalg.inv((Z.T * weights) @ Z / noise + np.diag(1 / prior))
    assert (fit.noise, fit.variances.tolist()) == (noise, variances.tolist())
    assert_allclose(fit.mean, covariance @ (Z.T * weights) @ y / noise, rtol=1e-9)
    assert_allclose(noise * fit.root.T @ fit.root, covariance, atol=1e-12)
    assert_allclose(fit.determined, 1 - covariance.diagonal() / prior, rtol=1e-9)
    leverage = np.einsum("ij,jk,ik->i", Z, covariance, Z) / noise
    assert_allclose(fit.leverage(Z.T.astype(np.float32)), leverage, rtol=1e-5)


def test_on_a_real_basis_the_features_left_out_do_not_matter(posterior):
    basis, rows, Z, y = designed(posterior, 500)
    y, variances, noise = y / y.std(), posterior.fit.variances, 0.05
    moments = basis.cross_products(rows, y, np.ones(len(y)))
    fit = maximise_evidence(moments, len(y), basis.components, variances, noise, updates=0)
    prior = np.r_[FLAT, (variances @ basis.components.spectra)[1:]]

    def textbook(kept):
        covariance = np.linalg.inv(Z[:, kept].T @ Z[:, kept] / noise + np.diag(1 / prior[kept]))
        return covariance @ Z[:, kept].T @ y / noise, covariance

    mean, covariance = textbook(fit.active)
    assert_allclose(fit.mean[fit.active], mean, atol=1e-4)
    assert_allclose(noise * fit.root.T @ fit.root, covariance, atol=1e-3 * covariance.max())
    gap = Z[:, prior > 0] @ textbook(prior > 0)[0] - Z @ fit.mean
    assert gap.std() < 0.05 * np.sqrt(noise)


@pytest.mark.parametrize("count", [10, 300, 9000])
def test_cross_products_equal_the_dense_ones(posterior, count):
    basis, rows, Z, y = designed(posterior, count)
    weights = np.random.default_rng(0).uniform(0.1, 3, count)
    dense = cross_products(Z, y, weights)
    scales = np.sqrt(np.outer(dense.diagonal(), dense.diagonal())) + 1e-6
    assert_allclose(basis.cross_products(rows, y, weights) / scales, dense / scales, atol=2e-5)


def test_table_look_ups_equal_the_design_times_the_coefficients(posterior):
    basis, rows, Z, _ = designed(posterior, 300)
    coefficients = np.random.default_rng(0).normal(size=basis.size)
    assert_allclose(basis.tables(coefficients).at(rows), Z @ coefficients, atol=2e-4)


@pytest.mark.parametrize("start", [0.01, 1, 30])
def test_learned_variances_raise_the_dense_evidence_to_near_its_peak(start):
    from scipy.optimize import minimize

    Z, y, components = three_components()

    def evidence(variances, noise):
        prior = np.r_[FLAT, (variances @ components.spectra)[1:]]
        return multivariate_normal.logpdf(y, cov=(Z * prior) @ Z.T + noise * np.eye(len(y)))

    def learned(updates):
        moments = cross_products(Z, y, 1)
        return maximise_evidence(
            moments, len(y), components, np.full(3, start), 2.0, updates, pooling=0
        )

    fits = [learned(updates) for updates in (0, 2, 15)]
    before, soon, late = (evidence(fit.variances, fit.noise) for fit in fits)
    assert before + 5 < soon <= late + 0.01
    logs = np.log(np.r_[fits[-1].variances, fits[-1].noise])
    peak = minimize(
        lambda x: -evidence(np.exp(x[:3]), np.exp(x[3])),
        logs,
        method="Nelder-Mead",
        options={"maxfev": 40},
    )
    assert late > -peak.fun - 0.5
