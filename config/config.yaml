# The default study. docs/workflow.md explains the settings; "reading" marks a choice of ours
# where a paper is silent or damaged, and docs/methods.md gives the reasons.

results_dir: results
reports_dir: reports
data_dir: data # where `snakemake measured` looks for public data, and downloads it to
master_seed: 0
other_master_seeds: [1, 2] # for `snakemake stability`
compiled: true # compile the optimisers' loops; short studies are over sooner without

zheng:
  mgh_problems: null # how many of the Moré-Garbow-Hillstrom problems to run; null is all
  functions:
    methods: [cgm-oc, fletcher-reeves, polak-ribiere, dfp]
    thresholds: [0, 0.05, 0.175, 0.5, 1, 2, .inf]
    tolerance: 1.0e-5
    precision: 1.0e-8 # reading: a line search ends when the slope has shrunk by this factor
    cap: 10000
  sine:
    methods: [bp, dfp, lm, powell, cgm-oc, fletcher-reeves, polak-ribiere, osbp, marquardt]
    seeds: 100 # the first 10 are the paper's 10 runs
    batch: 100 # seeds in one job
    hidden: 5
    goal: 1.0e-4
    bp_goal: 1.0e-2
    thresholds: [0.175]
    cap: 10000 # reading: a run that has not met the goal by then is "unstable"
    stop: goal # reading: or `change`, when the step and the change of error are below the goal
    error: half-mean # reading: equation 1; or `mean`, or the `sum` of equation 2
    activation: tanh # reading
    start_range: 1.0 # reading: weights start uniform within plus or minus this
    input_scale: 1.0 # reading
    target_range: null # reading: the targets are not scaled
    precision: 1.0e-4 # reading
    bp_rates: [0.03, 0.1, 0.3] # reading: BP takes the pair that does best on ...
    bp_momenta: [0.9, 0.97, 0.99]
    bp_tuning_seeds: 6 # ... so many starts that are not reported
    patience: 10 # marquardt restarts when so many iterations ...
    progress: 0.1 # ... lower the error by less than this share
  # Each variant changes some of the settings above. A null variant is left out.
  variants:
    bp-goal: { methods: [bp], bp_goal: 1.0e-4 }
    thresholds: { methods: [cgm-oc], seeds: 30, thresholds: [0, 0.05, 0.175, 0.5, 1, 2, .inf] }
  readings:
    logistic: { activation: logistic }
    narrow-starts: { start_range: 0.1 }
    wide-starts: { start_range: 5.0 }
    scaled-inputs: { input_scale: 5.0 }
    scaled-targets: { target_range: [0.1, 0.9] }
    summed-error: { error: sum }
    rough-search: { precision: 0.1 }
    fine-search: { precision: 1.0e-8 }
    stop-on-change: { stop: change }
  for_readings: { methods: [bp, dfp, lm, powell, cgm-oc], seeds: 20, cap: 5000 }

