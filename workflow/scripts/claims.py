"""Judge the claims: as we read the papers, under each other reading, or for each master seed."""

import pandas as pd

from workflow.lib import verdicts
from workflow.lib.job import Row, load_rows, save_table, start

job = start()
runs = pd.DataFrame(load_rows(*job.input.runs))
claims = [claim for claim in job.params.claims if claim["paper"] in set(runs.paper)]


def judge(claim: Row, among: pd.DataFrame, variants: list[str]) -> tuple[Row, list[Row]]:
    """A claim's row of the claims table, and the tests behind it."""
    chosen = among[(among.paper == claim["paper"]) & among.variant.isin(variants)]
    tests = list(verdicts.evidence(claim, chosen, job.params.confidence))
    row = {key: claim[key] for key in ("id", "paper", "claim", "published")}
    row["ours"] = verdicts.summary(claim, tests)
    return row | {"verdict": verdicts.verdict([test["outcome"] for test in tests])}, tests


def as_read(claim: Row) -> list[str]:
    """The variants that decide a claim."""
    return [claim["table"]] if "table" in claim else ["paper", "separate"]


def brief(claim: Row, among: pd.DataFrame, variants: list[str], **label: object) -> list[Row]:
    """A labelled verdict, or nothing if these runs have no bearing on the claim."""
    row, tests = judge(claim, among, variants)
    if not tests:
        return []
    return [{"id": row["id"], **label, "verdict": row["verdict"], "ours": row["ours"]}]


if "claims" in job.output.keys():  # noqa: SIM118
    judged = [judge(claim, runs, as_read(claim)) for claim in claims]
    save_table(job.output.claims, pd.DataFrame([row for row, _ in judged]))
    save_table(job.output.claim_tests, pd.DataFrame([row for _, tests in judged for row in tests]))
if "claim_readings" in job.output.keys():  # noqa: SIM118
    varied = runs[runs.plant.isin(runs.plant[runs.variant.isin(job.params.readings)])]
    rows = [
        row
        for claim in claims
        if "table" not in claim
        for reading in ["paper", *job.params.readings]
        for row in brief(claim, varied, [reading], reading=reading)
    ]
    save_table(
        job.output.claim_readings, pd.DataFrame(rows, columns=["id", "reading", "verdict", "ours"])
    )
if "stability" in job.output.keys():  # noqa: SIM118
    rows = [
        row
        for claim in claims
        for master, among in runs.groupby("master")
        for row in brief(claim, among, as_read(claim), master_seed=master)
    ]
    save_table(job.output.stability, pd.DataFrame(rows))
