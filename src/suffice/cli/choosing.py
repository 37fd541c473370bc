"""The options that say which model to fit, and the choice when they do not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from suffice.cli.output import remark
from suffice.errors import DataError

if TYPE_CHECKING:
    from suffice.data.source import Source
    from suffice.models.supervised import Supervised

_MOST_NUMBERED_CLASSES = 10

data_argument = click.argument("data", nargs=-1, required=True)
weights_option = click.option("--weights", metavar="COLUMN", help="Each row's weight.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Read the files on this Dask cluster."
)
level_option = click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.9,
    show_default=True,
    help="Probability that an interval holds.",
)
costs_option = click.option(
    "--costs", metavar="FILE", help="Cost of each action for each true class: JSON, TOML or CSV."
)

_OPTIONS = [
    click.option("--target", metavar="COLUMN", help="The column to predict."),
    click.option(
        "--model",
        type=click.Choice(["regression", "naive-bayes", "network"]),
        help="By default, chosen from the target.",
    ),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave this column out."),
    click.option(
        "--prior",
        default="auto",
        metavar="PRIOR",
        help="Regression: auto, flat, ard, or a file of priors by name. "
        "Naive Bayes: auto, none, or a pseudo-count. Network: bdeu, k2, none, or a pseudo-count.",
    ),
    click.option("--noise-variance", type=float, help="Regression: the noise, if it is known."),
    click.option("--no-intercept", is_flag=True, help="Regression: fit no intercept."),
    click.option("--kind", metavar="COLUMN=KIND", multiple=True, help="Fix a column's kind."),
    click.option("--no-calibrate", is_flag=True, help="Naive Bayes: give every column weight 1."),
]


@dataclass(frozen=True)
class Choice:
    target: str | None
    model: str | None
    ignore: tuple[str, ...]
    prior: str
    noise_variance: float | None
    no_intercept: bool
    kind: tuple[str, ...]
    no_calibrate: bool

    @property
    def has_settings(self) -> bool:
        given = (self.model, self.ignore, self.noise_variance, self.kind)
        return any(given) or self.no_intercept or self.no_calibrate or self.prior != "auto"

    @property
    def kinds(self) -> dict[str, str]:
        if wrong := [pair for pair in self.kind if "=" not in pair]:
            raise DataError(f"Write --kind as COLUMN=KIND, such as age=binned, not {wrong[0]!r}.")
        return dict(pair.rsplit("=", 1) for pair in self.kind)

    def source(self, data: tuple[str, ...], **options: Any) -> Source:
        from suffice.data.source import Source

        textual = tuple(
            name for name, kind in self.kinds.items() if kind in ("categorical", "text")
        )
        return Source(list(data), self.target, ignore=self.ignore, textual=textual, **options)

    def unfitted(self, source: Source) -> Supervised[Any]:
        if self.target is None:
            raise click.UsageError("Name the column to predict with --target COLUMN.")
        if (self.model or self._inferred(source)) == "regression":
            return self._regression()
        return self._classifier()

    def fitted_network(self, source: Source, edges: str | None) -> Any:
        from suffice.cli.side_files import read_edges
        from suffice.models.networks import BayesianNetwork
        from suffice.structure import learn_structure

        if self.target or self.noise_variance is not None or self.no_intercept or self.no_calibrate:
            raise click.UsageError("A network takes no --target, nor the other models' options.")
        prior = self._named_or_number({"auto": "bdeu", "bdeu": "bdeu", "k2": "k2", "none": None})
        dag = read_edges(edges) if edges else learn_structure(source, columns=self.kinds)
        return BayesianNetwork(dag, prior=prior, columns=self.kinds).fit(source)

    def confirm(self, model: Any) -> None:
        """A sorted file can start like classes and go on like a quantity."""
        classes: Any = getattr(model.summary.statistics, "labels", ())
        numbered = len(classes) > _MOST_NUMBERED_CLASSES and not isinstance(classes[0], str)
        if numbered and self.model is None:
            raise DataError(
                f"{self.target!r} turned out to hold {len(classes):,} different numbers. Say which "
                "they are: --model regression for a quantity, or --model naive-bayes for classes."
            )

    def _inferred(self, source: Source) -> str:
        """Classes if the target holds labels, or keeps repeating a few whole numbers."""
        target = source.head().target
        assert target is not None
        [name], [held] = target.names, target.types()
        if held == "blank":
            return "regression"  # Fitting then says why there is nothing to learn from.
        if held in ("category", "boolean"):
            model, why = "naive-bayes", "holds labels"
        elif _repeats_few_whole_numbers(target):
            model, why = "naive-bayes", "repeats a few whole numbers (else: --model regression)"
        else:
            model, why = "regression", "is a quantity"
        remark(f"Chose {model}, because {name!r} {why}.")
        return model

    def _regression(self) -> Supervised[Any]:
        from suffice.cli.side_files import read_priors
        from suffice.models.regression.model import Regression
        from suffice.models.regression.settings import RegressionSettings

        if self.no_calibrate:
            raise click.UsageError("--no-calibrate needs --model naive-bayes.")
        prior = self.prior if self.prior in ("auto", "flat", "ard") else read_priors(self.prior)
        intercept, kinds = not self.no_intercept, self.kinds or None
        return Regression(RegressionSettings(prior, self.noise_variance, intercept, kinds))

    def _classifier(self) -> Supervised[Any]:
        from suffice.models.naive_bayes.model import Classifier
        from suffice.models.naive_bayes.settings import ClassifierSettings

        if self.noise_variance is not None or self.no_intercept:
            raise click.UsageError("--noise-variance and --no-intercept need --model regression.")
        prior = self._named_or_number({"auto": "auto", "none": None})
        columns: Any = self.kinds or None
        return Classifier(ClassifierSettings(columns, prior, None, not self.no_calibrate))

    def _named_or_number(self, named: dict[str, str | None]) -> str | float | None:
        try:
            return named[self.prior] if self.prior in named else float(self.prior)
        except ValueError:
            raise click.UsageError(
                f"This model's --prior is {', '.join(named)} or a pseudo-count, not {self.prior}."
            ) from None


def _repeats_few_whole_numbers(target: Any) -> bool:
    values = set(target.categories(target.names[0]).levels)
    whole = all(isinstance(value, int | float) and value % 1 == 0 for value in values)
    few = len(values) <= min(_MOST_NUMBERED_CLASSES, len(target) / 3)
    return whole and (few or values == {0, 1})


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options to a command, which gets them as one argument, `choice`."""

    @wraps(command)
    def with_choice(**given: Any) -> Any:
        choice = Choice(**{field.name: given.pop(field.name) for field in fields(Choice)})
        return command(choice=choice, **given)

    for option in reversed(_OPTIONS):
        option(with_choice)
    return with_choice
