import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from models import INPUTS, KINDS

import drn
from drn.app.export import c_source

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
FLAGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror", "-O2"]
DRIVER = r"""
#define PLANT_DECLARATIONS_ONLY
#include "model.c"
#include <stdio.h>

int main(void)
{
    plant_state state;
    double u[PLANT_INPUTS], y[PLANT_OUTPUTS];
    plant_init(&state);
    printf("%s\n", plant_input_names[0]);
    while (scanf("%lf %lf", &u[0], &u[1]) == 2) {
        plant_step(&state, u, y);
        for (int j = 0; j < PLANT_OUTPUTS; j++)
            printf("%.17g ", y[j]);
    }
    return 0;
}
"""


def assert_c_matches_python(model, folder):
    name = 'Öl */ "%s" ??/ \\1'
    source = c_source(replace(model, inputs=(name, "b")), "plant")
    assert source.count("#include") == 1 and "alloc" not in source
    (folder / "model.c").write_text(source, encoding="ascii")
    (folder / "main.c").write_text(DRIVER)
    subprocess.run(["cc", *FLAGS, "model.c", "main.c", "-lm"], cwd=folder, check=True)
    rows = "\n".join(f"{a!r} {b!r}" for a, b in INPUTS.tolist())
    printed = subprocess.check_output([folder / "a.out"], input=rows, encoding="utf-8")
    first, numbers = printed.split("\n")
    assert first == name
    expected = model.simulate(INPUTS).ravel()
    np.testing.assert_allclose(np.array(numbers.split(), float), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(tmp_path, kind):
    assert_c_matches_python(KINDS[kind], tmp_path)


@pytest.mark.parametrize("network", ["hdrn", "iodrn"])
def test_the_papers_networks(tmp_path, network):
    y = KINDS["logistic"].simulate(INPUTS)
    model = drn.fit(INPUTS, y, method="gabp", network=network, effort=0.02)
    assert_c_matches_python(model, tmp_path)


def test_the_prefix_must_be_an_identifier():
    with pytest.raises(ValueError, match="not a C identifier"):
        c_source(KINDS["gain"], "my-plant")
