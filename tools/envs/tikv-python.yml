# TiKV's Python client, whose only wheels are for a Python too old for the other tests.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11.17
  - pip
  - pip:
      - tikv-client==0.0.4
