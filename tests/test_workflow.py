"""The whole workflow on the quick config, laid out by `drn reproduce` away from the checkout."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import yaml
from test_docs import blocks

from drn.app import reproduce
from drn.design.papers import DESIGNERS
from drn.optimisers.driver import METHODS
from drn.records.plants import PLANTS
from workflow.lib import settings
from workflow.lib.dependencies import code


def command(folder, *arguments):
    return [sys.executable, "-m", "drn", "reproduce", str(folder), "--quick", *arguments]


def run(folder, *arguments, succeeds=True):
    done = subprocess.run(command(folder, *arguments), capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stderr[-4000:]
    return done.stdout + done.stderr


def planned(folder, *arguments):
    """The rules that a dry run would execute."""
    return set(re.findall(r"^(?:local)?rule (\w+):", run(folder, "-n", *arguments), re.MULTILINE))


def tables(folder):
    found = (folder / "quick/results/tables").glob("*.csv")
    return {path.name: path.read_bytes() for path in found if "seconds" not in path.name}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / "my étude"
    run(folder)
    return folder


def test_tables_have_their_columns_and_no_run_is_dropped(study):
    def read(name, columns):
        table = pd.read_csv(study / f"quick/results/tables/{name}.csv")
        assert list(table)[: len(columns.split())] == columns.split()
        return table

    sine = read("damped_sine", "method seed iterations error converged")
    assert len(sine) == 3 * len(METHODS) and not sine.converged.all()
    designs = read(
        "design_runs",
        "plant network algorithm seed evolution_iterations gradient_iterations hidden "
        "train_error test_error converged alpha beta gamma",
    )
    assert len(designs) == 2 * 2 * 2
    for name, most in (("rosenbrock", 50), ("quadratic", 15)):
        ours = read(name, "method start iterations f_min x1 x2").query("method == 'cgm-oc'")
        assert len(ours) == 10 and ours.iterations.max() < most and ours.f_min.max() < 1e-5
    claims = read("claims", "id paper claim published ours verdict").set_index("id")
    assert claims.verdict["rosenbrock"] == "holds" and claims.verdict["iodrn-8x"] == "untestable"


@pytest.mark.parametrize("name", ["README", "zheng", "shi"])
def test_reports_are_whole_and_offline(study, name):
    reports = study / "quick/reports"
    markdown, html = ((reports / f"{name}.{end}").read_text("utf-8") for end in ("md", "html"))
    figures = re.findall(r"\]\((figures/.*)\)", markdown)
    assert figures and all((reports / figure).stat().st_size for figure in figures)
    assert html.count('src="data:image/png') == html.count("src=") == len(figures)
    assert "numba" in markdown and not re.search(r"\bnan\b", markdown) and str(study) not in html


def test_the_quick_config_leaves_the_real_results_alone(study):
    assert not (study / "reports").exists() and not (study / "results/runs").exists()


def test_only_what_depends_on_a_change_reruns(study):
    assert "Nothing to be done" in run(study)
    for setting, reruns, stays in (
        ("zheng={sine: {activation: logistic}}", "sine", "design"),
        ("shi={design: {es: {selection: comma}}}", "design", "sine"),
    ):
        rules = planned(study, "--config", setting)
        assert reruns in rules and not rules & {stays, "goal", "functions", "fit"}
    script = study / "workflow/scripts/goal.py"
    before, times = script.read_bytes(), script.stat()
    script.write_bytes(before + b"\n")
    rules = planned(study)
    script.write_bytes(before)
    os.utime(script, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert {"goal", "design", "shi_report"} <= rules and not rules & {"sine", "zheng_report"}


def test_rules_depend_on_the_library_files_that_they_import():
    sine, design = ({Path(f).name for f in code(f"scripts/{s}.py")} for s in ("sine", "design"))
    assert {"linesearch.py", "lanes.py", "gradient.py"} <= sine & design
    assert "feedforward.py" in sine - design and {"es.py", "recurrent_kernels.py"} <= design - sine


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("zheng={sine: {seds: 3}}", "'seds'.*choose from methods, seeds"),
        ("zheng={sine: {methods: [cgmoc]}}", "'cgmoc' is not one of .*'cgm-oc'"),
    ],
)
def test_a_misspelt_setting_names_the_choices(study, setting, message):
    assert re.search(message, run(study, "--config", setting, succeeds=False))


def test_the_schema_offers_what_the_library_has():
    shi = yaml.safe_load(settings.SCHEMA.read_bytes())["properties"]["shi"]["properties"]
    design = shi["design"]["properties"]
    offered = [
        part["items"]["enum"]
        for part in (shi["plants"], design["algorithms"], design["optimisers"])
    ]
    assert list(map(set, offered)) == [set(PLANTS), set(DESIGNERS), set(METHODS)]


def test_a_single_run_by_its_path_is_the_run_of_the_batch(study):
    folder = "quick/results/runs/0/design/furnace/paper"
    run(study, f"{folder}/iodrn-esbp/1-1.json")
    single, batch = (
        pd.read_json(study / folder / name) for name in ("iodrn-esbp/1-1.json", "all/0-1.json")
    )
    assert len(single) == 1 and single.history[0] == batch.history.iloc[-1]


def test_after_a_kill_it_carries_on_to_the_same_tables(study, tmp_path):
    folder, targets = tmp_path / "killed", ["shi_tables", "--cores", "1"]
    runs = folder / "quick/results/runs/0/design/furnace"
    first = subprocess.Popen(command(folder, *targets), stderr=subprocess.DEVNULL)
    try:
        while len(list(runs.glob("*/all/[0-9]*.json"))) < 2 and first.poll() is None:
            time.sleep(0.02)
        first.send_signal(signal.SIGSTOP)  # it holds the folder for as long as we need
        assert "Another run is at work" in run(folder, *targets, succeeds=False)
    finally:
        first.kill()
    assert first.wait() == -signal.SIGKILL
    finished = min(runs.glob("*/all/[0-9]*.json"), key=os.path.getmtime)
    written = finished.stat().st_mtime_ns
    run(folder, *targets)
    assert finished.stat().st_mtime_ns == written
    assert len(tables(folder)) == 4 and tables(folder).items() <= tables(study).items()


def test_one_config_entry_takes_a_log_through_the_grid_and_auto(study, tmp_path):
    folder = shutil.copytree(study, tmp_path / "own")
    (folder / "own.yaml").write_text(blocks("workflow.md", "yaml")[0])
    run(folder, "own", "--configfile", "own.yaml")
    page = (folder / "quick/reports/plants/kiln.md").read_text("utf-8")
    assert "| auto | linear | HDRN, GABP |" in page
    assert "pressure" in (folder / "quick/reports/plants/kiln-model.html").read_text("utf-8")


def test_the_commands_in_the_docs_are_understood(study):
    for line in "".join(blocks("workflow.md", "sh")).splitlines():
        line = line.replace("results/", "quick/results/").replace("tight-goal", "separate")
        assert "dry-run" in (said := run(study, *shlex.split(line)[1:])) or "Nothing to be" in said


def test_snakemakes_own_report(study):
    run(study, "--report", "report.zip")
    assert (study / "report.zip").stat().st_size


def test_a_new_version_updates_all_but_the_edited_files(tmp_path, monkeypatch):
    originals = {name: tmp_path / name for name in ("edited.yaml", "untouched.yaml")}
    monkeypatch.setattr(reproduce, "originals", lambda: originals)
    for version in ("one", "two", "three"):
        for path in originals.values():
            path.write_text(version)
        kept = reproduce.lay_out(tmp_path / "dir")
        if version == "one":
            (tmp_path / "dir/edited.yaml").write_text("mine")
    assert kept == ["edited.yaml"]
    assert [(tmp_path / "dir" / name).read_text() for name in originals] == ["mine", "three"]
