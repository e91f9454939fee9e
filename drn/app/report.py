"""One offline HTML page that shows how far a model can be trusted."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from drn.analysis import Step, residual_tests, step_responses
from drn.app import figures
from drn.app.provenance import provenance
from drn.app.simulate import WARMUP
from drn.app.style import COLOURS
from drn.app.templating import render
from drn.app.verdict import scores, verdict
from drn.model import Candidate, Model
from drn.records.logs import Log

_RECORDINGS = 20  # the longest so many are simulated
_INPUTS = 3  # drawn for each output; the tables have them all


class _StepTest(NamedTuple):
    channel: int
    start: float
    size: float
    steps: list[Step]


def report_html(
    model: Model, log: Log, held_out: Sequence[np.ndarray], settings: Mapping[str, object]
) -> str:
    """Return the report on a model and the log that it was fitted to.

    `held_out` is the simulation of held-out samples that `fit_with_held_out` returns. `settings`
    are recorded at the foot of the page.
    """
    chosen = sorted(np.argsort([-len(u) for u in log.u], kind="stable")[:_RECORDINGS])
    u, y = [log.u[i] for i in chosen], [log.y[i] for i in chosen]
    runs = [model.simulate(each, measured[:WARMUP]) for each, measured in zip(u, y, strict=True)]
    errors = [a - b for a, b in zip(y, runs, strict=True)]
    for part, columns in model.parts_and_columns():
        for each in errors:  # until the dead time has passed, a run rests on a guess at past inputs
            each[WARMUP : WARMUP + max(part.delays), columns] = np.nan
    residuals = residual_tests(u, errors)
    tests = _step_tests(model, log)
    colour = COLOURS.get(model.method, COLOURS["auto"])
    outputs = []
    for j, (score, residual) in enumerate(zip(scores(model), residuals, strict=True)):
        label = score.output + (f" ({unit})" if (unit := log.units.get(score.output)) else "")
        suspects = _largest([np.abs(r.values).max() / r.bound for r in residual.inputs])
        strongest = [tests[i] for i in _largest([np.abs(t.steps[j].response).max() for t in tests])]
        steps = [(f"{model.inputs[t.channel]} {t.size:+.3g}", t.steps[j]) for t in strongest]
        unseen = _joined(log.y, j), _joined(held_out, j)
        misses = np.abs(unseen[0] - unseen[1])
        band = float(np.nanquantile(misses, 0.95)) if np.isfinite(misses).any() else np.nan
        with figures.styled():
            series = _joined(y, j), _joined(runs, j)
            pictures = {
                "fit": figures.fit_figure(label, series, unseen, band, log.sample_time, colour),
                "residuals": figures.residual_figure(residual, suspects, model.inputs),
                "steps": steps and figures.step_figure(label, steps, log.sample_time, colour),
            }
        failed = [
            name for name, r in zip(model.inputs, residual.inputs, strict=True) if not r.passed
        ]
        outputs.append(
            {"label": label, "score": score, "tests": residual, "failed": failed} | pictures
        )
    grade, sentences = verdict(model)

    def duration(samples: float | None) -> str:
        if samples is None:
            return "–"
        step, unit = figures.time_scale(max(round(samples), 5), model.sample_time)
        length = round(samples, 1) * step
        return f"{length:{'.3g' if length < 999 else ',.0f'}} {unit}"

    return render(
        "report.html.jinja",
        model=model,
        log=log,
        grade=grade,
        verdict=sentences,
        outputs=outputs,
        step_tests=tests,
        candidates=sorted(model.validation.candidates, key=_place),
        samples=sum(map(len, log.u)),
        simulated=len(chosen),
        warmup=WARMUP,
        drawn=_INPUTS,
        duration=duration,
        provenance=provenance(settings),
    )


def _place(candidate: Candidate) -> tuple:
    """Errors compare only among candidates for the same outputs, as in "output 2 alone: …"."""
    outputs = candidate.structure.rpartition(": ")[0]
    return len(outputs), outputs, candidate.error is None, candidate.error


def _largest(sizes: list[float]) -> list[int]:
    return sorted(np.argsort(np.negative(sizes), kind="stable")[:_INPUTS])


def _joined(recordings: Sequence[np.ndarray], column: int) -> np.ndarray:
    """Lay one column of the recordings end to end, with a break between them."""
    return np.concatenate([np.r_[np.nan, each[:, column]] for each in recordings])[1:]


def _step_tests(model: Model, log: Log) -> list[_StepTest]:
    """Step each input from its mean by a quarter of its range, or between its two levels."""
    tests = []
    longest = int(np.clip(2 * max(map(len, log.u)), 500, 30_000))
    for channel, (low, high) in enumerate(model.input_range.T):
        if low == high:
            continue
        point, size = model.u_offset.copy(), (high - low) / 4
        if all(((u[:, channel] == low) | (u[:, channel] == high)).all() for u in log.u):
            point[channel], size = low, high - low
        elif point[channel] + size > high:
            size = -size
        steps = step_responses(model, channel, size, point, longest)
        tests.append(_StepTest(channel, point[channel], size, steps))
    return tests
