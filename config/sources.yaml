# Public measured data: where each plant comes from and how it is split. None of it is in this project.
# Columns count from 0, `rows` are half-open, and `scale` turns the outputs into `unit`. The first
# `window` test outputs may set a model's state and are not scored. The digest is of the numbers.

sources:
  # nonlinearbenchmark.org, with its official splits
  tanks:
    title: Cascaded Tanks
    credit: Schoukens, Mattsson, Wigren and Noël, doi:10.4121/12960104
    unit: V
    url: https://data.4tu.nl/file/d4810b78-6cdd-48fe-8950-9bd601e5f47f/3b697e42-01a4-4979-a370-813a456c36f5
    packing: zip
    files: [dataBenchmark.mat]
    digest: a29e2ceed8022a087c257bd9c9e74cb08876728e96cd736fd52d83a897e45e3b
    window: 50
    train: [{ u: uEst, y: yEst }]
    tests: { test: { u: uVal, y: yVal } }
  coupled-drives:
    title: Coupled drives
    credit: Wigren and Schoukens, Uppsala University report 2017-024
    unit: ticks/s
    url: https://uu.diva-portal.org/smash/get/diva2:1165531/FULLTEXT01.zip
    packing: zip
    files: [DATAUNIF.MAT]
    digest: b40ca96043fa26d1a8cd3e7b3033375b79a5970a4fe6625d310576699c8d5560
    window: 10
    train: [{ u: u11, y: z11, rows: [0, 400] }, { u: u12, y: z12, rows: [0, 400] }]
    tests:
      first: { u: u11, y: z11, rows: [400, 500] }
      second: { u: u12, y: z12, rows: [400, 500] }
  emps:
    title: EMPS
    credit: Janot, Gautier and Brunot, 2019
    unit: mm
    scale: 1000
    url: https://drive.usercontent.google.com/download?export=download&confirm=t&id=1zwoXYa9-3f8NQ0ohzmjpF7UxbNgRTHkS
    packing: zip
    files: [DATA_EMPS.mat, DATA_EMPS_PULSES.mat]
    digest: 73b09b80e70663cfcef39aab1ede0b9545b1bafbaa067c7ac5d682cdb480bdfa
    window: 20
    train: [{ u: vir, y: qm }]
    tests: { test: { file: DATA_EMPS_PULSES.mat, u: vir, y: qm } }
  silverbox:
    title: Silverbox
    credit: Wigren and Schoukens, European Control Conference 2013
    unit: mV
    scale: 1000
    url: https://drive.usercontent.google.com/download?export=download&confirm=t&id=17iS-6oBUUgrmiAcrZoG9S5sOaljZnDSy
    packing: zip
    files: [SNLS80mV.mat]
    digest: 234a7e6d92572ff016181e1828722ebfa93d5cafda08f6da0bf283025ac43016
    seeds: 3
    window: 50
    train: [{ u: V1, y: V2, rows: [40650, 105712] }]
    tests:
      multisine: { u: V1, y: V2, rows: [105712, 127400] }
      arrow: { u: V1, y: V2, rows: [100, 40575] }
      arrow-no-extrapolation: { u: V1, y: V2, rows: [100, 32100] }
  wiener-hammerstein:
    title: Wiener–Hammerstein
    credit: Schoukens, Suykens and Ljung, SYSID 2009
    unit: mV
    scale: 1000
    url: http://www.ee.kth.se/~hjalmars/ifac_tc11_benchmarks/2009_wienerhammerstein/WienerHammerBenchMark.mat
    files: [WienerHammerBenchMark.mat]
    digest: 0b353c8e234d2f077aa09ac3ad603903a5bfe1ab8006f3765d27d0d7c214323c
    seeds: 3
    window: 50
    train: [{ u: uBenchMark, y: yBenchMark, rows: [5200, 105200] }]
    tests: { test: { u: uBenchMark, y: yBenchMark, rows: [105200, 184000] } }

  # De Moor (ed.), DaISy: Database for the Identification of Systems, KU Leuven, with our splits
  glass-furnace:
    title: Philips glass furnace
    credit: Van Overschee, in De Moor (ed.), DaISy, KU Leuven
    unit: file units
    url: https://ftp.esat.kuleuven.be/pub/SISTA/data/process_industry/glassfurnace.dat.gz
    packing: gzip
    files: [glassfurnace.dat]
    digest: 75a79957b645e6a6cd9f1f5932dba63578c06b30f0bf46ee96a86212b7e89cfd
    window: 20
    train: [{ u: [1, 2, 3], y: [4, 5, 6, 7, 8, 9], rows: [0, 800] }]
    tests: { test: { u: [1, 2, 3], y: [4, 5, 6, 7, 8, 9], rows: [800, null] } }
  hair-dryer:
    title: Hair dryer
    credit: Favoreel, in De Moor (ed.), DaISy, KU Leuven
    unit: file units
    url: https://ftp.esat.kuleuven.be/pub/SISTA/data/mechanical/dryer.dat.gz
    packing: gzip
    files: [dryer.dat]
    digest: 13ca9e60e3f889331660d4f8e487914ceeeddfba51e446b041025691aa81bb29
    window: 20
    train: [{ u: [0], y: [1], rows: [0, 500] }]
    tests: { test: { u: [0], y: [1], rows: [500, null] } }
  heat-exchanger:
    title: Heat exchanger (possibly simulated)
    credit: Bittanti, in De Moor (ed.), DaISy, KU Leuven
    unit: file units
    url: https://ftp.esat.kuleuven.be/pub/SISTA/data/process_industry/exchanger.dat.gz
    packing: gzip
    files: [exchanger.dat]
    digest: 91721b74d23abdd6f1b0962f7d91d9a9d108aa7ba420fe4c4a597b300bf2f061
    window: 20
    train: [{ u: [1], y: [2], rows: [0, 3000] }]
    tests: { test: { u: [1], y: [2], rows: [3000, null] } }
  winding:
    title: Winding process
    credit: Bastogne, in De Moor (ed.), DaISy, KU Leuven
    unit: file units
    url: https://ftp.esat.kuleuven.be/pub/SISTA/data/process_industry/winding.dat.gz
    packing: gzip
    files: [winding.dat]
    digest: 3910d66e4bc5beaeddcdee97f80e5b6fd2e0fabc37f80f65482e71d5cac309b5
    window: 20
    train: [{ u: [0, 1, 2, 3, 4], y: [5, 6], rows: [0, 1750] }]
    tests: { test: { u: [0, 1, 2, 3, 4], y: [5, 6], rows: [1750, null] } }
  stirred-tank:
    title: Stirred tank (simulated)
    credit: Espinosa, in De Moor (ed.), DaISy, KU Leuven
    unit: file units
    url: https://ftp.esat.kuleuven.be/pub/SISTA/data/process_industry/cstr.dat.gz
    packing: gzip
    files: [cstr.dat]
    digest: c31e2186b8e71b7f7cd0c3a59ca26fd828e6cded53e679f2e415ada4c5212f79
    window: 20
    train: [{ u: [1], y: [2, 3], rows: [0, 5250] }]
    tests: { test: { u: [1], y: [2, 3], rows: [5250, null] } }
  ball-and-beam:
    title: Ball and beam
    credit: Van Overschee, in De Moor (ed.), DaISy, KU Leuven
    unit: file units
    url: https://ftp.esat.kuleuven.be/pub/SISTA/data/mechanical/ballbeam.dat.gz
    packing: gzip
    files: [ballbeam.dat]
    digest: db3c760f8b691f334cc5a89013399f6ef8788ba794b91ec09f64b43d5035c70d
    window: 20
    train: [{ u: [0], y: [1], rows: [0, 700] }]
    tests: { test: { u: [0], y: [1], rows: [700, null] } }
