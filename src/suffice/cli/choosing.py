"""The options that say which model to fit, and the choice when they do not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from suffice.cli.output import remark
from suffice.errors import DataError

if TYPE_CHECKING:
    from suffice.data.source import Source
    from suffice.models.supervised import Supervised

_MOST_NUMBERED_CLASSES = 10
_OWN_OPTIONS = {
    "regression": ("prior", "noise_variance", "no_intercept"),
    "additive": ("interaction", "no_interactions"),
    "naive-bayes": ("prior", "no_calibrate"),
    "network": ("prior",),
}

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
        type=click.Choice(["additive", "regression", "naive-bayes", "network"]),
        help="By default, chosen from the target.",
    ),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave this column out."),
    click.option(
        "--prior",
        metavar="PRIOR",
        help="Linear regression: auto, flat, ard, or a file of priors by name. "
        "Naive Bayes: auto, none, or a pseudo-count. Network: bdeu, k2, none, or a pseudo-count.",
    ),
    click.option("--noise-variance", type=float, help="Linear regression: the known noise."),
    click.option("--no-intercept", is_flag=True, help="Linear regression: fit no intercept."),
    click.option("--kind", metavar="COLUMN=KIND", multiple=True, help="Fix a column's kind."),
    click.option("--no-calibrate", is_flag=True, help="Naive Bayes: give every column weight 1."),
    click.option(
        "--interaction",
        metavar="A B",
        nargs=2,
        multiple=True,
        help="Additive: fit just these pairs.",
    ),
    click.option("--no-interactions", is_flag=True, help="Additive: fit no pairs."),
]


@dataclass(frozen=True)
class Choice:
    target: str | None
    model: str | None
    ignore: tuple[str, ...]
    prior: str | None
    noise_variance: float | None
    no_intercept: bool
    kind: tuple[str, ...]
    no_calibrate: bool
    interaction: tuple[tuple[str, str], ...]
    no_interactions: bool

    @property
    def has_settings(self) -> bool:
        return any(value for name, value in vars(self).items() if name != "target")

    @property
    def kinds(self) -> dict[str, str]:
        if wrong := [pair for pair in self.kind if "=" not in pair]:
            raise DataError(f"Write --kind as COLUMN=KIND, such as age=binned, not {wrong[0]!r}.")
        return dict(pair.rsplit("=", 1) for pair in self.kind)

    def source(self, data: tuple[str, ...], **options: Any) -> Source:
        from suffice.data.source import Source

        textual = tuple(
            name for name, kind in self.kinds.items() if kind in ("categorical", "group", "text")
        )
        return Source(list(data), self.target, ignore=self.ignore, textual=textual, **options)

    def unfitted(self, source: Source) -> Supervised[Any]:
        if self.target is None:
            raise click.UsageError("Name the column to predict with --target COLUMN.")
        model = self.model or self._inferred(source)
        self._require_own_options(model)
        makers = {"additive": self._additive, "regression": self._regression}
        return makers.get(model, self._classifier)()

    def reading(self, column: str | None) -> Choice:
        """With this column still read, though the model is to ignore it."""
        if column not in self.ignore:
            return self
        others = tuple(name for name in self.ignore if name != column)
        return replace(self, ignore=others, kind=(*self.kind, f"{column}=ignore"))

    def fitted_network(self, source: Source, edges: str | None) -> Any:
        from suffice.cli.side_files import read_edges
        from suffice.models.networks import BayesianNetwork
        from suffice.structure import learn_structure

        if self.target:
            raise click.UsageError("A network takes no --target.")
        self._require_own_options("network")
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
                "they are: --model additive for a quantity, or --model naive-bayes for classes."
            )

    def _inferred(self, source: Source) -> str:
        """Classes if the target holds labels, or keeps repeating a few whole numbers."""
        from suffice.models.additive.settings import MOST_COLUMNS

        target = source.head().target
        assert target is not None
        [name], [held] = target.names, target.types()
        linear, additive = self._given_of("regression"), self._given_of("additive")
        if held in ("category", "boolean"):
            model, why = "naive-bayes", "holds labels"
        elif held != "blank" and not additive and _repeats_few_whole_numbers(target):
            model, why = "naive-bayes", "repeats a few whole numbers (else: --model additive)"
        elif linear:
            model, why = "regression", f"is a quantity, and {linear[0]} is the linear model's"
        elif len(source.head().table.names) > MOST_COLUMNS and not additive:
            model, why = "regression", "is a quantity, and the table is very wide"
        else:
            model, why = "additive", "is a quantity (for coefficients: --model regression)"
        remark(f"Chose {model}, because {name!r} {why}.")
        return model

    def _given_of(self, model: str) -> list[str]:
        """The options given that this model takes and some other does not."""
        values = ((key, getattr(self, key)) for key in _OWN_OPTIONS[model])
        given = (key for key, value in values if value or isinstance(value, float))
        return [f"--{key.replace('_', '-')}" for key in given]

    def _require_own_options(self, model: str) -> None:
        for other in _OWN_OPTIONS:
            for flag in set(self._given_of(other)) - set(self._given_of(model)):
                raise click.UsageError(f"{flag} needs --model {other}, and this model is {model}.")

    def _additive(self) -> Supervised[Any]:
        from suffice.models.additive.model import Additive
        from suffice.models.additive.settings import AdditiveSettings

        if self.interaction and self.no_interactions:
            raise click.UsageError("Give --interaction or --no-interactions, not both.")
        pairs = None if self.no_interactions else self.interaction or "auto"
        return Additive(AdditiveSettings(self.kinds or None, pairs))

    def _regression(self) -> Supervised[Any]:
        from suffice.cli.side_files import read_priors
        from suffice.models.regression.model import Regression
        from suffice.models.regression.settings import RegressionSettings

        name = self.prior or "auto"
        prior = name if name in ("auto", "flat", "ard") else read_priors(name)
        intercept, kinds = not self.no_intercept, self.kinds or None
        return Regression(RegressionSettings(prior, self.noise_variance, intercept, kinds))

    def _classifier(self) -> Supervised[Any]:
        from suffice.models.naive_bayes.model import Classifier
        from suffice.models.naive_bayes.settings import ClassifierSettings

        prior = self._named_or_number({"auto": "auto", "none": None})
        columns: Any = self.kinds or None
        return Classifier(ClassifierSettings(columns, prior, None, not self.no_calibrate))

    def _named_or_number(self, named: dict[str, str | None]) -> str | float | None:
        name = self.prior or "auto"
        try:
            return named[name] if name in named else float(name)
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
