import os
import shlex
import sys

sys.path.insert(0, workflow.basedir)
# Scripts and notebooks import `workflow.lib` too.
os.environ.update(
    PYTHONPATH=os.pathsep.join(filter(None, [workflow.basedir, os.getenv("PYTHONPATH")]))
)
if shlex.quote(sys.executable) != sys.executable:
    # Snakemake hands this path to the shell unquoted, so let the shell find Python by its name.
    folder, sys.executable = os.path.split(sys.executable)
    os.environ.update(PATH=os.pathsep.join([folder, os.getenv("PATH", "")]))

from drn.garbage import collect_seldom
from workflow.lib import lock, settings
from workflow.lib.dependencies import code

collect_seldom()
config.update({key: settings.typed(config[key]) for key in ("zheng", "shi", "fit")})
settings.check(config)

RESULTS, REPORTS = config["results_dir"], config["reports_dir"]
TABLES, LOGS = f"{RESULTS}/tables", f"{RESULTS}/logs"
MASTER = config["master_seed"]
SINE = settings.variants(config["zheng"], "sine")
DESIGN = settings.variants(config["shi"], "design")
SIMULATED = config["shi"]["plants"]
LONG = list(config["shi"]["long"])
USUAL = [name for name in DESIGN if name not in LONG]
DECISIVE = ["paper", "separate", "bp-goal"]  # the variants that the verdicts rest on

if workflow.is_main_process and not workflow.dryrun:
    lock.hold(".snakemake/drn.lock")


wildcard_constraints:
    master=r"\d+",
    first=r"\d+",
    last=r"\d+",
    plant=r"[\w-]+",
    variant=r"[\w-]+",


def seed_batches(variant):
    seeds, size = variant["seeds"], variant["batch"]
    return [f"{first}-{min(first + size, seeds) - 1}" for first in range(0, seeds, size)]


def sine_runs(variants=SINE, master=MASTER):
    return [
        f"{RESULTS}/runs/{master}/sine/{name}/all/{seeds}.json"
        for name, variant in SINE.items()
        if name in variants
        for seeds in seed_batches(variant)
    ]


def design_runs(plants, variants=USUAL, master=MASTER):
    return [
        f"{RESULTS}/runs/{master}/design/{plant}/{name}/all/{seeds}.json"
        for plant in plants
        for name, variant in DESIGN.items()
        if name in variants and plant in variant.get("plants", plants)
        for seeds in seed_batches(variant)
    ]


def fit_runs(plants, how):
    return [
        f"{RESULTS}/runs/{MASTER}/fit/{plant}/{method}/0-{seeds - 1}.json"
        for plant in plants
        for seeds in [
            min(how["seeds"], config["sources"].get(plant, {}).get("seeds", how["seeds"]))
        ]
        for method in how["methods"]
    ]


def records(plants):
    return expand(f"{RESULTS}/data/{MASTER}/{{plant}}.npz", plant=plants)


def tables(*names, folder=TABLES):
    return {name: f"{folder}/{name}.csv" for name in names}


def run_settings(variants, wildcards):
    """The settings that a single run depends on."""
    if wildcards.variant not in variants:
        raise WorkflowError(
            f"unknown variant {wildcards.variant}; choose from {', '.join(variants)}"
        )
    chosen = variants[wildcards.variant]
    return {key: chosen[key] for key in chosen if key not in ("seeds", "batch", "plants")}


def one_of(names):
    return "|".join(names) or "(?!)"


def prefixed(prefix, names):
    return {name: f"{TABLES}/{prefix}{name}.csv" for name in names}


def page(name, category):
    """A report as Markdown with a folder of figures, and as one HTML file."""
    return {
        "markdown": f"{REPORTS}/{name}.md",
        "html": report(f"{REPORTS}/{name}.html", category=category),
        "figures": directory(f"{REPORTS}/figures/{name}"),
    }


def notebook(name):
    return {
        "code": code("scripts/report.py", f"notebooks/{name}.ipynb"),
        "notebook": os.path.relpath(f"{workflow.basedir}/workflow/notebooks/{name}.ipynb"),
    }


def shown(*keys):
    return {key: config[key] for key in ("master_seed", *keys)}


def stored(name):
    """The text of a table that another target makes, or nothing. Reading it starts no job."""
    path = Path(TABLES, f"{name}.csv")
    return path.read_text(encoding="utf-8") if path.exists() else ""


def speed_code(*names):
    return code("speed/measure.py", *(f"speed/{name}.py" for name in names))


def speed_settings(*keys):
    return {key: config["speed"][key] for key in keys}
