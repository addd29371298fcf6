"""The `clustertrust` command: a thin shell over `run_cohort`."""

import argparse
import os
import shlex
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

# Only light imports belong here: Ctrl-C prints a traceback until `main` has started.
import clustertrust as ct
from clustertrust._utils.messages import Option, Part, Term, message_of
from clustertrust._utils.signals import Stopped, on_stop_signals, raise_stopped

PROGRAM = "clustertrust"
CONNECT_SECONDS = 5
RENAMED_OPTIONS = {"n_clusters": "-k", "random_state": "--seed"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    # Nothing is written yet, and a library that is loading could swallow an exception.
    with on_stop_signals(lambda number: os._exit(_report_stop(number))):
        arguments = _parser().parse_args(argv)
        import_module("clustertrust.workflows.cohort")

    def report(kind: str, problem: Any) -> None:
        _say(kind, "".join(_spell(part, arguments) for part in message_of(problem).parts))

    try:
        with on_stop_signals(raise_stopped), warnings.catch_warnings():
            warnings.showwarning = lambda warning, *_: report("warning", warning)
            arguments.command(arguments)
    except Stopped as stop:
        return _report_stop(stop.args[0])
    except (ValueError, OSError, RuntimeError, MemoryError, ImportError) as error:
        report("error", error)
        return 1
    return 0


def _run(arguments: argparse.Namespace) -> None:
    settings = _given(arguments, "n_clusters", "standardize", "random_state")
    if arguments.model is not None and settings:
        raise ValueError("--model is applied as it is: leave out -k, --standardize and --seed.")
    model = ct.TOC(**settings) if arguments.model is None else ct.load(arguments.model)
    model.set_params(device=arguments.device)
    options = _given(arguments, "sample_size", "markers", "transform", "compensate", "copies")
    options |= _given(arguments, "gates", "populations", "panel", "clean", "dataset", "offsets")
    options |= _given(arguments, "metadata", "compare", "paired_by", "adjust_for", "reference")
    options |= _given(arguments, "align")
    with _on_cluster(arguments.scheduler):
        cohort = ct.run_cohort(
            arguments.paths, arguments.output, model=model, cofactor=arguments.cofactor, **options
        )
    print(cohort)
    if cohort.report.comparison is not None:
        print(f"\n{cohort.report.comparison}")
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


def _share(arguments: argparse.Namespace) -> None:
    model, output = (Path(path).expanduser() for path in (arguments.model, arguments.output))
    if output.exists() and output.samefile(model):
        raise ValueError("-o is the model itself, whose results would be lost. Give a new name.")
    ct.load(model).save(output, cell_results=False)
    print(f"Wrote {output}. It has no sample names, but still the marker values of real cells.")


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that the user gave, so that defaults live in the library alone."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _list_outputs(folder: str | Path, files: list[str]) -> None:
    folder = Path(folder).expanduser().resolve()
    names = dict.fromkeys(Path(file).relative_to(folder).parts[0] for file in reversed(files))
    print(f"\nResults are in {folder}: {', '.join(names)}")
    print(f"model.ct holds real cells and sample names. To pass it on, see '{PROGRAM} share -h'.")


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


def _report_stop(signal_number: int) -> int:
    _say("stopped", "no half-written file was left.")
    return 128 + signal_number


def _spell(part: Part, arguments: argparse.Namespace) -> str:
    """A part of one of the library's messages, as it is typed at the shell."""
    match part:
        case Term(shell=str(text)):
            return text
        case Option("X"):
            return "the cohort"
        case Option(name, value) if name in arguments:
            flag = RENAMED_OPTIONS.get(name, f"--{name.replace('_', '-')}")
            if value is False:
                return f"--no-{flag.removeprefix('--')}"
            return flag if value is ... or value is True else f"{flag} {shlex.quote(str(value))}"
    return str(part)


def _say(kind: str, text: str) -> None:
    with suppress(OSError):  # the terminal may have been closed
        print(f"{PROGRAM}: {kind}: {' '.join(text.splitlines())}", file=sys.stderr, flush=True)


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
    share = commands.add_parser(
        "share",
        help="copy a model without its sample names",
        description="Copy a model without its sample names and its results for each cell. The copy "
        "labels new files, for which it keeps the marker values of a sample of real cells.",
    )
    share.set_defaults(command=_share)
    share.add_argument("model", type=_text, metavar="MODEL", help="such as results/model.ct")
    share.add_argument("-o", "--output", type=_text, required=True, metavar="FILE")
    return parser


def _add_common_options(parser: argparse.ArgumentParser, about: str, *, needs_output: bool) -> None:
    add = parser.add_argument
    add("-o", "--output", type=_text, required=needs_output, metavar="OUT", help=about)
    add("-k", dest="n_clusters", type=_count, metavar="N", help="clusters (default: auto)")


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=_text, metavar="FILE", help="apply a saved model.ct, and fit none")
    add("--gates", type=_text, metavar="FILE", help="learn the gates of a FlowJo workspace")
    add(
        "--populations",
        type=_text,
        nargs="+",
        action="extend",
        metavar="GATE",
        help="the gates to learn (default: those with no gate below them)",
    )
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
        "--panel",
        type=_text,
        metavar="SHEET",
        help="a CSV or Excel file of channels, their markers, and type, state or none",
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
        help="one number, or CD3=500,CD4=800 (default: 5 for mass, estimated for flow cytometry)",
    )
    add(
        "--compensate",
        type=_text,
        metavar="SHEET",
        help="a spillover matrix in place of the files' own, or 'available' to apply those "
        "that there are with no checks",
    )
    add(
        "--no-compensate",
        dest="compensate",
        action="store_const",
        const=False,
        help="ignore the files' spillover matrices",
    )
    add(
        "--clean",
        type=_clean,
        metavar="STEP=T,...",
        help="thresholds or 'off' for debris, doublet, dead or bead (default: all are found)",
    )
    add("--no-clean", dest="clean", action="store_const", const=False, help="keep every event")
    add("--dataset", type=int, metavar="N", help="of files that hold several (default: 1)")
    add("--offsets", choices=("header", "text"), help="which to believe where a file's disagree")

    add = parser.add_argument_group("comparing samples").add_argument
    add("--metadata", type=_text, metavar="SHEET", help="a CSV or Excel file with a row per sample")
    add("--no-align", dest="align", action="store_const", const=False, help="leave its batches")
    add("--compare", type=_text, metavar="COLUMN", help="test the sheet's groups, or its numbers")
    add("--paired-by", type=_text, metavar="COLUMN", help="such as the donor")
    add("--adjust-for", type=_names, action="extend", metavar="A,B,...", help="covariates")
    add("--reference", type=_text, metavar="GROUP", help="default: the first in sorted order")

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


def _clean(text: str) -> dict[str, bool | float]:
    switches = {"on": True, "off": False}
    try:
        pairs = [entry.split("=") for entry in _names(text)]
        return {step: switches[word] if word in switches else float(word) for step, word in pairs}
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"give STEP=NUMBER or STEP=off, such as debris=30000,dead=off, not {text!r}"
        ) from None


def _cofactor(text: str) -> float | dict[str, float]:
    try:
        if "=" not in text:
            return float(text)
        return {name: float(value) for name, value in (e.rsplit("=", 1) for e in _names(text))}
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"give a number or NAME=NUMBER,..., not {text!r}"
        ) from None
