RUNS, RUN_LOGS = f"{RESULTS}/runs/{{master}}", f"{LOGS}/runs/{{master}}"
BATCH = "{variant}/{cell}/{first}-{last}"


rule compile:
    """Fill Numba's cache once, rather than in every job that starts at the same time."""
    input:
        lambda wildcards: code(f"scripts/compile_{wildcards.part}.py"),
    output:
        touch(f"{RESULTS}/compiled/{{part}}"),
    log:
        f"{LOGS}/compile/{{part}}.log",
    priority: 10
    resources:
        mem_mb=1000,
    params:
        loops=config["compiled"],
    script:
        "../scripts/compile_{wildcards.part}.py"


rule functions:
    """Tables 2 and 3 of Zheng et al., from the printed starts."""
    input:
        code("scripts/functions.py"),
        **tables("rosenbrock", "quadratic", folder="config/published"),
    output:
        f"{RESULTS}/runs/functions.json",
    log:
        f"{LOGS}/runs/functions.log",
    resources:
        mem_mb=400,
    params:
        settings=config["zheng"]["functions"],
    script:
        "../scripts/functions.py"


rule mgh:
    """Our optimisers and SciPy's on the Moré-Garbow-Hillstrom problems."""
    input:
        code("scripts/mgh.py"),
    output:
        f"{RESULTS}/runs/mgh.json",
    log:
        f"{LOGS}/runs/mgh.log",
    resources:
        mem_mb=400,
    params:
        problems=config["zheng"]["mgh_problems"],
    script:
        "../scripts/mgh.py"


rule sine:
    """Table 1 of Zheng et al. The cell is a method, or `all`."""
    input:
        code("scripts/sine.py"),
        f"{RESULTS}/compiled/feedforward",
    output:
        f"{RUNS}/sine/{BATCH}.json",
    log:
        f"{RUN_LOGS}/sine/{BATCH}.log",
    priority: 1
    resources:
        mem_mb=600,
    params:
        settings=lambda wildcards: run_settings(SINE, wildcards),
        compiled=config["compiled"],
    script:
        "../scripts/sine.py"


rule goal:
    """A plant's error goal, from a pilot that treats both networks alike."""
    input:
        code("scripts/goal.py"),
        f"{RESULTS}/compiled/recurrent",
        records=RECORDS,
    output:
        f"{RUNS}/design/{{plant}}/goal.json",
    log:
        f"{RUN_LOGS}/design/{{plant}}/goal.log",
    priority: 5
    resources:
        mem_mb=600,
    params:
        pilot=config["shi"]["pilot"],
        compiled=config["compiled"],
    script:
        "../scripts/goal.py"


rule design:
    """Table 2 of Shi et al. The cell is a network and an algorithm, such as `iodrn-esbp`, or `all`."""
    input:
        code("scripts/design.py"),
        records=RECORDS,
        goal=rules.goal.output[0],
    output:
        f"{RUNS}/design/{{plant}}/{BATCH}.json",
    log:
        f"{RUN_LOGS}/design/{{plant}}/{BATCH}.log",
    priority: 2
    resources:
        mem_mb=800,
    params:
        settings=lambda wildcards: run_settings(DESIGN, wildcards),
        compiled=config["compiled"],
    script:
        "../scripts/design.py"


rule fit:
    """`drn.fit` with its default settings, scored on the test records."""
    input:
        code("scripts/fit.py"),
        f"{RESULTS}/compiled/statespace",
        records=RECORDS,
    output:
        f"{RUNS}/fit/{{plant}}/{{method}}/{{first}}-{{last}}.json",
    log:
        f"{RUN_LOGS}/fit/{{plant}}/{{method}}/{{first}}-{{last}}.log",
    threads: lambda wildcards: 2 if wildcards.method == "auto" and wildcards.plant not in SIMULATED else 1
    resources:
        mem_mb=1000,
    params:
        effort=config["fit"]["effort"],
    script:
        "../scripts/fit.py"
