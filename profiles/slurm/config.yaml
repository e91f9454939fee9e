# snakemake --profile profiles/slurm. It adds to profiles/default; docs/cluster.md explains it.
executor: slurm
jobs: 100 # Slurm jobs queued or running at once
cores: 2 # the most cores that one Slurm job asks for
latency-wait: 30
slurm-status-command: squeue # works without an accounting database
slurm-init-seconds-before-status-checks: 5

default-resources:
  runtime: 20 # minutes for each job of the workflow; a group asks for the sum of its rounds

# Most jobs take seconds, so several share one Slurm job.
groups:
  simulated_plant: data
  measured_plant: data
  logged_plant: data
  functions: functions
  mgh: functions
  goal: goal
  sine: sine
  design: design
  fit: fit
group-components:
  data: 20
  functions: 2
  goal: 8
  sine: 8
  design: 8
  fit: 4
