import errno
import os
import re
import select
import signal
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from models import INPUTS, KINDS, model_of, network

import drn
from drn.app.cli import main
from drn.app.report import report_html
from drn.app.verdict import verdict
from drn.model import Candidate, Validation
from drn.records.logs import Log

EXAMPLE = Path(__file__).parents[1] / "examples" / "furnace.csv"
COLUMNS = ["--inputs", "fuel,damper", "--outputs", "pressure"]
QUICK = ["--method", "linear", "--effort", "0.05"]
MODEL = KINDS["linear"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder; give its status and all that it printed."""
    (folder := tmp_path / "Öfen 2 温度").mkdir()
    monkeypatch.chdir(folder)
    return lambda *words: (main(list(map(str, words))), "".join(capsys.readouterr()))


@pytest.fixture
def simulate(run):
    def simulate(frame, *options, model=MODEL):
        model.save("model.json")
        frame.to_csv("log.csv", index=False)
        status, said = run("simulate", "model.json", "log.csv", "--out", "out.csv", *options)
        assert status == 0, said
        return pd.read_csv("out.csv"), said

    return simulate


def plant_log():
    other_start = replace(MODEL, parts=model_of(replace(MODEL.members[0], x0=np.ones(3))).parts)
    values = np.column_stack([0.5 * np.arange(200), INPUTS, other_start.simulate(INPUTS)])
    return pd.DataFrame(values, columns=["time", *MODEL.inputs, *MODEL.outputs])


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "drn", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "simulate" in done.stdout and "numpy" not in done.stderr


def test_a_messy_log_gives_the_model_of_the_clean_one(run):
    frame = pd.read_csv(EXAMPLE)[::-1].rename(columns=str.upper)
    Path("messy.csv").write_text("Furnace 2\n\n" + frame.to_csv(sep=";", decimal=","))
    assert run("fit", EXAMPLE, *COLUMNS, *QUICK, "--model", "clean.json")[0] == 0
    status, said = run("fit", "messy.csv", *COLUMNS, *QUICK, "--model", "messy.json")
    assert status == 0 and "order is reversed" in said and "Verdict: Usable" in said
    assert Path("messy.json").read_text() == Path("clean.json").read_text()
    assert drn.load("clean.json").sample_time == 5


def test_spikes_are_cited_by_their_rows_in_the_file(run):
    frame = pd.read_csv(EXAMPLE)
    frame.loc[[100, 101, 400], "pressure"] += 40
    frame[::-1].to_csv("log.csv", index=False)
    said = run("fit", "log.csv", *COLUMNS, *QUICK, "--model", "m.json", "--report", "r.html")[1]
    symptoms = "spikes, freezes or repeats a reading"
    note = f"{symptoms}, and is left out of the error, in rows 601, 900-901"
    assert note in said and note in Path("r.html").read_text(encoding="utf-8")


def test_noise_gets_the_verdict_not_to_use_the_model(run):
    frame = pd.read_csv(EXAMPLE).assign(pressure=np.random.default_rng(0).normal(size=1000))
    frame.to_csv("noise.csv")
    said = run("fit", "noise.csv", *COLUMNS, *QUICK, "--model", "model.json")[1]
    assert "Verdict: Do not use this model:" in said


def test_the_verdict_names_the_outputs_that_differ():
    grade, text = verdict(replace(MODEL, validation=Validation([0.1, 2], [1, 2], [1, 2], 9)))
    assert grade == "useless"
    assert "Do not use this model for level" in text and "Usable for pressure" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--model", "model.json", "--outputs", "presure"], "Did you mean 'pressure'"),
        (["--model", "absent/model.json"], "does not exist"),
        (["--model", "."], "not a regular file"),
        (["--model", "link.csv"], "is read by this command"),
        (["--model", "model.json", "--report", "./log.csv"], "is read by this command"),
        (["--model", "model.json", "--report", "model.json"], "another of its outputs"),
        (["--model", "model.json", "--network", "hdrn"], "gabp or esbp"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(run, words, message):
    Path("log.csv").write_bytes(EXAMPLE.read_bytes())
    Path("link.csv").symlink_to("log.csv")
    Path("model.json").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, said = run("fit", "log.csv", *COLUMNS, *words)
    assert status == 1 and message in said
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("writes_that_succeed", [0, 1])
def test_a_full_disk_leaves_no_half_written_file(run, monkeypatch, writes_that_succeed):
    MODEL.save("model.json")
    Path("model.c").write_text("earlier")
    room = [None] * writes_that_succeed

    def sync(_):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()

    monkeypatch.setattr(os, "fsync", sync)
    status, said = run("export", "model.json", "--out", "model.c")
    assert (status, said) == (1, "drn: error: cannot write model.c: No space left on device\n")
    assert Path("model.c").read_text() == "earlier" and len(os.listdir()) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_ctrl_c_during_the_fit_keeps_the_earlier_model(tmp_path):
    (model := tmp_path / "model.json").write_text("earlier")
    screen, terminal = os.openpty()
    words = ["fit", EXAMPLE, *COLUMNS, "--model", model, "--effort", "100"]
    with subprocess.Popen([sys.executable, "-m", "drn", *words], stderr=terminal) as process:
        try:
            shown = b""
            while b"linear" not in shown:
                assert select.select([screen], [], [], 120)[0], shown
                shown += os.read(screen, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    while select.select([screen], [], [], 0.2)[0]:
        shown += os.read(screen, 4096)
    assert shown.count(b"interrupted") == 1 and b"Traceback" not in shown
    assert os.listdir(tmp_path) == ["model.json"] and model.read_text() == "earlier"


def test_ctrl_c_is_answered_even_if_the_work_does_not_stop():
    program = """if True:
        import contextlib, signal, time
        from drn.app import cli

        def stubborn(args):
            with contextlib.suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            time.sleep(600)

        stubborn.__name__, cli._export = "export", stubborn
        cli.main(["export", "model.json", "--out", "model.c"])
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr.strip()) == (130, b"drn: interrupted")


