RECORDS = f"{RESULTS}/data/{{master}}/{{plant}}.npz"


rule simulated_plant:
    input:
        code("scripts/simulated_plant.py"),
    output:
        RECORDS,
    log:
        f"{LOGS}/data/{{master}}/{{plant}}.log",
    wildcard_constraints:
        plant=one_of(SIMULATED),
    resources:
        mem_mb=300,
    params:
        samples=config["shi"]["samples"],
    script:
        "../scripts/simulated_plant.py"


# The public files are no output of this rule, so Snakemake never deletes them. The source's digest
# fixes their numbers, so a change of `data_dir` reruns nothing.
rule measured_plant:
    input:
        code("scripts/measured_plant.py"),
    output:
        RECORDS,
    log:
        f"{LOGS}/data/{{master}}/{{plant}}.log",
    wildcard_constraints:
        plant=one_of(config["sources"]),
    resources:
        mem_mb=300,
    params:
        source=lambda wildcards: config["sources"][wildcards.plant],
    script:
        "../scripts/measured_plant.py"


rule logged_plant:
    input:
        code("scripts/logged_plant.py"),
        files=lambda wildcards: config["logs"][wildcards.plant]["files"],
    output:
        RECORDS,
    log:
        f"{LOGS}/data/{{master}}/{{plant}}.log",
    wildcard_constraints:
        plant=one_of(config["logs"]),
    resources:
        mem_mb=2000,
    params:
        entry=lambda wildcards: config["logs"][wildcards.plant],
        window=config["shi"]["samples"]["window"],
    script:
        "../scripts/logged_plant.py"
