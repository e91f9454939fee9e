"""The simulated plants, and downloading public data from a server on this machine."""

import gzip
import io
import socket
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from scipy.io import savemat

from drn.records import measured
from drn.records.plants import PLANTS, chamber_pressure, narendra2
from drn.records.record import Record, Split, rmse

TABLE = np.arange(60.0).reshape(20, 3)
EXPECTED = Split(
    [Record(TABLE[:15, [1]], TABLE[:15, [2]])], {"t": Record(TABLE[15:, [1]], TABLE[15:, [2]])}, 2
)


@pytest.mark.parametrize("plant", PLANTS.values())
def test_plants_are_seeded(plant):
    first, again, other = plant(60, 0), plant(60, 0), plant(60, 1)
    assert np.array_equal(first.y, again.y) and not np.array_equal(first.y, other.y)
    assert len(first.u) == len(first.y) == 60


def test_furnace_pressure_follows_the_gas_balance():
    assert chamber_pressure(0.30, 45, 735) > chamber_pressure(0.28, 45, 735)
    assert chamber_pressure(0.30, 45, 735) > chamber_pressure(0.30, 50, 735)
    density = 353 / 735  # at zero pressure nothing leaks, and the stack alone draws all the gas
    drawn = 0.62 * np.sin(np.pi / 4) * np.sqrt(2 * density * 9.81 * 20 * (1.2 - density))
    assert chamber_pressure(drawn / 19, 50, 735) == pytest.approx(0, abs=1e-9)


def test_narendra2_obeys_its_equation_up_to_the_noise():
    u, y = (part[:, 0] for part in narendra2(500, 0))
    a, b = y[1:-1], y[:-2]
    assert np.std(y[2:] - a * b * (a + 2.5) / (1 + a**2 + b**2) - u[1:-1]) < 0.05 * y.std()


def test_rmse_skips_the_window_and_gaps_but_not_divergence():
    measured_y = np.array([[9.0], [np.nan], [3.0], [4.0]])
    assert rmse(np.zeros((4, 1)), measured_y, 1) == pytest.approx(np.sqrt(12.5))
    assert rmse(np.full((4, 1), np.nan), measured_y) == np.inf


@pytest.fixture
def served(tmp_path):
    """A folder, and the address at which a loopback server offers it."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield folder, f"http://127.0.0.1:{server.server_port}/file"
    server.shutdown()
    server.server_close()


def source(url, packing="gzip", file="plant.dat", u=(1,), y=(2,)):
    return {
        **{"title": "Toy", "url": url, "packing": packing, "files": [file], "window": 2},
        "digest": measured.digest(EXPECTED),
        "train": [{"u": u, "y": y, "rows": [0, 15]}],
        "tests": {"t": {"u": u, "y": y, "rows": [15, None]}},
    }


def gzipped(table):
    return gzip.compress("\n".join("\t".join(map(str, row)) for row in table).encode())


def test_downloads_a_missing_file_once(served, tmp_path):
    (folder, url), data = served, tmp_path / "data"
    (folder / "file").write_bytes(gzipped(TABLE))
    np.testing.assert_array_equal(measured.load(source(url), data).tests["t"].y, TABLE[15:, [2]])
    (folder / "file").unlink()
    assert measured.load(source(url), data).window == 2
    assert [path.name for path in data.iterdir()] == ["plant.dat"]


def test_finds_a_matlab_file_inside_an_archive(served, tmp_path):
    (folder, url), content = served, io.BytesIO()
    savemat(content, {"a": TABLE[:, 1], "b": TABLE[:, 2]})
    with zipfile.ZipFile(folder / "file", "w") as archive:
        archive.writestr("Files/plant.mat", content.getvalue())
    split = measured.load(source(url, "zip", "plant.mat", "a", "b"), tmp_path / "data")
    np.testing.assert_array_equal(split.train[0].u, TABLE[:15, [1]])


@pytest.mark.parametrize("content", [gzipped(TABLE + 1), gzipped(TABLE)[:40], b"<html>", None])
def test_a_bad_download_leaves_nothing(served, tmp_path, content):
    folder, url = served
    if content:
        (folder / "file").write_bytes(content)
    with pytest.raises(measured.DataError, match="put plant.dat into the folder .*data"):
        measured.load(source(url), tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_without_a_server_it_says_which_file_to_put_where(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/file"
        with pytest.raises(measured.DataError, match=f"Download {url}.* put plant.dat into"):
            measured.load(source(url), tmp_path)


def test_a_wrong_local_file_is_refused_and_kept(tmp_path):
    np.savetxt(tmp_path / "plant.dat", TABLE * 2)
    with pytest.raises(measured.DataError, match="not the expected ones"):
        measured.load(source("unused"), tmp_path)
    assert (tmp_path / "plant.dat").exists()
