# For tests/dashboard, and for the benchmarks.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pytest=9.1.1
  - trustme=1.2.1
  - pip
  - pip:
      - openapi-core==0.23.1
      - playwright==1.66.1
