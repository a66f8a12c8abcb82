# The disk-based Redis server that the benchmarks measure beside ours.
channels: [conda-forge, nodefaults]
dependencies:
  - kvrocks=2.14.0
