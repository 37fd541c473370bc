"""`suffice demo`: the main job, on two real tables that come with scikit-learn."""

from collections.abc import Iterable, Sequence

import click

from suffice.display import text_table


@click.command()
def demo() -> None:
    """See what suffice does, on real data."""
    _regression()
    _classification()
    _heading("Now your own table: no cleaning, scaling or encoding is needed")
    click.echo(
        "  suffice evaluate your.csv --target COLUMN\n"
        "  suffice fit your.csv --target COLUMN -o your.suffice\n"
        "  suffice predict your.suffice new.csv"
    )


def _regression() -> None:
    import polars as pl
    from sklearn.datasets import load_diabetes

    from suffice.estimators.additive import AdditiveRegression
    from suffice.models.naive_bayes.explanation import reasons

    diabetes = load_diabetes(scaled=False)
    names = ["age", "sex", "bmi", "pressure", "cholesterol", "ldl", "hdl", "ratio", "fats", "sugar"]
    table, outcome = pl.DataFrame(diabetes.data, schema=names), diabetes.target
    _heading("How far will a patient's diabetes progress in a year?")
    model = AdditiveRegression().fit(table[:300], outcome[:300])
    click.echo("Fitted to 300 patients, with a curve for each column. These matter most:\n")
    terms = model.summary().select("term", pl.col("importance").round())[:4]
    _table(["column", "typical effect"], terms.rows())

    new, truth = table[300:], outcome[300:]
    lower, upper = model.predict_interval(new).T
    click.echo("\nPatients it has not seen:\n")
    columns = (values[:4].round() for values in (model.predict(new), lower, upper, truth))
    why = reasons(model.explain(new[:4]), most=2, in_units=True)
    rows = list(zip(*columns, why, strict=True))
    _table(["predicted", "90% from", "to", "what happened", "main reasons"], rows)
    held = ((lower <= truth) & (truth <= upper)).mean()
    blanked = model.predict_interval(new.with_columns(bmi=None, fats=None))
    widening = (blanked[:, 1] - blanked[:, 0]).mean() / (upper - lower).mean() - 1
    click.echo(
        f"\nThe 90% intervals held for {held:.0%} of the {len(new)} new patients.\n"
        f"With bmi and fats left blank it still answers, and they widen by {widening:.0%}."
    )


def _classification() -> None:
    import polars as pl
    from sklearn.datasets import load_breast_cancer
    from sklearn.metrics import log_loss
    from sklearn.naive_bayes import GaussianNB

    from suffice.estimators.naive_bayes import NaiveBayes
    from suffice.models.naive_bayes.explanation import reasons

    cancer = load_breast_cancer()
    table = pl.DataFrame(cancer.data, schema=list(cancer.feature_names))
    labels = cancer.target_names[cancer.target]
    known, new, truth = table[::2], table[1::2], labels[1::2]
    _heading("Is this tumour malignant, and what should be done?")
    model = NaiveBayes().fit(known, labels[::2])
    costs = {
        "discharge": {"benign": 0, "malignant": 100},
        "test again": {"benign": 3, "malignant": 3},
        "operate": {"benign": 30, "malignant": 0},
    }
    click.echo("Say that a missed cancer costs 100, a needless operation 30 and a second test 3:\n")
    risk, actions = model.predict_proba(new)[:, 1], model.decide(new, costs)
    why = reasons(model.explain(new, "malignant"), most=1)
    rows = [
        (f"{risk[row]:.1%}", actions[row], truth[row], why[row])
        for row in (int(abs(risk - wanted).argmin()) for wanted in (0.002, 0.2, 0.7, 0.995))
    ]
    _table(["P(malignant)", "cheapest", "truth", "main reason (log-odds)"], rows)
    plain = GaussianNB().fit(known.to_numpy(), labels[::2]).predict_proba(new.to_numpy())
    click.echo(
        f"\nLog loss on {len(new)} new cases: {log_loss(truth, risk):.3f}, where plain naive Bayes "
        f"has {log_loss(truth, plain):.3f}. Lower is better."
    )


def _heading(text: str) -> None:
    click.secho(f"\n{text}\n{'─' * len(text)}", bold=True)


def _table(header: list[str], rows: Iterable[Sequence[object]]) -> None:
    click.echo("\n".join(f"  {line}" for line in text_table(header, rows).splitlines()))
