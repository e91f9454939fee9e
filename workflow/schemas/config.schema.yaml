$schema: https://json-schema.org/draft/2020-12/schema
description: The settings of config/config.yaml, config/sources.yaml and config/claims.yaml.
type: object
additionalProperties: false
properties:
  results_dir: &text { type: string, minLength: 1 }
  reports_dir: *text
  data_dir: *text
  master_seed: &whole { type: integer, minimum: 0 }
  other_master_seeds: { type: array, items: *whole, uniqueItems: true }
  compiled: &flag { type: boolean }
  confidence: { type: number, exclusiveMinimum: 0, exclusiveMaximum: 1 }

  zheng:
    type: object
    additionalProperties: false
    properties:
      mgh_problems: { type: [integer, "null"], minimum: 1 }
      functions:
        type: object
        additionalProperties: false
        properties:
          methods:
            <<: &list { type: array, minItems: 1, uniqueItems: true }
            items: { enum: [osbp, dfp, cgm-oc, fletcher-reeves, polak-ribiere] }
          thresholds: &numbers { <<: *list, items: &number { type: number, minimum: 0 } }
          tolerance: &positive { type: number, exclusiveMinimum: 0 }
          precision: *positive
          cap: &count { type: integer, minimum: 1 }
      sine: &sine
        type: [object, "null"]
        additionalProperties: false
        properties:
          methods: &methods
            <<: *list
            items: &method
              enum: [bp, osbp, dfp, lm, powell, cgm-oc, fletcher-reeves, polak-ribiere, marquardt]
          seeds: *count
          batch: *count
          hidden: *count
          goal: *positive
          bp_goal: *positive
          thresholds: *numbers
          cap: *count
          stop: { enum: [goal, change] }
          error: { enum: [half-mean, mean, sum] }
          activation: { enum: [tanh, logistic] }
          start_range: *positive
          input_scale: *positive
          target_range: { type: [array, "null"], items: { type: number }, minItems: 2, maxItems: 2 }
          precision: *positive
          bp_rates: *numbers
          bp_momenta: *numbers
          bp_tuning_seeds: *count
          patience: *count
          progress: &share { type: number, minimum: 0, maximum: 1 }
      variants: &sines
        { type: object, propertyNames: &name { pattern: "^[A-Za-z0-9_-]+$" }, additionalProperties: *sine }
      readings: *sines
      for_readings: *sine

  shi:
    type: object
    additionalProperties: false
    properties:
      plants: &plants { <<: *list, items: { enum: [furnace, narendra2, narendra3] } }
      samples:
        <<: &closed { type: object, additionalProperties: false }
        properties: { train: *count, test: *count, window: *whole }
      pilot:
        <<: *closed
        properties: { iterations: *count, starts: *count, hidden: *count, gain: *share }
      design: &design
        type: [object, "null"]
        additionalProperties: false
        properties:
          plants: *plants
          networks: { <<: *list, items: { enum: [hdrn, iodrn] } }
          algorithms: { <<: *list, items: { enum: [gabp, esbp, random, grid] } }
          optimisers: *methods
          seeds: *count
          batch: *count
          cap: *count
          budget: { type: number, minimum: 100 }
          start_hidden: { <<: *list, items: *count }
          most_hidden: *count
          goal: { type: [number, "null"], minimum: 0 }
          goal_factor: *number
          thresholds: *flag
          through_time: *flag
          options:
            type: object
            propertyNames: *method
            additionalProperties:
              <<: *closed
              properties:
                { precision: *positive, threshold: *number, rate: *positive, momentum: *share,
                  damping: *positive, scaled: *flag }
          ga:
            <<: *closed
            properties:
              { population: *count, crossover: *share, mutation: *share, digits: *count,
                generations: *whole }
          gabp:
            <<: *closed
            properties:
              { start_gain: *share, gain_step: *share, block: *count,
                first_goal: { type: number, minimum: 1 }, add_chance: *share, least_spread: *positive,
                most_correlation: *share }
          es:
            <<: *closed
            properties:
              { parents: *count, offspring: *count, stalls: *count, selection: { enum: [plus, comma] },
                step: *positive, gain_step: *number, stall: *number, generations: *whole }
          esbp: { <<: *closed, properties: { start_gain: *share } }
          random: { <<: *closed, properties: { gain: *share } }
          grid: { <<: *closed, properties: { gains: { <<: *list, items: *share }, trial: *count } }
      variants: &designs { type: object, propertyNames: *name, additionalProperties: *design }
      readings: *designs
      long: *designs
      for_readings: *design

  fit:
    <<: *closed
    properties:
      methods: &designers { <<: *list, items: { enum: [auto, linear, gabp, esbp] } }
      effort: *positive
      seeds: *count
      simulated: { <<: *closed, properties: { methods: *designers, seeds: *count } }

  measured:
    <<: *closed
    properties: { grid: &names { <<: *list, items: *text }, benchmarks: *names }

  speed:
    <<: *closed
    properties:
      packages: { type: object, additionalProperties: *names }
      networks: { <<: *list, items: { type: array, items: *count, minItems: 4, maxItems: 4 } }
      free_run: *count
      jax_styles:
        type: object
        additionalProperties:
          <<: *list
          items: { type: array, prefixItems: [*count, *flag, *flag], minItems: 3, maxItems: 3 }
      sine_starts: *count
      sine_attempts: &counts { <<: *list, items: *count }
      races: &some_names { type: array, items: *text }
      efforts: { <<: *list, items: *positive }
      plants: *some_names
      scaling:
        <<: *closed
        properties:
          { rows: *counts, channels: { <<: *list, items: { type: integer, minimum: 2 } }, effort: *positive }
      targets: &bounds { type: object, additionalProperties: *positive }
      limits: *bounds

  logs:
    type: object
    propertyNames: *name
    additionalProperties:
      <<: *closed
      required: [files, inputs, outputs]
      properties:
        { files: *names, inputs: *names, outputs: *names, time: *text, sample_time: *positive,
          decimal: { enum: [".", ","] }, dates: { enum: [dmy, mdy, ymd] }, sheet: *text,
          encoding: *text, missing: { type: array, items: { type: number } }, max_gap: *whole }

  sources:
    type: object
    propertyNames: *name
    additionalProperties:
      <<: *closed
      required: [title, credit, unit, url, files, digest, window, train, tests]
      properties:
        title: *text
        credit: *text
        unit: *text
        scale: *positive
        url: *text
        packing: { enum: [zip, gzip] }
        files: *names
        digest: *text
        seeds: *count
        window: *whole
        train:
          <<: *list
          items: &part
            <<: *closed
            required: [u, y]
            properties: { file: *text, u: {}, y: {}, rows: { type: array } }
        tests: { type: object, propertyNames: *name, additionalProperties: *part }

  claims:
    type: array
    items:
      <<: *closed
      required: [id, paper, claim, published]
      properties:
        id: *text
        paper: { enum: [shi, zheng] }
        claim: *text
        published: *text
        table: *text
        why_untestable: *text
        tests:
          type: array
          items:
            <<: *closed
            required: [name, of]
            properties:
              { name: *text, ratio: *text, wins: *text, share: *text, worst: *text, agree: { type: object },
                of: *text, to: *text, pair: *names, above: *number, below: *number }
