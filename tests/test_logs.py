"""One log, saved in many ordinary ways, must give the numbers it was made from."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from drn.records.logs import LogError, read_log, read_logs

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # within pandas
ROWS = 120
RNG = np.random.default_rng(0)
TIME = pd.Series(pd.date_range("2024-03-01 23:50", periods=ROWS, freq="10s"))
CLEAN = pd.DataFrame(
    {
        "time": TIME,
        "fuel": RNG.normal(1200, 100, ROWS).round(2),
        "damper": RNG.random(ROWS).round(3),
        "pressure": RNG.normal(size=ROWS).round(4),
    }
)
NAMES = ["fuel", "damper", "pressure"]
VALUES = CLEAN[NAMES].to_numpy()
SECONDS = 10.0 * np.arange(ROWS)


def text(frame=CLEAN, **how):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **how})


def timed(time, name="time", **how):
    return text(CLEAN.assign(time=time).rename(columns={"time": name}), **how)


def spelled(form, **how):
    return timed(TIME.dt.strftime(form), **how)


def local(start, zone):
    return pd.date_range(start, periods=ROWS, freq="10s", tz=zone)


def inserted(line, at, source=None):
    lines = (source or text()).splitlines()
    return "\n".join([*lines[:at], line, *lines[at:]]) + "\n"


def changed(column, rows, value, frame=CLEAN):
    frame = frame.astype({column: object})
    frame.loc[rows, column] = value
    return frame


@pytest.fixture
def read(tmp_path):
    def read(content, inputs=("fuel", "damper"), outputs=("pressure",), **options):
        path = tmp_path / "log.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_logs([path], inputs, outputs, **options)

    return read


def assert_clean(log, sample_time=10):
    assert len(log.u) == 1
    np.testing.assert_array_equal(np.hstack([log.u[0], log.y[0]]), VALUES)
    assert log.sample_time == sample_time


SAME = {
    "clean": text(),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "tabs": text(sep="\t"),
    "bars": text(sep="|"),
    "byte-order mark and CRLF": "\ufeff" + text(lineterminator="\r\n"),
    "spaces": text(sep=" ").replace('"', ""),
    "aligned": CLEAN.to_string(index=False),
    "aligned with row numbers": CLEAN.assign(time=SECONDS).to_string(),
    "numpy header": "# " + timed(SECONDS, sep=" "),
    "spaces with units": timed(SECONDS, sep=" ").replace("fuel", "fuel (kg/h)"),
    "title": "Log of fuel damper pressure\nTags,fuel,damper,pressure\nRows,120\n\n" + text(),
    "units row": inserted(",kg/h,1,Pa", 1),
    "units in Windows-1252": inserted(",m³/h,%,°C", 1).encode("cp1252"),
    "limits under the header": inserted("Max,2000,1,10", 1),
    "two-line name": text().replace("fuel", '"fuel\n(kg/h)"'),
    "empty rows": inserted(",,,\n\n  ", 30),
    "remark": inserted("operator changed shift", 30),
    "repeated header": inserted("time,fuel,damper,pressure", 61),
    "totals": text() + "\nTotal,1,2,3\nAverage,1,2,3\n",
    "other names": text(header=["Time", " FUEL ", "Dam per", "pressure [Pa]"]),
    "text columns": text(CLEAN.assign(remark="ok, checked", exported="2024-05-01 10:00")),
    "unquoted remark": text(CLEAN.assign(remark="ok")).replace("ok", "ok, checked", 1),
    "row numbers": text(index=True),
    "row numbers without a name": text(index=True, index_label=False),
    "thousands": text(CLEAN.assign(fuel=CLEAN.fuel.map("{:,}".format))),
    "units in cells": text(CLEAN.assign(fuel=CLEAN.fuel.map("{} kg/h".format))),
    "newest first": text(CLEAN[::-1]),
    "shuffled": text(CLEAN.sample(frac=1, random_state=0)),
    "a repeated row": text(pd.concat([CLEAN[:41], CLEAN[40:]])),
    "overlapping exports": text(pd.concat([CLEAN[:80], CLEAN[50:]])),
    "a blank time": text(changed("time", 40, "")),
    "day first": spelled("%d/%m/%Y %H:%M:%S"),
    "month first": spelled("%m/%d/%y %I:%M:%S %p"),
    "year first": spelled("%y/%m/%d %H:%M:%S"),
    "dots": spelled("%d.%m.%Y %H:%M:%S,000", sep=";"),
    "dots in the clock": spelled("%d.%m.%Y %H.%M.%S"),
    "month name": spelled("%d-%b-%y %H:%M:%S.%f"),
    "weekday": spelled("%a %b %d %H:%M:%S %Y"),
    "long date": spelled("%B %d, %Y %I:%M:%S %p"),
    "compact": spelled("%Y%m%d%H%M%S"),
    "ISO with Z": spelled("%Y-%m-%dT%H:%M:%SZ"),
    "clock only": spelled("%H:%M:%S"),
    "minutes and seconds": spelled("%M:%S.0"),
    "date and clock": text(CLEAN.assign(date=TIME.dt.strftime("%d/%m/%Y"), time=TIME.dt.time)),
    "local time and UTC": text(CLEAN.assign(utc=TIME - pd.Timedelta("1h"))),
    "elapsed": timed(TIME - TIME[0]),
    "seconds": timed(SECONDS, "t"),
    "milliseconds": timed(SECONDS * 1000, "time_ms"),
    "minutes": timed((SECONDS / 60).round(4), "Time (min)"),
    "Unix milliseconds": timed(1_709_280_000_000 + 10_000 * np.arange(ROWS), "timestamp"),
    "serial dates": timed((45352.5 + SECONDS / 86400).round(6)),
    "jitter": timed((SECONDS + RNG.uniform(-1, 1, ROWS)).round(2)),
    "spring forward": timed(local("2024-03-31 01:50", "Europe/Berlin").tz_localize(None)),
    "fall back": timed(local("2024-11-03 05:50", "UTC").tz_convert("US/Eastern").tz_localize(None)),
    "underscores": spelled("%Y%m%d_%H%M%S"),
    "Chinese date": spelled("%Y年%m月%d日 %H:%M:%S"),
    "minutes and seconds, whole": spelled("%M:%S"),
    "a late stamp": timed(SECONDS + 10 * (np.arange(ROWS) == 40)),
    "a time column by another name": text(CLEAN.assign(time=SECONDS)[::-1]).replace(
        "time", "Laufzeit"
    ),
    "labels that look like totals": text(CLEAN.assign(mode="max")[["mode", *CLEAN]]),
    "offsets": timed(local("2024-03-31 01:50", "Europe/Berlin")),
    "offsets after a spelled date": timed(
        local("2024-03-10 01:50", "America/New_York").strftime("%m/%d/%Y %H:%M:%S %z")
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_same_as_a_clean_file(read, name):
    assert_clean(read(SAME[name]))


def test_a_clean_file_needs_no_notes(read):
    assert read(text()).notes == []


def test_without_a_time_column(read):
    assert_clean(read(text(CLEAN[NAMES].assign(T=RNG.normal(20, 1, ROWS)), index=True)), None)
    assert_clean(read(text(CLEAN[NAMES]) + "fuel,damper,pressure\n"), None)
    assert_clean(read(text(CLEAN[NAMES], header=False, sep=" "), ["1", "2"], ["3"]), None)


def test_a_sample_counter_gives_order_and_gaps_but_no_rate(read):
    counted = CLEAN[NAMES].rename_axis("sample")
    assert_clean(read(text(counted[::-1], index=True)), None)
    assert [len(u) for u in read(text(counted.drop(range(50, 60)), index=True)).u] == [50, 60]


def test_without_times_a_row_of_nan_is_a_sample_and_many_empty_rows_a_gap(read, tmp_path):
    frame = CLEAN[NAMES].drop(40).reindex(range(ROWS))
    savemat(tmp_path / "log.mat", {name: frame[name].to_numpy() for name in NAMES})
    for log in (
        read(text(frame, na_rep="NaN")),
        read_logs([tmp_path / "log.mat"], NAMES[:2], NAMES[2:]),
    ):
        np.testing.assert_array_equal(log.y[0][:, 0], frame.pressure)
    assert [len(u) for u in read(inserted(",,\n" * 9, 51, text(CLEAN[NAMES]))).u] == [50, 70]


def test_a_repeated_hour_that_was_sorted(read):
    time = pd.date_range("2024-10-26 20:00", periods=ROWS, freq="10min", tz="Europe/Berlin")
    frame = CLEAN.assign(time=time.tz_localize(None)).sort_values("time", kind="stable")
    assert_clean(read(text(frame)), 600)


def test_a_name_with_a_space_in_a_table_of_spaces(read):
    content = timed(SECONDS, sep=" ").replace("fuel", "Fuel flow")
    assert_clean(read(content, ["fuel flow", "damper"]))
    with pytest.raises(LogError, match="5 names, but the rows have 4 values"):
        read(content, ["damper"])


@pytest.mark.parametrize(("scale", "offset"), [(1e-7, 0), (1e5, 0), (1e-3, 1e9)])
def test_units_and_offsets(read, scale, offset):
    log = read(text(CLEAN[NAMES] * scale + offset))
    np.testing.assert_allclose(np.hstack([log.u[0], log.y[0]]), VALUES * scale + offset, rtol=1e-14)


def test_workbook_matlab_and_gzip(tmp_path):
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        pd.DataFrame({"about": ["a furnace"]}).to_excel(book, sheet_name="Cover")
        CLEAN.to_excel(book, sheet_name="Data", startrow=3, startcol=1)
    columns = {name: CLEAN[name].to_numpy() for name in NAMES}
    savemat(tmp_path / "log.mat", {**columns, "t": SECONDS, "gain": 3.0, "other": np.ones(7)})
    savemat(tmp_path / "struct.mat", {"data": {**columns, "time": SECONDS}})
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(text().encode()))
    for path in tmp_path.iterdir():
        assert_clean(read_logs([path], NAMES[:2], NAMES[2:]))
    savemat(tmp_path / "matrix.mat", {"u": VALUES[:, :2], "y": VALUES[:, 2]})
    assert_clean(read_logs([tmp_path / "matrix.mat"], ["u_1", "u_2"], ["y"]), None)


def test_two_sheets_are_ambiguous(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "log.xlsx") as book:
        changed("pressure", 7, "Bad").to_excel(book, sheet_name="Raw", startrow=2)
        CLEAN.to_excel(book, sheet_name="Checked")
    with pytest.raises(LogError, match="--sheet"):
        read_logs([path], NAMES[:2], NAMES[2:])
    assert_clean(read_logs([path], NAMES[:2], NAMES[2:], sheet="Checked"))
    assert "row 11" in read_logs([path], NAMES[:2], NAMES[2:], sheet="Raw").notes[0]


@pytest.mark.parametrize("name", ["log.xlsx", "log.mat"])
def test_damaged_binary_files(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(200)))
    with pytest.raises(LogError, match=f"{name}: not a readable"):
        read_logs([tmp_path / name], ["u"], ["y"])


@pytest.mark.parametrize("code", ["", "NaN", "Bad", "I/O Timeout", -9999, -999.25, 65535, 3.4e38])
def test_missing_outputs_are_left_out_and_short_input_gaps_bridged(read, code):
    log = read(text(changed("damper", [50, 51], code, changed("pressure", [0, 9], code))))
    expected = VALUES.copy()
    expected[[0, 9], 2] = np.nan
    expected[49:53, 1] = np.linspace(VALUES[49, 1], VALUES[52, 1], 4)
    np.testing.assert_allclose(np.hstack([log.u[0], log.y[0]]), expected)
    assert "log.csv: input 'damper' is bridged in rows 52-53" in log.notes
    assert "log.csv: output 'pressure' is left out of the error in rows 2, 11" in log.notes


@pytest.mark.parametrize(
    "column", [np.arange(ROWS) + 940, np.arange(ROWS) - 10_050, 999 * (np.arange(ROWS) // 7 % 2)]
)
def test_a_real_reading_is_no_sentinel(read, column):
    np.testing.assert_array_equal(read(text(CLEAN.assign(fuel=column))).u[0][:, 0], column)


def test_a_dropout_to_zero_and_a_declared_code(read):
    frame = changed("pressure", 5, 0, CLEAN.assign(pressure=CLEAN.pressure + 101_325))
    assert np.flatnonzero(np.isnan(read(text(frame)).y[0])).tolist() == [5]
    assert np.isnan(read(text(changed("pressure", 5, -1)), missing=[-1]).y[0][5, 0])


def test_switches_are_held_not_interpolated(read):
    level = np.arange(ROWS) // 10 % 2
    for column in (level, level == 1, np.where(level, "ON", "OFF")):
        log = read(text(changed("damper", 19, "", CLEAN.assign(damper=column))))
        np.testing.assert_array_equal(log.u[0][:, 1], level)


def test_long_gaps_and_jumps_split_the_recording(read):
    frame = changed("fuel", range(30, 40), "Bad").drop([60, 61, *range(80, 90)])
    log = read(text(frame))
    assert [len(u) for u in log.u] == [30, 40, 30]
    assert np.flatnonzero(np.isnan(log.y[1])).tolist() == [20, 21]
    np.testing.assert_array_equal(log.u[2], VALUES[90:, :2])
    assert log.sources == ["log.csv, rows 2-31", "log.csv, rows 42-79", "log.csv, rows 80-109"]
    assert len(read(text(frame), max_gap=10).u) == 1


def test_an_hour_lost_on_an_ordinary_night_is_a_gap(read):
    assert len(read(timed(TIME.mask(TIME.index >= 60, TIME + pd.Timedelta("1h")))).u) == 2


def test_a_clock_that_starts_again_starts_a_recording(read):
    log = read(timed(SECONDS % 600))
    np.testing.assert_array_equal(log.u, [VALUES[:60, :2], VALUES[60:, :2]])


def test_stamps_rounded_to_whole_seconds(read):
    assert_clean(read(timed(np.floor(1.5 * np.arange(ROWS)))), 1.5)


def test_every_row_has_its_place(tmp_path):
    frame = changed("fuel", range(30, 40), "").drop([60, *range(80, 90)])
    frame = pd.concat([frame, frame[-1:]])[::-1]
    (tmp_path / "log.csv").write_text(text(frame))
    log = read_log(tmp_path / "log.csv", NAMES[:2], ["absent"], need_outputs=False)
    present = (frame.fuel != "").to_numpy()
    np.testing.assert_array_equal(log.places >= 0, present)
    np.testing.assert_array_equal(np.vstack(log.u)[log.places[present], 1], frame.damper[present])


def test_several_files(tmp_path):
    paths = [tmp_path / name for name in ("a.csv", "b.csv")]
    paths[0].write_text(text(CLEAN[:70]))
    paths[1].write_text(text(CLEAN[70:][["pressure", "time", "damper", "fuel"]], sep=";"))
    log = read_logs(paths, NAMES[:2], NAMES[2:])
    np.testing.assert_array_equal(log.u[1], VALUES[70:, :2])
    paths[1].write_text(text(CLEAN[::2]))
    with pytest.raises(LogError, match="b.csv is sampled every 20 s"):
        read_logs(paths, NAMES[:2], NAMES[2:])


def test_a_constant_input_is_reported(read):
    notes = read(text(CLEAN.assign(damper=1))).notes
    assert notes == ["input 'damper' is constant and carries no information"]


WHOLE = CLEAN.assign(fuel=1000 + np.arange(ROWS), damper=np.arange(ROWS) % 2, pressure=range(ROWS))
GROUPED = text(WHOLE.assign(fuel=WHOLE.fuel.map("{:,}".format)), sep="\t")
TWO_DAYS = timed(TIME.mask(TIME.index >= 60, TIME + pd.Timedelta("20h")).dt.strftime("%d/%m/%Y %X"))
COARSE = spelled("%Y-%m-%d %H:%M")
REFUSED = {
    r"row 1: no column 'pressure'. Did you mean 'presure'": text().replace("pressure", "presure"),
    r"row 1: duplicate name 'fuel' in columns 2 .* and 5": text(CLEAN[[*CLEAN, "fuel"]]),
    r"output column 'pressure' is constant": text(CLEAN.assign(pressure=3)),
    r"too few rows: column 'pressure' has 12": text(CLEAN[:12]),
    r"too few rows": text(CLEAN[:0]),
    r"the file is empty": "",
    r"row 2, column 'fuel': 'high' is not a number": text(CLEAN.assign(fuel="high")),
    r"row 2, column 'fuel': '1,000' is ambiguous.*--decimal": GROUPED,
    r"row 2, column 'time': the date .* is ambiguous.*--dates": TWO_DAYS,
    r"row 42, column 'time': 'noon' is not a time": text(changed("time", 40, "noon")),
    r"the time repeats in rows 3-7.*--sample-time": COARSE,
    r"row 2 has more values than the header": text(decimal=",").replace('"', ""),
    r"row 9 has too few values": text(changed("fuel", 7, "", CLEAN[NAMES]), sep=" "),
    r"hold different times.*--time": text(CLEAN.assign(other=TIME[0] + 2 * (TIME - TIME[0]))),
    r"row 2: a quote mark opens": text(CLEAN.assign(remark="ok")).replace("ok", '"', 6),
    r"--encoding": text().encode("utf-16"),
    r"no column 'fuel'. The columns are '1', '2', '3'": text(CLEAN[NAMES], header=False),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_place_and_the_remedy(read, message):
    with pytest.raises(LogError, match=f"log.csv: .*{message}"):
        read(REFUSED[message])


def test_options_resolve_what_is_ambiguous(read):
    assert read(GROUPED, decimal=".").u[0][1, 0] == 1001
    assert read(GROUPED, decimal=",").u[0][1, 0] == 1.001
    assert len(read(TWO_DAYS, dates="dmy").u) == 2
    assert_clean(read(COARSE, sample_time=10))
    assert_clean(read(text().encode("utf-16"), encoding="utf-16"))


def test_limits(read):
    with pytest.raises(LogError, match="more than 5,000,000 rows"):
        read("fuel,damper,pressure\n" + "1\n" * 5_001_000)
    with pytest.raises(LogError, match="the limit is 64"):
        read(text(), [f"u{i}" for i in range(64)])
