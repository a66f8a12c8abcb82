# Runs tests/clients. The Node and Go libraries are pinned beside their tests.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pytest=9.1.1
  - trustme=1.2.1
  - nodejs=26.10.0
  - go-nocgo=1.26.3
  - pip
  - pip:
      - django==6.1.4
      - redis==8.2.1
