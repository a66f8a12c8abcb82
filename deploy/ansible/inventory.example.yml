---
# Copy this to inventory.yml. roles/ebbkv/defaults/main.yml lists all other variables.
all:
  vars:
    # From `./dev package`. Point it at a newer one, and run upgrade.yml.
    ebbkv_tarball: "{{ playbook_dir }}/../../build/package/ebbkv-0.1.0-linux-x86_64.tar.gz"
    # Any flags of `ebbkv serve`. After a change, run configure.yml.
    ebbkv_settings:
      memory: 1GiB

# Each node is reached at its ansible_host, or else by its name. Set ebbkv_address for another.
ebbkv:
  hosts:
    db1: {ansible_host: db1.example.com, ebbkv_zone: a}
    db2: {ansible_host: db2.example.com, ebbkv_zone: b}
    db3: {ansible_host: db3.example.com, ebbkv_zone: c}

# Move a node's line here, and run scale-in.yml.
ebbkv_leaving:
  hosts:

# Prometheus and Alertmanager. Leave it empty if you have your own.
ebbkv_monitor:
  hosts:
    monitor: {ansible_host: monitor.example.com}