shi:
  plants: [furnace, narendra2, narendra3]
  samples: { train: 250, test: 550, window: 20 }
  # A plant's error goal is the worse of the two networks' median errors after this pilot training.
  pilot: { iterations: 10000, starts: 3, hidden: 6, gain: 0.3 }
  design:
    networks: [hdrn, iodrn]
    algorithms: [gabp, esbp]
    optimisers: [osbp]
    seeds: 10
    batch: 10 # seeds in one job
    cap: 300000 # gradient iterations
    budget: .inf # network evaluations
    start_hidden: [5, 6, 7, 8]
    most_hidden: 16 # reading
    goal: null # reading: the pilot's
    goal_factor: 1.0
    thresholds: true # reading
    through_time: true # reading: the exact gradient
    options:
      osbp: { precision: 0.01 } # reading
      bp: { rate: 2.0, momentum: 0.9 }
    ga:
      population: 20
      crossover: 0.9
      mutation: 0.09
      digits: 4 # reading
      generations: 40 # reading
    gabp:
      start_gain: 0.05
      gain_step: 0.01
      block: 300 # reading
      first_goal: 1.2 # reading
      add_chance: 0.1 # reading
      least_spread: 0.01 # reading
      most_correlation: 0.99 # reading
    es:
      parents: 10
      offspring: 60
      stalls: 6
      selection: plus # reading
      step: 0.5 # reading
      gain_step: 0.1 # reading
      stall: 0.001 # reading
      generations: 500 # reading
    esbp: { start_gain: 0.3 }
    random: { gain: 0.3 }
    grid: { gains: [0.2, 0.5, 0.8], trial: 300 }
  variants:
    separate: { algorithms: [random, grid], cap: 30000 }
    crossed:
      plants: [furnace]
      algorithms: [random, gabp, esbp]
      optimisers: [bp, dfp, lm, powell, cgm-oc, fletcher-reeves, polak-ribiere, marquardt]
      budget: 10000
  readings:
    truncated-gradient: { through_time: false, budget: 20000 }
    no-thresholds: { thresholds: false }
    comma-selection: { es: { selection: comma } }
    grow-to-goal: { gabp: { first_goal: 1.0 } }
    loose-goal: { goal_factor: 1.25 }
    tight-goal: { goal_factor: 0.8 }
  for_readings: { plants: [furnace], cap: 30000 }
  # Variants that take too long for the default run; `snakemake long` runs them.
  long:
    printed-goal: { plants: [furnace], goal: 0.01 }
    printed-goal-random: { plants: [furnace], goal: 0.01, algorithms: [random] }
    printed-goal-crossed:
      plants: [furnace]
      goal: 0.01
      algorithms: [random, gabp, esbp]
      optimisers: [dfp, lm, cgm-oc, marquardt]
      budget: 50000

# `drn.fit` on the simulated plants, and in `snakemake measured` on the public ones.
fit:
  methods: [auto, linear, gabp, esbp]
  effort: 1.0
  seeds: 5
  simulated: { methods: [auto, linear], seeds: 1 }

measured:
  grid: [glass-furnace, tanks]
  benchmarks:
    [silverbox, wiener-hammerstein, tanks, emps, coupled-drives, glass-furnace, heat-exchanger,
     stirred-tank, hair-dryer, winding, ball-and-beam]

# `snakemake speed`
speed:
  packages: # each peer's own environment
    jax: [jax==0.10.2]
    jax-sysid: [jax-sysid==1.1.0]
    sysidentpy: [sysidentpy==0.9.0]
    fastcan: [fastcan==0.6.0]
  networks: [[2, 6, 1, 250], [8, 32, 4, 20000]] # inputs, hidden units, outputs, samples
  free_run: 1000000
  jax_styles: # unroll; input terms outside the scan; products as fused sums
    gradient: [[1, true, true], [1, true, false], [4, true, false], [4, false, false]]
    generation: [[1, true, true], [1, true, false], [1, false, false]]
    training: [[1, false, true], [1, true, false], [4, false, false]]
    free_run: [[1, false, false], [4, false, false]]
  sine_starts: 100
  sine_attempts: [70, 100, 300] # evaluations after which SciPy restarts
  races: [tanks, silverbox, heat-exchanger] # for the time to jax-sysid's error
  efforts: [0.01, 0.03, 0.1, 0.3, 1.0]
  plants: [emps, glass-furnace, stirred-tank, hair-dryer, winding, ball-and-beam] # compared too
  scaling: { rows: [1000, 100000, 1000000], channels: [2, 20], effort: 0.1 }
  targets: { JAX: 2, SciPy: 5, jax-sysid: 5 } # the peer's time over ours
  limits: { help_seconds: 0.3, simulate_seconds: 2, compile_seconds: 30, growth: 12, peak_mb: 2000 }

# Your own plants; each gets reports of its own. For example:
#   kiln: { files: [examples/furnace.csv], inputs: [fuel, damper], outputs: [pressure] }
logs: {}
