---
- name: Refuse to stop a node that this cluster has not drained
  ansible.builtin.assert:
    that: ebbkv_addresses[inventory_hostname] ~ ':' ~ ebbkv_grpc_port in hostvars[groups.ebbkv[0]].ebbkv_gone | default([])
    fail_msg: The first host of the group ebbkv has not drained it; check its address, and leave --limit out.
    quiet: true

- name: Stop the node for good
  ansible.builtin.systemd_service: {name: ebbkv, state: stopped, enabled: false}

- name: Delete its secrets and settings
  ansible.builtin.file: {path: /etc/ebbkv, state: absent}