def test_simulate_needs_only_the_inputs(simulate):
    out, said = simulate(plant_log()[["damper", "fuel"]])
    assert list(out) == ["pressure", "level"] and "warning" not in said
    np.testing.assert_allclose(out, MODEL.simulate(INPUTS), rtol=1e-14)


def test_a_dead_sensor_does_not_stop_the_simulation(simulate):
    out, said = simulate(plant_log().assign(level="Bad"))
    assert out.level.notna().all() and "level: not scored" in said and "pressure: RMSE" in said


def test_reproduce_passes_further_arguments_on(run, monkeypatch):
    calls = []
    module = SimpleNamespace(reproduce=lambda *given: calls.append(given) or 3)
    monkeypatch.setitem(sys.modules, "drn.app.reproduce", module)
    assert run("reproduce", "study", "-n", "--quick", "--cores", "1", "measured")[0] == 3
    assert calls == [(Path("study"), True, ["-n", "--cores", "1", "measured"])]


def test_only_the_first_outputs_set_the_state(simulate):
    frame = plant_log().drop(range(100, 120))
    out, said = simulate(frame, "--warmup", 8)
    np.testing.assert_allclose(out.pressure[:100], frame.pressure[:100], atol=0.01)
    assert "over 164 samples" in said
    frame.loc[8:, ["pressure", "level"]] += 3
    shifted, said = simulate(frame, "--warmup", 8)
    pd.testing.assert_frame_equal(shifted, out)
    assert float(re.search(r"level: RMSE (\S+)", said)[1]) == pytest.approx(3, abs=0.01)


def test_one_row_for_each_sample_in_the_order_of_the_log(simulate):
    frame = plant_log().drop([30, *range(60, 90)])
    frame.loc[[10, *range(120, 130)], "fuel"] = np.nan
    frame.loc[150, "damper"] = 9
    frame = pd.concat([frame, frame[-1:]])[::-1]
    out, said = simulate(frame)
    np.testing.assert_array_equal(out.time, frame.time)
    assert sorted(frame.index[out.pressure.isna()]) == list(range(120, 130))
    np.testing.assert_allclose(out.pressure[:20], frame.pressure[:20], atol=1e-3)
    assert "'damper' leaves the trained range" in said and "10 rows" in said


