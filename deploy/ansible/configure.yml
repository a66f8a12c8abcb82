---
- name: Apply changed settings and secrets as an upgrade would, but keep each node's release
  ansible.builtin.import_playbook: upgrade.yml
  vars:
    ebbkv_keeps_release: true
