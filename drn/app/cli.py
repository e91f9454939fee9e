"""The `drn` command. Each subcommand imports what it needs, so that `--help` is immediate."""

import argparse
import csv
import io
import math
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from drn.garbage import collect_seldom

_INTERRUPTED = 130
_READING = ("time", "sample_time", "decimal", "dates", "sheet", "encoding", "missing", "max_gap")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if argv is None:  # and so not called from another program
        collect_seldom()
    parser = _parser()
    args, rest = parser.parse_known_args(argv)
    args.rest = rest
    if args.run is _reproduce:  # Snakemake handles Ctrl-C itself
        return _guarded(args)
    if args.rest:
        parser.error(f"unrecognized arguments: {' '.join(args.rest)}")
    with _prompt_interrupt():
        return _guarded(args)


def _guarded(args: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return args.run(args)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        _tell(f"drn: error: {f'{error.filename}: {error.strerror}' if error.filename else error}")
    except ValueError as error:
        _tell(f"drn: error: {error}")
    return 1


@contextmanager
def _prompt_interrupt() -> Iterator[None]:
    """After Ctrl-C, allow one second to clean up, however busy a worker or the compiler is."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.unraisablehook = lambda _: None  # the exception may land in the compiler's callbacks
        deadline = threading.Timer(1.0, os._exit, [_INTERRUPTED])
        deadline.daemon = True
        deadline.start()
        # Said at once, since the deadline may come first, and past a buffer that may be in use.
        os.write(2, b"\r\033[K" * os.isatty(2) + b"drn: interrupted\n")
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is interrupt:
            signal.signal(signal.SIGINT, before)


def _tell(line: str) -> None:
    _progress("")
    print(line, file=sys.stderr)


def _progress(line: str) -> None:
    """Show one line on a terminal, in place of the last."""
    if sys.stderr.isatty():
        print(f"\r\033[K{line[:79]}\r", end="", file=sys.stderr, flush=True)


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Collect the options that were typed, so that each default is stated once, in the library."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _fit(args: argparse.Namespace) -> int:
    from drn.app.fitting import fit_logs
    from drn.app.verdict import summary

    options = _given(args, "report", "seed", "method", "network", "effort", *_READING)
    model = fit_logs(
        args.logs, args.inputs, args.outputs, args.model, tell=_tell, progress=_progress, **options
    )
    _progress("")
    print("Wrote", " and ".join(str(path) for path in (args.model, args.report) if path))
    print(summary(model))
    return 0


def _simulate(args: argparse.Namespace) -> int:
    from drn.app.simulate import simulate_log

    options = _given(args, "warmup", *_READING)
    results, remarks = simulate_log(args.model, args.log, args.out, **options)
    for line in remarks:
        _tell(line)
    print("\n".join(results))
    return 0


def _export(args: argparse.Namespace) -> int:
    from drn.app.export import export

    export(args.model, args.out, args.prefix)
    print(f"Wrote {args.out}")
    return 0


def _reproduce(args: argparse.Namespace) -> int:
    from drn.app.reproduce import reproduce

    return reproduce(args.directory, args.quick, args.rest)


def _names(text: str) -> list[str]:
    """Split at commas, except within double quotes."""
    names = next(csv.reader([text], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="drn", description="Turn a plant log into a small, checked model."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[..., int], text: str, **more: Any) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            run.__name__.strip("_"), help=text, description=text, allow_abbrev=False, **more
        )
        sub.set_defaults(run=run)
        return sub

    fit = command(_fit, "fit a model to logs, and check it on held-out data")
    add = fit.add_argument
    add("logs", nargs="+", type=Path, metavar="LOG", help="CSV, TSV, text table, xlsx or .mat")
    names: dict[str, Any] = {"required": True, "type": _names, "action": "extend", "metavar": "A,B"}
    add("--inputs", **names, help="the columns that drive the plant")
    add("--outputs", **names, help="the columns to model")
    add("--model", required=True, type=Path, metavar="FILE", help="where to write the model (JSON)")
    add("--report", type=Path, metavar="FILE", help="where to write the report (HTML)")
    add("--seed", type=_count, metavar="N", help="one seed gives one model (default: 0)")
    add("--method", choices=("auto", "linear", "gabp", "esbp"), help="the designer (default: auto)")
    add("--network", choices=("iodrn", "hdrn"), help="the network for gabp or esbp")
    add("--effort", type=_positive, metavar="X", help="scales the work done (default: 1)")
    _add_reading(fit)

    simulate = command(_simulate, "run a model free over the inputs in a log")
    add = simulate.add_argument
    add("model", type=Path, metavar="MODEL", help="a file written by drn fit")
    add("log", type=Path, metavar="LOG", help="needs the input columns; outputs are scored")
    add("--out", required=True, type=Path, metavar="FILE", help="where to write the outputs (CSV)")
    add("--warmup", type=_count, metavar="N", help="rows whose outputs set the state (default: 20)")
    _add_reading(simulate)

    add = command(_export, "write a model as C99").add_argument
    add("model", type=Path, metavar="MODEL", help="a file written by drn fit")
    add("--out", required=True, type=Path, metavar="FILE", help="where to write the C source")
    add("--prefix", default="drn", metavar="NAME", help="starts every C name (default: drn)")

    epilog = "Further arguments, after DIR, go to Snakemake."
    add = command(_reproduce, "replicate the two papers in a folder", epilog=epilog).add_argument
    add("directory", type=Path, metavar="DIR", help="where to lay out and run the workflow")
    add("--quick", action="store_true", help="use the quick config")
    return parser


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "reading a log", "Each is worked out if not given."
    ).add_argument
    add("--time", metavar="COLUMN", help="the time column")
    add("--sample-time", type=_positive, metavar="SECONDS", help="take the rows as evenly spaced")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--dates", choices=("dmy", "mdy", "ymd"), help="the order of day, month and year")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="of a text file (default: UTF-8)")
    add("--missing", type=float, action="append", metavar="X", help="a code for no reading")
    add("--max-gap", type=_count, metavar="N", help="longest input gap to bridge (default: 5)")
