# Runs the tests of deploy/, and lints its playbooks.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pytest=9.1.1
  - trustme=1.2.1
  - ansible-core=2.20.3
  - ansible-lint=26.3.0
  - docker-compose=5.5.1
  - kubernetes-helm=4.2.0
  - kubernetes-server=1.34.3
  - etcd=3.4.16
