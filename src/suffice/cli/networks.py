"""The commands that only networks and factor graphs have."""

import json
from typing import Any

import click

from suffice.cli.choosing import costs_option, level_option
from suffice.cli.output import json_option, refuse_to_replace, remark
from suffice.errors import DataError

_network_argument = click.argument("path", metavar="NETWORK")
_WHOLE = click.IntRange(min=0)
_METHODS = click.Choice(["exact", "weighting", "loopy"])
_seed_option = click.option("--seed", type=_WHOLE, help="Make the draws repeatable.")


def evidence_options(command: Any) -> Any:
    for flag, metavar, purpose in (
        ("--likelihood", "A=0.2,0.8", "How well each state of A explains something seen."),
        ("--do", "A=x", "Impose this value, cutting A off from its causes."),
        ("--given", "A=x", "Observe this value."),
    ):
        command = click.option(flag, metavar=metavar, multiple=True, help=purpose)(command)
    return command


@click.command()
@_network_argument
@click.argument("variables", metavar="[VARIABLE]...", nargs=-1)
@evidence_options
@click.option("--joint", is_flag=True, help="Give the variables' joint distribution.")
@click.option("--most-probable", is_flag=True, help="Give their likeliest joint states.")
@click.option("--log-probability", is_flag=True, help="Give the log probability of the evidence.")
@click.option("--credible", is_flag=True, help="Give credible intervals, for a fitted network.")
@costs_option
@level_option
@click.option("--method", type=_METHODS, default="exact", help="By default, exact.")
@click.option("--samples", type=int, default=100_000, show_default=True, help="For weighting.")
@_seed_option
@json_option
def query(
    path: str, variables: tuple[str, ...], costs: str | None, level: float, **options: Any
) -> None:
    """Give the distribution of each VARIABLE, or of all of them."""
    from suffice.cli.network_answers import Asked
    from suffice.cli.side_files import read_mapping
    from suffice.compute.kernel import interpreting

    as_json, how = options.pop("as_json"), {"random_state": options.pop("seed")}
    how |= {name: options.pop(name) for name in ("method", "samples")}
    flags = ("joint", "most_probable", "log_probability", "credible")
    modes = [mode for mode in flags if options.pop(mode)]
    modes += ["decision"] * bool(costs)
    if len(modes) > 1 or (how["method"] != "exact" and modes not in ([], ["joint"])):
        raise click.UsageError("Choose one kind of answer. --method applies to distributions only.")
    model = _read(path)
    given, prices = evidence_from(model, **options), read_mapping(costs) if costs else {}
    asked = Asked(model, list(variables) or None, given, level, how, prices)
    with interpreting():
        content, text = getattr(asked, modes[0] if modes else "marginals")()
    click.echo(json.dumps(content, indent=2, ensure_ascii=False) if as_json else text)


@click.command()
@_network_argument
@click.argument("a")
@click.argument("b")
@click.option("--given", metavar="C", multiple=True, help="A variable that is observed.")
@json_option
def independent(path: str, a: str, b: str, given: tuple[str, ...], as_json: bool) -> None:
    """Say whether the graph makes A independent of B."""
    model = _read(path).compiled
    if model.dag is None:
        raise DataError("This needs a network's arrows, which a factor graph does not have.")
    a, b, *observed = (model.variable(name).name for name in (a, b, *given))
    open_path = model.dag.open_path(a, b, observed)
    condition = f" given {', '.join(observed)}" if observed else ""
    if as_json:
        content = {"independent": not open_path, "path": open_path}
        click.echo(json.dumps(content, ensure_ascii=False))
    elif open_path:
        arrows = model.dag.format_path(open_path)
        click.echo(f"No: {a} and {b} are connected{condition}, by {arrows}")
    else:
        click.echo(f"Yes: {a} and {b} are independent{condition}.")


@click.command()
@_network_argument
@click.option("-n", "--rows", type=_WHOLE, required=True, metavar="ROWS", help="How many to draw.")
@click.option("-o", "--output", metavar="FILE", help="CSV, Parquet, ... By default, printed CSV.")
@evidence_options
@_seed_option
def sample(path: str, rows: int, output: str | None, seed: int | None, **options: Any) -> None:
    """Draw cases from a network."""
    from suffice.compute.kernel import interpreting
    from suffice.data.files.writer import write_table
    from suffice.models.networks.queries.exact import samples

    model = _read(path)
    refuse_to_replace(output, [path])
    evidence = model.compiled.evidence(*evidence_from(model, **options).values())
    with interpreting():
        write_table(samples(model.compiled, rows, evidence, seed), output)


@click.command()
@click.argument("path", metavar="IN")
@click.argument("output", metavar="OUT")
def convert(path: str, output: str) -> None:
    """Write a network in another format.

    The extension names it: .bif, .net, .xdsl, .xmlbif, .uai, .dot or .suffice.
    """
    from suffice.formats.files import write_model

    refuse_to_replace(output, [path])
    write_model(_read(path), output)
    remark(f"Saved {output}.")


def _read(path: str) -> Any:
    from suffice.formats.files import read_model

    if not hasattr(model := read_model(path), "query"):
        raise DataError(f"{path} holds a regression or a classifier, not a network.")
    return model


def evidence_from(
    model: Any, given: tuple[str, ...], do: tuple[str, ...], likelihood: tuple[str, ...]
) -> dict[str, Any]:
    weights = {name: text.split(",") for name, text in _pairs(model, likelihood).items()}
    return {"evidence": _pairs(model, given), "do": _pairs(model, do), "likelihood": weights}


def _pairs(model: Any, texts: tuple[str, ...]) -> dict[str, str]:
    """Names and states may hold = themselves, so a known name settles where to part them."""
    pairs: dict[str, str] = {}
    for text in texts:
        if "=" not in text:
            raise DataError(f"Write a value as VARIABLE=VALUE, not {text!r}.")
        known = (name for name in model.variables if text.startswith(f"{name}="))
        written = max(known, key=len, default=text.partition("=")[0])
        name, value = model.compiled.variable(written).name, text[len(written) + 1 :]
        if model.compiled.variable(name).is_blank(value):
            raise DataError(f"There is no value after {text!r}.")
        if pairs.setdefault(name, value) != value:
            raise DataError(f"{name!r} is given two values, {pairs[name]!r} and {value!r}.")
    return pairs