def test_simulate_refuses_another_sample_time(run):
    MODEL.save("model.json")
    status, said = run("simulate", "model.json", EXAMPLE, "--out", "out.csv")
    assert status == 1 and "every 5 s, but the model steps every 0.5 s" in said


def test_names_are_no_spreadsheet_formulas(simulate):
    out, _ = simulate(plant_log(), model=replace(MODEL, outputs=("=1+1", 'a,"b"')))
    assert list(out) == ["time", "'=1+1", 'a,"b"']


def test_a_perfect_model_passes_the_residual_tests_despite_a_long_dead_time():
    rng = np.random.default_rng(0)
    model = model_of(network(rng, 2, 0, inputs=1, outputs=1), delays=(60,))
    u = np.repeat(rng.normal(size=(110, 1)), 10, axis=0)
    y = model.simulate(u)[100:] + rng.normal(0, 0.01, (1000, 1))
    log = Log([u[100:]], [y], model.inputs, model.outputs, 0.5, {}, sources=[], notes=[], rows=[])
    assert "Not correlated with its own past" in report_html(model, log, [y + 0.1], {})


def test_the_report_gives_a_long_dead_time_in_plain_digits():
    model = model_of(network(np.random.default_rng(0), 2, 0, inputs=1, outputs=1), delays=(1234,))
    u = np.random.default_rng(1).normal(size=(3000, 1))
    y = model.simulate(u)
    log = Log([u], [y], model.inputs, model.outputs, None, {}, sources=[], notes=[], rows=[])
    assert re.search(r">1,23[345] samples<", report_html(model, log, [y + 0.1], {}))


def test_the_report_ranks_candidates_only_among_those_for_the_same_outputs():
    names = ["joint b", "joint a", "output 2 alone: b", "output 2 alone: a", "output 10 alone: a"]
    errors = [0.4, 0.5, 0.3, None, 0.1]
    candidates = [Candidate(*each, "beaten") for each in zip(names, errors, strict=True)]
    model = KINDS["team"]
    model = replace(model, validation=replace(model.validation, candidates=candidates[::-1]))
    y = model.simulate(INPUTS)
    log = Log([INPUTS], [y], model.inputs, model.outputs, 0.5, {}, sources=[], notes=[], rows=[])
    assert sorted(names, key=report_html(model, log, [y + 0.1], {}).index) == names


def test_the_report_is_offline_and_names_stay_text():
    names = {"inputs": ["<script>a</script>", "$\\bad{$"], "outputs": ['"><b id=', "温度 $_$"]}
    model = replace(KINDS["team"], **names)
    y = model.simulate(INPUTS)
    log = Log([INPUTS], [y], *names.values(), 0.5, {}, sources=["<i>"], notes=["<u>"], rows=[])
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(report_html(model, log, [y + 0.1], {"seed": 7}))
    assert not {"script", "b", "i", "u"} & {tag for tag, _ in tags}
    addresses = [a.get("src", a.get("href")) for tag, a in tags if tag in ("img", "link")]
    assert len(addresses) == 7 and all(address.startswith("data:") for address in addresses)
    for expected in (*names["inputs"], *names["outputs"], "seed: 7", f"numpy {np.__version__}"):
        assert expected in "".join(texts)


def test_a_held_output_is_scored_on_its_readings(simulate):
    frame = plant_log()
    frame.loc[20:, "level"] = frame["level"][20::4].repeat(4).to_numpy()
    said = simulate(frame)[1]
    assert "level: RMSE" in said and "over 45 readings, without their copies" in said
    assert "over 180 samples" in said
    errors = [float(each) for each in re.findall(r": RMSE (\S+)", said)]
    assert errors == pytest.approx([0, 0], abs=1e-3)
