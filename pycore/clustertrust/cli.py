"""The `clustertrust` command: a thin shell over `run_cohort`."""

import argparse
import re
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

import clustertrust as ct

PROGRAM = "clustertrust"
CONNECT_SECONDS = 5
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

# How the library's messages spell an option, and how this command does.
_SPELLINGS = {
    r"\b(markers|transform|cofactor|device)='(\w+)'": r"--\1 \2",
    r"\b(markers|transform|cofactor)=": r"--\1",
    r"\bcompensate=False": "--no-compensate",
    r"\bstandardize=True": "--standardize",
    r"^n_clusters ": "-k ",
    r"^sample_size ": "--sample-size ",
    r"^random_state ": "--seed ",
    r"^(cofactor|device) ": r"--\1 ",
    r"(^|(?<= of ))X\b(?=[ '])": "the cohort",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = _parser().parse_args(argv)
    try:
        with _stop_on_signals(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say("warning", message)
            arguments.command(arguments)
    except _Stopped as stop:
        _say("stopped", "no half-written file was left.")
        return 128 + stop.args[0]
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        _say("error", _reason(error))
        return 1
    return 0


def _run(arguments: argparse.Namespace) -> None:
    settings = _given(arguments, "n_clusters", "standardize", "random_state")
    if arguments.model is not None and settings:
        raise ValueError("--model is applied as it is: leave out -k, --standardize and --seed.")
    model = ct.TOC(**settings) if arguments.model is None else ct.load(arguments.model)
    model.set_params(device=arguments.device)
    options = _given(arguments, "sample_size", "markers", "transform", "compensate", "copies")
    with _on_cluster(arguments.scheduler):
        cohort = ct.run_cohort(
            arguments.paths, arguments.output, model=model, cofactor=arguments.cofactor, **options
        )
    print(cohort)
    _list_outputs(arguments.output, cohort.files)


def _demo(arguments: argparse.Namespace) -> None:
    folder = Path(arguments.output or tempfile.mkdtemp(prefix=f"{PROGRAM}-demo-")).expanduser()
    inputs = folder / "simulated"
    samples = ct.datasets.simulate_fcs(inputs).index.levels[0]
    print(f"Wrote {len(samples)} simulated FCS files to {inputs}.", file=sys.stderr)
    model = ct.TOC(**_given(arguments, "n_clusters"))
    cohort = ct.run_cohort([inputs / f"{name}.fcs" for name in samples], folder, model=model)
    cohort.model.summary()
    _list_outputs(folder, cohort.files)


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that the user gave, so that defaults live in the library alone."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _list_outputs(folder: str | Path, files: list[str]) -> None:
    folder = Path(folder).expanduser().resolve()
    names = dict.fromkeys(Path(file).relative_to(folder).parts[0] for file in reversed(files))
    print(f"\nResults are in {folder}: {', '.join(names)}")


@contextmanager
def _on_cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import CancelledError, Client, KilledWorker
    except ImportError:
        raise RuntimeError("--scheduler needs Dask: pip install 'clustertrust[dask]'.") from None
    with Client(address, timeout=CONNECT_SECONDS), parallel_config(backend="dask"):
        try:
            yield
        except (CancelledError, KilledWorker, ImportError) as error:
            raise RuntimeError(f"The Dask cluster could not finish: {error}") from None


class _Stopped(KeyboardInterrupt):
    """Raised by a signal, whose number it holds, so that unfinished files are removed."""


@contextmanager
def _stop_on_signals() -> Iterator[None]:
    def stop(number: int, frame: FrameType | None) -> None:
        raise _Stopped(number)

    earlier = {number: signal.signal(number, stop) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) or type(error).__name__


def _say(kind: str, message: object) -> None:
    line = " ".join(str(message).splitlines())
    for python, shell in _SPELLINGS.items():
        line = re.sub(python, shell, line)
    print(f"{PROGRAM}: {kind}: {line}", file=sys.stderr)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _say("error", f"{message}. See '{self.prog} --help'.")
        sys.exit(2)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(PROGRAM, description=ct.__doc__)
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {ct.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    run = commands.add_parser(
        "run",
        help="cluster FCS files",
        description="Cluster FCS files, and write a report, tables, the model and labelled copies.",
    )
    run.set_defaults(command=_run)
    run.add_argument("paths", nargs="+", type=_text, metavar="FOLDER", help="or FCS files")
    _add_common_options(run, "the folder for the results", needs_output=True)
    _add_run_options(run)
    demo = commands.add_parser(
        "demo",
        help="try it on simulated FCS files",
        description="Simulate four FCS files, and do with them what 'run' does.",
    )
    demo.set_defaults(command=_demo)
    _add_common_options(demo, "default: a new temporary folder", needs_output=False)
    return parser


def _add_common_options(parser: argparse.ArgumentParser, about: str, *, needs_output: bool) -> None:
    add = parser.add_argument
    add("-o", "--output", type=_text, required=needs_output, metavar="OUT", help=about)
    add("-k", dest="n_clusters", type=_count, metavar="N", help="clusters (default: auto)")


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=_text, metavar="FILE", help="apply a saved model.ct, and fit none")
    add("--no-copies", dest="copies", action="store_false", help="write no labelled FCS files")

    add = parser.add_argument_group("reading the files").add_argument
    add(
        "--markers",
        type=_names,
        action="extend",
        metavar="A,B,...",
        help="default: all but time, scatter, DNA, viability and the like",
    )
    add(
        "--transform",
        choices=("auto", "arcsinh", "none"),
        help="default: auto, which is arcsinh unless the files are already transformed",
    )
    add(
        "--cofactor",
        type=_cofactor,
        metavar="C",
        help="one number, or CD3=500,CD4=800 (default: 5 for mass and 150 for flow cytometry)",
    )
    add(
        "--no-compensate",
        dest="compensate",
        action="store_const",
        const=False,
        help="ignore the files' spillover matrices",
    )

    add = parser.add_argument_group("fitting").add_argument
    add("--sample-size", type=int, metavar="N", help="cells to fit and audit (default: 500000)")
    add("--standardize", action="store_const", const=True, help="give each marker unit variance")
    add("--seed", dest="random_state", type=int, metavar="N", help="default: 0")

    add = parser.add_argument_group("where it runs").add_argument
    add("--device", default="auto", help="auto (default), cpu, cuda or cuda:N")
    add("--scheduler", type=_text, metavar="ADDRESS", help="of a Dask cluster that sees the files")


def _text(text: str) -> str:
    if not text:  # an unset shell variable must not come to mean the current folder
        raise argparse.ArgumentTypeError("it is empty")
    return text


def _count(text: str) -> int | str:
    if text != "auto" and not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"give a whole number above 0 or 'auto', not {text!r}")
    return text if text == "auto" else int(text)


def _names(text: str) -> list[str]:
    return [_text(name.strip()) for name in text.split(",")]


def _cofactor(text: str) -> float | dict[str, float]:
    try:
        if "=" not in text:
            return float(text)
        return {name: float(value) for name, value in (e.rsplit("=", 1) for e in _names(text))}
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"give a number or NAME=NUMBER,..., not {text!r}"
        ) from None
