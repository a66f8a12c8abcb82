# The replicated store that the cluster benchmarks measure beside ours.
channels: [conda-forge, nodefaults]
dependencies:
  - etcd=3.4.16
