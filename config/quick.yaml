# Every rule of the default run, too briefly for its numbers to mean anything.

results_dir: quick/results
reports_dir: quick/reports
compiled: false

zheng:
  mgh_problems: 5
  sine: { seeds: 3, cap: 60, bp_rates: [0.1], bp_momenta: [0.9], bp_tuning_seeds: 1 }
  variants:
    thresholds: { seeds: 2, thresholds: [0, 0.175, .inf] }
  readings:
    narrow-starts: null
    wide-starts: null
    scaled-inputs: null
    scaled-targets: null
    summed-error: null
    rough-search: null
    fine-search: null
    logistic: null
  for_readings: { seeds: 2, cap: 40 }

shi:
  plants: [furnace]
  pilot: { iterations: 200, starts: 1 }
  design:
    seeds: 2
    cap: 400
    ga: { generations: 5 }
    gabp: { block: 50 }
    es: { generations: 8 }
    grid: { gains: [0.2, 0.8], trial: 10 }
  variants:
    separate: { cap: 300 }
    crossed: { optimisers: [cgm-oc, marquardt], budget: 1500 }
  readings:
    no-thresholds: null
    comma-selection: null
    grow-to-goal: null
    loose-goal: null
    tight-goal: null
  for_readings: { cap: 100 }

fit:
  effort: 0.2
  seeds: 1
