# Oracle's MySQL, a source for the tests of `ebbkv sync`.
channels: [conda-forge, nodefaults]
dependencies:
  - mysql-server=8.4.2
  - mysql-client=8.4.2
