DESIGN_TABLES = ("design_runs", "design_runs_seconds", "design_variants", "goals", "error_at_work")
FIT_TABLES = ("benchmarks", "benchmarks_seconds")
CLAIM_TABLES = ("claims", "claim_tests")


rule zheng_tables:
    input:
        code("scripts/zheng_tables.py"),
        sine=sine_runs(),
        functions=rules.functions.output[0],
        mgh=rules.mgh.output[0],
    output:
        **tables("damped_sine", "damped_sine_seconds", "sine_variants", "mgh"),
        **tables("rosenbrock", "quadratic", "thresholds"),
    log:
        f"{LOGS}/tables/zheng.log",
    resources:
        mem_mb=500,
    script:
        "../scripts/zheng_tables.py"


rule shi_tables:
    input:
        code("scripts/design_tables.py"),
        runs=design_runs(SIMULATED),
    output:
        **tables(*DESIGN_TABLES),
    log:
        f"{LOGS}/tables/shi.log",
    resources:
        mem_mb=500,
    script:
        "../scripts/design_tables.py"


use rule shi_tables as measured_tables with:
    input:
        code("scripts/design_tables.py"),
        runs=design_runs(config["measured"]["grid"], DECISIVE),
    output:
        **prefixed("measured_", DESIGN_TABLES),
    log:
        f"{LOGS}/tables/measured.log",


use rule shi_tables as own_tables with:
    input:
        code("scripts/design_tables.py"),
        runs=lambda wildcards: design_runs([wildcards.plant], ["paper"]),
    output:
        **prefixed("plants/{plant}/", DESIGN_TABLES),
    log:
        f"{LOGS}/tables/plants/{{plant}}.log",


use rule shi_tables as long_table with:
    input:
        code("scripts/design_tables.py"),
        runs=design_runs(SIMULATED, LONG),
    output:
        design_variants=f"{TABLES}/long_design_variants.csv",
    log:
        f"{LOGS}/tables/long.log",


rule benchmark_tables:
    input:
        code("scripts/fit_tables.py"),
        runs=fit_runs(config["measured"]["benchmarks"], config["fit"]),
    output:
        **tables(*FIT_TABLES),
    log:
        f"{LOGS}/tables/benchmarks.log",
    resources:
        mem_mb=500,
    script:
        "../scripts/fit_tables.py"


use rule benchmark_tables as simulated_fit_tables with:
    input:
        code("scripts/fit_tables.py"),
        runs=fit_runs(SIMULATED, config["fit"]["simulated"]),
    output:
        **prefixed("simulated_", FIT_TABLES),
    log:
        f"{LOGS}/tables/simulated_benchmarks.log",


use rule benchmark_tables as own_fit_tables with:
    input:
        code("scripts/fit_tables.py"),
        runs=lambda wildcards: fit_runs([wildcards.plant], config["fit"]["simulated"]),
    output:
        **prefixed("plants/{plant}/", FIT_TABLES),
    log:
        f"{LOGS}/tables/plants/{{plant}}-fit.log",


rule claims:
    """Apply the rules in config/claims.yaml to the runs."""
    input:
        code("scripts/claims.py"),
        runs=[*sine_runs(), *design_runs(SIMULATED), *rules.functions.output],
    output:
        **tables(*CLAIM_TABLES, "claim_readings"),
    log:
        f"{LOGS}/tables/claims.log",
    resources:
        mem_mb=500,
    params:
        claims=config["claims"],
        confidence=config["confidence"],
        readings=[*settings.readings(config["zheng"]), *settings.readings(config["shi"])],
    script:
        "../scripts/claims.py"


use rule claims as measured_claims with:
    input:
        code("scripts/claims.py"),
        runs=rules.measured_tables.input.runs,
    output:
        **prefixed("measured_", CLAIM_TABLES),
    log:
        f"{LOGS}/tables/measured_claims.log",


use rule claims as long_claims with:
    input:
        code("scripts/claims.py"),
        runs=rules.long_table.input.runs,
    output:
        claim_readings=f"{TABLES}/long_claim_readings.csv",
    log:
        f"{LOGS}/tables/long_claims.log",
    params:
        claims=config["claims"],
        confidence=config["confidence"],
        readings=LONG[:1],


use rule claims as stability_table with:
    input:
        code("scripts/claims.py"),
        runs=[
            path
            for master in [MASTER, *config["other_master_seeds"]]
            for path in sine_runs(DECISIVE, master) + design_runs(SIMULATED, DECISIVE, master)
        ],
    output:
        **tables("stability"),
    log:
        f"{LOGS}/tables/stability.log",
