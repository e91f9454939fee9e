# Every claim in the two papers' results and conclusions, and the rule that gives its verdict.
#
# A claim is a list of tests, run on each plant. A test estimates one figure with an interval:
#   ratio  the median, over pairs of runs, of a column for the runs `of` divided by the runs `to`.
#          A run that missed its goal gives only a lower bound on its iterations and evaluations.
#   wins   the share of pairs in which the run `to` meets the goal at a lower cost than the run `of`,
#          among the pairs where that can be told
#   share  the share of the runs `of` that meet a condition
#   agree  the share of pairs whose columns differ by no more than the stated amounts
#   worst  the largest value of a column in runs that involve no chance
# A test is supported if its whole interval is `above` (or `below`) the bound, contradicted if none
# of it is, and otherwise undecided. A claim then
#   holds          if every test is supported,
#   partly holds   if some are,
#   fails          if none is supported and one is contradicted,
#   is untestable  if the runs decide no test, or if it has none.

confidence: 0.95

claims:
  - id: iodrn-8x
    paper: shi
    claim: IO-DRN needs 8 to 10 times fewer iterations than HDRN
    published: 9.5 times with GABP, 8.6 times with ESBP
    tests:
      - &hdrn-to-iodrn
        name: iterations, HDRN / IO-DRN
        ratio: iterations
        of: network == 'hdrn' and algorithm in ['gabp', 'esbp']
        to: network == 'iodrn'
        pair: [algorithm, seed]
        above: 8
      - { <<: *hdrn-to-iodrn, name: "evaluations, HDRN / IO-DRN", ratio: evaluations }
  - id: iodrn-faster
    paper: shi
    claim: IO-DRN learns faster than HDRN
    published: far fewer iterations with both algorithms
    tests:
      - { <<: *hdrn-to-iodrn, above: 1 }
      - { <<: *hdrn-to-iodrn, name: "evaluations, HDRN / IO-DRN", ratio: evaluations, above: 1 }
  - id: iodrn-smaller
    paper: shi
    claim: IO-DRN is the smaller model
    published: stated without figures
    tests:
      - { <<: *hdrn-to-iodrn, name: "weights, HDRN / IO-DRN", ratio: weights, above: 1 }
  - id: iodrn-tests-better
    paper: shi
    claim: IO-DRN has the lower test error
    published: HDRN's is 1.06 times IO-DRN's with GABP, 1.02 times with ESBP
    tests:
      - { <<: *hdrn-to-iodrn, name: "test error, HDRN / IO-DRN", ratio: test_error, above: 1 }
  - id: esbp-cheaper
    paper: shi
    claim: ESBP is cheaper than GABP
    published: 1.7 times fewer iterations on HDRN, 1.6 times on IO-DRN
    tests:
      - &gabp-to-esbp
        name: iterations, GABP / ESBP
        ratio: iterations
        of: algorithm == 'gabp'
        to: algorithm == 'esbp'
        pair: [network, seed]
        above: 1
      - { <<: *gabp-to-esbp, name: "evaluations, GABP / ESBP", ratio: evaluations }
  - id: same-structure
    paper: shi
    claim: Both algorithms find the same structure and gains
    published: 2×6×1 with β = 0.2 and γ = 0.8 from both
    tests:
      - name: share of IO-DRN pairs that agree
        agree: { hidden: 0, beta: 0.1, gamma: 0.1 }
        of: algorithm == 'gabp' and network == 'iodrn'
        to: algorithm == 'esbp'
        pair: [network, seed]
        above: 0.5
  - id: automatic
    paper: shi
    claim: Both algorithms design a network that meets the goal unaided
    published: all four runs meet it
    tests:
      - { name: GABP runs that meet the goal, share: converged, of: algorithm == 'gabp', above: 0.5 }
      - { name: ESBP runs that meet the goal, share: converged, of: algorithm == 'esbp', above: 0.5 }
  - id: together-beats-separate
    paper: shi
    claim: Designing structure, gains and weights together beats tuning them separately
    published: stated without figures
    tests:
      - &grid-to-gabp
        name: evaluations, grid / GABP
        ratio: evaluations
        of: algorithm == 'grid'
        to: algorithm == 'gabp'
        pair: [network, seed]
        above: 1
      - { <<: *grid-to-gabp, name: "evaluations, grid / ESBP", to: algorithm == 'esbp' }
  - id: table-2-figures
    paper: shi
    claim: The furnace is modelled to a test error of about 0.02
    published: 0.0194 to 0.0212
    why_untestable: the furnace data were never published
  - id: esbp-simple
    paper: shi
    claim: ESBP is the simpler algorithm
    published: stated without figures
    why_untestable: no run measures simplicity

  - id: rosenbrock
    paper: zheng
    claim: CGM-OC minimises Rosenbrock's function in under 50 iterations
    published: 8 to 46 iterations
    table: rosenbrock
    tests:
      - { name: most iterations, worst: iterations, of: method == 'cgm-oc', below: 50 }
      - &f-min { name: highest minimum, worst: f_min, of: method == 'cgm-oc', below: 1.0e-5 }
  - id: quadratic
    paper: zheng
    claim: CGM-OC minimises the quadratic in under 15 iterations
    published: 7 to 14 iterations
    table: quadratic
    tests:
      - { name: most iterations, worst: iterations, of: method == 'cgm-oc', below: 15 }
      - *f-min
  - id: cgm-oc-fastest
    paper: zheng
    claim: CGM-OC is the fastest method on the damped sine
    published: median 129 iterations; DFP 2144, LM 204, Powell 381
    tests:
      - &dfp
        name: iterations, DFP / CGM-OC
        ratio: iterations
        of: method == 'dfp'
        to: method == 'cgm-oc'
        pair: [seed]
        above: 1
      - &lm { <<: *dfp, name: "iterations, LM / CGM-OC", of: method == 'lm' }
      - &powell { <<: *dfp, name: "iterations, Powell / CGM-OC", of: method == 'powell' }
      - { <<: *dfp, name: "evaluations, DFP / CGM-OC", ratio: evaluations }
      - { <<: *lm, name: "evaluations, LM / CGM-OC", ratio: evaluations }
      - { <<: *powell, name: "evaluations, Powell / CGM-OC", ratio: evaluations }
      # These tests alone were written with the runs in view: so many runs miss the goal that the
      # ratios above have no bounds. The names say so in the reports.
      - &wins
        name: CGM-OC's wins over DFP in iterations (post hoc)
        wins: iterations
        of: method == 'dfp'
        to: method == 'cgm-oc'
        pair: [seed]
        above: 0.5
      - &wins-lm { <<: *wins, name: CGM-OC's wins over LM in iterations (post hoc), of: method == 'lm' }
      - &wins-powell
        { <<: *wins, name: CGM-OC's wins over Powell in iterations (post hoc), of: method == 'powell' }
      - { <<: *wins, name: CGM-OC's wins over DFP in evaluations (post hoc), wins: evaluations }
      - { <<: *wins-lm, name: CGM-OC's wins over LM in evaluations (post hoc), wins: evaluations }
      - { <<: *wins-powell, name: CGM-OC's wins over Powell in evaluations (post hoc), wins: evaluations }
  - id: cgm-oc-counts
    paper: zheng
    claim: CGM-OC fits the damped sine within some hundreds of iterations
    published: 37 to 664 iterations
    tests:
      - name: runs done within 664
        share: converged and iterations <= 664
        of: method == 'cgm-oc'
        above: 0.5
  - id: cgm-oc-never-fails
    paper: zheng
    claim: CGM-OC never fails on the damped sine
    published: 10 of 10 runs meet the goal
    tests:
      - &stable { name: runs that meet the goal, share: converged, of: method == 'cgm-oc', above: 0.8 }
  - id: bp-floor
    paper: zheng
    claim: BP cannot get far below an error of 0.01
    published: its goal is 0.01 where the others' is 0.0001
    table: bp-goal
    tests:
      - { name: runs that reach 0.001, share: error <= 0.001, of: method == 'bp', below: 0.2 }
  - id: bp-slow
    paper: zheng
    claim: BP is slow and unstable
    published: median 722.5 iterations to 0.01; 2 of 10 runs fail
    tests:
      - { name: runs over 400 iterations, share: iterations > 400, of: method == 'bp', above: 0.5 }
      - &unstable { name: runs that miss the goal, share: not converged, of: method == 'bp', above: 0.05 }
  - id: dfp-slow
    paper: zheng
    claim: DFP is stable but takes thousands of iterations
    published: 641 to 6311 iterations; no run fails
    tests:
      - { <<: *stable, of: method == 'dfp' }
      - { name: runs over 1000 iterations, share: iterations > 1000, of: method == 'dfp', above: 0.5 }
  - id: lm-unstable
    paper: zheng
    claim: LM is unstable
    published: 2 of 10 runs fail
    tests:
      - { <<: *unstable, of: method == 'lm' }
  - id: powell-stable
    paper: zheng
    claim: Powell's method is stable, and takes 200 to 1,400 iterations
    published: 255 to 1363 iterations; no run fails
    tests:
      - { <<: *stable, of: method == 'powell' }
      - name: runs done in 200 to 1400
        share: converged and 200 <= iterations <= 1400
        of: method == 'powell'
        above: 0.5
