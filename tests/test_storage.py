import json
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from models import INPUTS, KINDS

import drn
from drn.storage import ModelFileError

STORED = Path(__file__).parent / "data" / "model-v1.json"
WITH_PARTS = STORED.with_name("model-v2.json")


@pytest.mark.parametrize("kind", KINDS)
def test_round_trip_is_exact(tmp_path, kind):
    model = replace(KINDS[kind], inputs=('Öl "1"\n', "温度"))
    model.save(tmp_path / "model.json")
    loaded = drn.load(tmp_path / "model.json")
    for field in fields(model):
        np.testing.assert_equal(getattr(loaded, field.name), getattr(model, field.name))
    np.testing.assert_array_equal(loaded.simulate(INPUTS), model.simulate(INPUTS))
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


@pytest.mark.parametrize("stored", [STORED, WITH_PARTS], ids=["1", "2"])
def test_the_stored_file_of_each_version_is_what_drn_writes(tmp_path, stored):
    drn.load(stored).save(tmp_path / "again.json")
    strict = json.loads((tmp_path / "again.json").read_text(), parse_constant=pytest.fail)
    assert strict == json.loads(stored.read_text())


DAMAGE = {
    "version 3.*upgrade": lambda d: d.update(version=3),
    "not a drn model": lambda d: d.pop("format"),
    "'Wx' is missing": lambda d: d["members"][0].pop("Wx"),
    "A has shape": lambda d: d["members"][0]["A"].pop(),
    "'bx'": lambda d: d["members"][0].update(bx=[None, 1]),
    "'D'": lambda d: d["inputs"].pop(),
    "'scale'": lambda d: d["outputs"][0].update(scale=0),
    "'delay'": lambda d: d["inputs"][0].update(delay=-1),
    "'trim'": lambda d: d.update(trim=2),
    "'members'": lambda d: d.update(members=[]),
    "'rmse'": lambda d: d["validation"].update(rmse=[1]),
    "damaged": lambda d: d.update(inputs=3),
}
DAMAGE_TO_PARTS = {
    "'parts' is missing": lambda d: d.pop("parts"),
    "'outputs'": lambda d: d["parts"].pop(),
    "'delay'": lambda d: d["parts"][1]["delays"].pop(),
    "'trim'": lambda d: d["parts"][1].update(trim=1),
    "'D'": lambda d: d["parts"][0]["members"].append(json.loads(STORED.read_text())["members"][0]),
}
DAMAGES = {STORED: DAMAGE, WITH_PARTS: DAMAGE_TO_PARTS}


@pytest.mark.parametrize("stored, message", [(s, m) for s in DAMAGES for m in DAMAGES[s]])
def test_a_damaged_or_newer_file_is_refused(tmp_path, stored, message):
    document = json.loads(stored.read_text())
    DAMAGES[stored][message](document)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ModelFileError, match=f"model.json.*{message}"):
        drn.load(tmp_path / "model.json")


@pytest.mark.parametrize("content", [b"", b"\x80\x04\x95", b"[1]", STORED.read_bytes()[:500]])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(ModelFileError, match="not a drn model"):
        drn.load(tmp_path / "model.json")
