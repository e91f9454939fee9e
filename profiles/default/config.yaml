cores: all
scheduler: greedy # the default solver takes longer than most of these jobs
rerun-incomplete: true
show-failed-logs: true
# Snakemake's own lock outlives a killed run. workflow/lib/lock.py takes one that does not.
nolock: true
