# Builds the Raft binding and tests/clients/rust. The crates are pinned beside each.
channels: [conda-forge, nodefaults]
dependencies:
  - rust=1.96.0
  - gcc=14.4 # The linker; the same version as in environment.yml, so it is downloaded once.
