"""The tables of `additive_quality` with CQR and EBM as well, which take minutes."""

from benchmarks import boosting
from benchmarks.additive_quality import comparisons


def suite():
    peers = {"LightGBM": boosting.conformal, "CQR": boosting.cqr, "EBM": boosting.ebm}
    yield from comparisons(peers)
