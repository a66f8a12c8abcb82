# Bundles and lints the dashboard. Its packages are pinned in web/.
channels: [conda-forge, nodefaults]
dependencies:
  - nodejs=26.10.0
