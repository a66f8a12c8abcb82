# Runs the tests that drive the built program, and the benchmarks.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pytest=9.1.1
  - trustme=1.2.1
  - kafka-python=2.3.0
  - lz4=4.4.5
  - pymysql=1.2.0
