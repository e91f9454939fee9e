"""The benchmark behind `snakemake speed`."""
