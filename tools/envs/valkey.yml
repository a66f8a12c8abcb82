# valkey-cli for `./dev cli`, and the server whose replies ours must equal.
channels: [conda-forge, nodefaults]
dependencies:
  - valkey-server=9.1.0
