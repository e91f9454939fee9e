rule zheng_report:
    input:
        **notebook("zheng"),
        **rules.zheng_tables.output,
        published="config/published/damped_sine.csv",
        runs=[*sine_runs(["paper"]), *rules.functions.output],
    output:
        **page("zheng", "Papers"),
    log:
        f"{LOGS}/reports/zheng.log",
    resources:
        mem_mb=1000,
    params:
        settings=shown("zheng"),
    script:
        "../scripts/report.py"


use rule zheng_report as shi_report with:
    input:
        **notebook("shi"),
        **rules.shi_tables.output,
        **rules.simulated_fit_tables.output,
        published="config/published/design.csv",
        runs=design_runs(SIMULATED, ["paper"]),
        records=records(SIMULATED),
    output:
        **page("shi", "Papers"),
    log:
        f"{LOGS}/reports/shi.log",
    params:
        settings=shown("shi", "fit"),
        long=stored("long_design_variants"),


use rule zheng_report as front_page with:
    input:
        **notebook("front"),
        **rules.claims.output,
        **tables("damped_sine", "design_runs"),
        published="config/published/damped_sine.csv",
    output:
        **page("README", "Verdicts"),
    log:
        f"{LOGS}/reports/README.log",
    params:
        settings=shown("confidence", "zheng", "shi"),
        measured_claims=stored("measured_claims"),
        long=stored("long_claim_readings"),
        stability=stored("stability"),


use rule zheng_report as measured_report with:
    input:
        **notebook("measured"),
        **rules.measured_tables.output,
        **rules.measured_claims.output,
        **rules.benchmark_tables.output,
        published="config/published/benchmarks.csv",
        runs=design_runs(config["measured"]["grid"], ["paper"]),
        records=records(config["measured"]["grid"]),
    output:
        **page("measured", "Measured plants"),
    log:
        f"{LOGS}/reports/measured.log",
    params:
        settings=shown("measured", "fit", "shi"),
        sources=config["sources"],


use rule zheng_report as own_report with:
    input:
        **notebook("own"),
        **rules.own_tables.output,
        **rules.own_fit_tables.output,
        runs=lambda wildcards: design_runs([wildcards.plant], ["paper"]),
        records=lambda wildcards: records([wildcards.plant]),
    output:
        **page("plants/{plant}", "Your plants"),
    log:
        f"{LOGS}/reports/plants/{{plant}}.log",
    wildcard_constraints:
        plant=one_of(config["logs"]),
    params:
        settings=shown("fit", "shi"),
        plant="{plant}",
        entry=lambda wildcards: config["logs"][wildcards.plant],


rule own_model:
    """What `drn fit` makes of a whole log."""
    input:
        code("scripts/own_model.py"),
        files=rules.logged_plant.input.files,
    output:
        model=f"{RESULTS}/models/{{plant}}.json",
        html=report(f"{REPORTS}/plants/{{plant}}-model.html", category="Your plants"),
    log:
        f"{LOGS}/models/{{plant}}.log",
    threads: 2
    resources:
        mem_mb=2000,
    params:
        entry=lambda wildcards: config["logs"][wildcards.plant],
        seed=MASTER,
        effort=config["fit"]["effort"],
    script:
        "../scripts/own_model.py"
