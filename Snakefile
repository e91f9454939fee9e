# Regenerates every table and report. docs/workflow.md describes the targets and settings.

from snakemake.utils import min_version

min_version("9.20")


configfile: "config/config.yaml"
configfile: "config/sources.yaml"
configfile: "config/claims.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/runs.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/reports.smk"
include: "workflow/rules/speed.smk"


# Targets also ask for the runs, which are not committed, so that a fresh clone recomputes them.
rule zheng:
    """Zheng et al.: CGM-OC and the other optimisers."""
    input:
        rules.zheng_tables.input.sine,
        rules.zheng_report.output,


rule shi:
    """Shi et al.: HDRN and IO-DRN, designed by GABP and ESBP on simulated plants."""
    input:
        rules.shi_tables.input.runs,
        rules.shi_report.output,


rule own:
    """The plants under `logs` in the config."""
    input:
        expand(
            f"{REPORTS}/plants/{{plant}}{{end}}", plant=config["logs"], end=[".md", "-model.html"]
        ),


rule all:
    """Both papers, the verdicts, and your own plants. Needs no network."""
    default_target: True
    input:
        rules.zheng.input,
        rules.shi.input,
        rules.own.input,
        rules.front_page.output,


rule measured:
    """The papers' grid and `drn.fit` on public measurements, which it downloads if need be."""
    input:
        rules.measured_tables.input.runs,
        rules.benchmark_tables.input.runs,
        rules.measured_report.output,


rule long:
    """Shi et al. with the error goal as printed, which takes their iteration counts too."""
    input:
        rules.long_table.input.runs,
        rules.long_table.output,
        rules.long_claims.output,


rule stability:
    """The verdicts again, from other master seeds."""
    input:
        rules.stability_table.input.runs,
        rules.stability_table.output,


rule speed:
    """Our times beside other packages', and how they scale. Needs uv, and a quiet machine."""
    input:
        rules.speed_tables.input.runs,
        rules.speed_tables.input.scaling,
        rules.speed_report.output,
