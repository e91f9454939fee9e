"""The examples in the README, the docs and the tutorial run as written."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models import INPUTS, KINDS

import drn
from drn.app.cli import main

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_own_plant(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("own-plant.md", "sh")).replace("\\\n", "").splitlines():
        program, *words = shlex.split(line)
        assert program == "drn"
        assert main(words + ["--effort", "0.1"] * (words[0] == "fit")) == 0
    assert "Usable" in Path("report.html").read_text(encoding="utf-8")
    names = {}
    exec("".join(blocks("own-plant.md", "python")), names)
    assert np.sqrt(np.mean((names["y"] - names["log"].y[0]) ** 2)) < 0.5  # the noise is 0.15
    assert names["system"].dt == 5
    if shutil.which("cc"):
        Path("main.c").write_text("".join(blocks("own-plant.md", "c")))
        subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "main.c", "-lm"], check=True)
        settled = names["model"].simulate(np.tile([0.29, 47.5], (100, 1)))[-1, 0]
        assert float(subprocess.check_output("./a.out")) == pytest.approx(settled, abs=1e-5)


def test_plain_numpy_reproduces_every_kind_of_model(tmp_path):
    names = {}
    exec("".join(blocks("model-format.md", "python")), names)
    for kind, model in KINDS.items():
        model.save(tmp_path / f"{kind}.json")
    for path in [*(ROOT / "tests" / "data").glob("model-*.json"), *tmp_path.iterdir()]:
        expected = drn.load(path).simulate(INPUTS)
        np.testing.assert_allclose(names["simulate"](path, INPUTS), expected, rtol=0, atol=1e-10)


def test_the_readme_shows_the_tested_commands():
    readme = "".join(blocks("../README.md", "sh"))
    assert blocks("own-plant.md", "sh")[0].replace("drn ", "uv run drn ") in readme
    assert readme.splitlines()[1] in (ROOT / ".ci" / "run").read_text()


def test_the_api_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(blocks("api.md", "python")), names)
    assert names["result"].success


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_the_tutorial(monkeypatch):
    monkeypatch.chdir(ROOT / "docs")
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for cell in json.loads(Path("tutorial.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    fuel, damper = names["gains"][0]
    assert fuel > 0 > damper  # as the gas balance says


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("reports/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_the_readme_repeats_the_committed_tables():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    claims, fits = (pd.read_csv(ROOT / f"results/tables/{n}.csv") for n in ("claims", "benchmarks"))
    quoted = set(re.findall(r"^\| (.+) \| (holds|partly|fails) \|$", readme, re.MULTILINE))
    assert quoted and quoted <= set(zip(claims.claim, claims.verdict, strict=True))
    medians = fits.query("method == 'auto'").groupby(["plant", "test"]).rmse.median()
    ours = set(re.findall(r"^\| .+ \| ([\d.]+) \| [\d.]+ \|$", readme, re.MULTILINE))
    assert ours and ours <= {f"{median:.3g}" for median in medians}
