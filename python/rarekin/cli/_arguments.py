"""The subcommands and their options."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from rarekin.io._source import FileOptions

DEFAULT_MODEL = "RarekinClassifier"
BY_CONVENTION = ""
"""The value of a bare `--bag`."""

_FORMATS = "CSV, TSV, Excel, JSON Lines, Parquet, ARFF, KEEL or PRTools"
_OUTPUTS = ".csv, .tsv, .jsonl or .parquet"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from rarekin._core import __version__

        print(f"rarekin {__version__}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rarekin", description="Classify data in which the class that matters is rare."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")

    fit = command("fit", "train a model on a data file, and estimate its quality")
    fit.add_argument("data", type=Path, help=f"a {_FORMATS} file")
    _add_output(fit, "the model file to write", required=True)
    fit.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        metavar="NAME",
        help="a classifier, such as KNORABI, IFROWANN or BFRMIC (default: %(default)s)",
    )
    fit.add_argument(
        "--folds",
        type=_whole_number(0),
        metavar="N",
        help="folds for the quality estimate, or 0 for none (default: 5, and 2 past 100,000 rows)",
    )
    _add_training_options(fit)
    _add_operating_point(fit, "the best balanced accuracy").add_argument(
        "--probabilities",
        choices=["calibrated", "balanced"],
        help="real chances (the default), or as if the classes were equally frequent",
    )

    predict = command("predict", "write the predicted class and probabilities of each row or bag")
    _add_scoring_options(predict)
    _add_output(predict, f"a {_OUTPUTS} file to write (default: CSV on standard output)")
    predict.add_argument(
        "--reasons",
        type=_whole_number(1),
        metavar="N",
        help="add the N columns that push each row most towards the rarer class",
    )
    _add_operating_point(predict, "the model's own")

    explain = command("explain", "show the evidence behind a prediction")
    _add_scoring_options(explain)
    explain.add_argument(
        "--row",
        type=_whole_number(1),
        action="append",
        metavar="N",
        help="the Nth row of data, or the Nth bag; may be repeated (default: 1)",
    )
    explain.add_argument(
        "--name",
        action="append",
        metavar="ID",
        help="the row or bag with this id; may be repeated",
    )
    _add_operating_point(explain, "the model's own")

    evaluate = command("evaluate", "measure a model on new data, and their drift since training")
    _add_scoring_options(evaluate)
    _add_output(evaluate, "an .html file for the report")
    evaluate.add_argument("--target", metavar="COLUMN", help="the labels (default: as in `fit`)")
    _add_operating_point(evaluate, "the model's own")

    compare = command("compare", "cross-validate several models on the same folds")
    compare.add_argument("data", type=Path, nargs="+", help=f"{_FORMATS} files")
    _add_output(compare, f"a {_OUTPUTS} file for the scores")
    compare.add_argument(
        "--model",
        action="append",
        metavar="NAME",
        help=f"a classifier; may be repeated (default: {DEFAULT_MODEL} and two others)",
    )
    compare.add_argument(
        "--folds", type=_whole_number(2), default=5, metavar="N", help="default: %(default)s"
    )
    compare.add_argument(
        "--repeats",
        type=_whole_number(1),
        default=3,
        metavar="N",
        help="shuffles of the data (default: %(default)s)",
    )
    compare.add_argument(
        "--metric",
        choices=["balanced_accuracy", "roc_auc", "average_precision", "g_mean", "rare_recall"],
        default="balanced_accuracy",
        help="what the models are ranked on (default: %(default)s)",
    )
    _add_training_options(compare)

    command("demo", "show rarekin at work on bundled data")
    return parser


def file_options(arguments: argparse.Namespace) -> "FileOptions":
    """The options that say how a data file is written."""
    from rarekin.io._source import FileOptions

    names = ("encoding", "separator", "decimal", "header", "sheet", "day_first")
    return FileOptions(**{name: getattr(arguments, name) for name in names}, spell=_spell)


def operating_point(arguments: argparse.Namespace) -> dict[str, Any] | None:
    """The options that say when to raise an alert, as `RarekinClassifier` takes them."""
    for name in ("recall", "precision", "alert_rate", "costs", "threshold"):
        if (value := getattr(arguments, name)) is not None:
            return {name: tuple(value) if name == "costs" else value}
    return None


def _spell(option: str) -> str:
    flag = option.replace("_", "-")
    return f"--{flag} or --no-{flag}" if option in ("header", "day_first") else f"--{flag}"


def _add_output(parser: argparse.ArgumentParser, text: str, required: bool = False) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=text, required=required)


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed",
        type=_whole_number(0),
        default=0,
        metavar="N",
        help="seed of the folds and the models (default: %(default)s)",
    )
    columns = parser.add_argument_group("columns")
    columns.add_argument(
        "--target", metavar="COLUMN", help="the labels; needed unless the format tells"
    )
    _add_id_options(columns, "a column that names the rows, and is no feature")
    _add_columns(columns, "--ignore", "a column to leave out")
    _add_columns(columns, "--categorical", "a column to take as categories, just as written")
    _add_columns(columns, "--keep", "a column to use, although it looks like an id")
    _add_columns(columns, "--group", "a column, such as the customer, whose rows stay together")
    columns.add_argument(
        "--time", metavar="COLUMN", help="dates or numbers by which to hold out the later rows"
    )
    columns.add_argument("--weight", metavar="COLUMN", help="how much each row counts")
    _add_file_options(parser)


def _add_operating_point(parser: argparse.ArgumentParser, default: str) -> Any:
    group = parser.add_argument_group(
        f"when to predict the rarer of two classes (default: {default})"
    )
    one = group.add_mutually_exclusive_group()
    for flag, text in {
        "--recall": "find this share of the rare rows, such as 0.8 or 80%%",
        "--precision": "be right in this share of the alerts",
        "--alert-rate": "raise an alert for this share of all rows",
        "--threshold": "raise an alert above this probability",
    }.items():
        one.add_argument(flag, type=_share, metavar="SHARE", help=text)
    one.add_argument(
        "--costs",
        type=float,
        nargs=2,
        metavar=("FALSE_ALARM", "MISS"),
        help="keep the total cost of these two mistakes low",
    )
    return group


def _add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a file from `rarekin fit` or rarekin.save")
    parser.add_argument("data", type=Path, help=f"a {_FORMATS} file")
    _add_id_options(
        parser.add_argument_group("columns (default: those given to `rarekin fit`)"),
        "a column that names the rows, to show beside each answer",
    )
    _add_file_options(parser)


def _add_id_options(group: Any, id_help: str) -> None:
    group.add_argument(
        "--bag",
        nargs="?",
        const=BY_CONVENTION,
        metavar="COLUMN",
        help="the bag ids; without COLUMN, where the format usually has them",
    )
    _add_columns(group, "--id", id_help)


def _add_columns(group: Any, flag: str, text: str) -> None:
    group.add_argument(
        flag, action="append", default=[], metavar="COLUMN", help=f"{text}; may be repeated"
    )


def _add_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("data files")
    group.add_argument(
        "--encoding",
        default="utf-8",
        metavar="NAME",
        help="such as cp1252 or utf-16 (default: utf-8)",
    )
    group.add_argument(
        "--separator",
        type=lambda text: "\t" if text in ("tab", "\\t") else text,
        metavar="CHARACTER",
        help="the character between cells, or `tab` (default: detected)",
    )
    group.add_argument(
        "--decimal", metavar="MARK", help="'.' or ',' (default: the one that the numbers show)"
    )
    group.add_argument(
        "--day-first",
        action=argparse.BooleanOptionalAction,
        help="whether 03/04/2024 is in April (default: what the other dates show)",
    )
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a row names the columns (default: detected)",
    )
    group.add_argument(
        "--sheet", metavar="NAME", help="the sheet of a workbook (default: the one with the table)"
    )


def _share(text: str) -> float:
    with suppress(ValueError):
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= share <= 1:
            return share
    raise argparse.ArgumentTypeError(f"{text!r} is not a share from 0 to 1, such as 0.02 or 2%")


def _whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) < 2**32):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} up")
        return int(text)

    return parse
