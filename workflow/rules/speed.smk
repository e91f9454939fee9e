SPEED = config["speed"]


# Each of these jobs times both sides of its tasks, and holds every core so that nothing else runs.
rule speed_kernels:
    """Gradients, an ES generation, OSBP and a free run, against JAX."""
    input:
        speed_code("kernels", "peers/jax_tasks"),
        furnace=records(["furnace"])[0],
        tanks=records(["tanks"])[0],
    output:
        f"{RESULTS}/runs/speed/kernels.json",
    log:
        f"{LOGS}/speed/kernels.log",
    threads: workflow.cores
    resources:
        mem_mb=3000,
    params:
        part="kernels",
        seed=MASTER,
        settings=speed_settings("packages", "networks", "free_run", "jax_styles"),
    script:
        "../speed/measure.py"


use rule speed_kernels as speed_sine with:
    input:
        speed_code("sine"),
    output:
        f"{RESULTS}/runs/speed/sine.json",
    log:
        f"{LOGS}/speed/sine.log",
    params:
        part="sine",
        seed=MASTER,
        settings=speed_settings("sine_starts", "sine_attempts"),
        sine=config["zheng"]["sine"],


use rule speed_kernels as speed_plants with:
    input:
        speed_code(
            "plants", "ours", "peers/with_jax_sysid", "peers/with_sysidentpy", "peers/with_fastcan"
        ),
        f"{RESULTS}/compiled/statespace",
        records=records(dict.fromkeys(SPEED["races"] + SPEED["plants"])),
    output:
        f"{RESULTS}/runs/speed/plants.json",
    log:
        f"{LOGS}/speed/plants.log",
    params:
        part="plants",
        seed=MASTER,
        settings=speed_settings("packages", "races", "efforts"),


use rule speed_kernels as speed_scaling with:
    input:
        speed_code("scaling", "stages"),
    output:
        f"{RESULTS}/runs/speed/scaling.json",
    log:
        f"{LOGS}/speed/scaling.log",
    params:
        part="scaling",
        seed=MASTER,
        settings=SPEED["scaling"],


rule speed_tables:
    input:
        code("speed/tables.py"),
        runs=[*rules.speed_kernels.output, *rules.speed_sine.output, *rules.speed_plants.output],
        scaling=rules.speed_scaling.output[0],
    output:
        **tables("speed", "speed_notes", "peers_seconds", "scaling_seconds"),
    log:
        f"{LOGS}/tables/speed.log",
    threads: 1
    resources:
        mem_mb=500,
    script:
        "../speed/tables.py"


use rule zheng_report as speed_report with:
    input:
        **notebook("speed"),
        **rules.speed_tables.output,
    output:
        **page("speed", "Speed"),
    log:
        f"{LOGS}/reports/speed.log",
    params:
        settings=shown("speed"),
        sources=config["sources"],
        benchmarks=stored("benchmarks"),
        benchmarks_seconds=stored("benchmarks_seconds"),
