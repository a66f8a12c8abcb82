---
- name: Make sure that there is a cluster to grow
  hosts: ebbkv
  become: true
  any_errors_fatal: true
  tasks:
    - name: Look for its data
      ansible.builtin.import_role: {name: ebbkv, tasks_from: survey}

    - name: Refuse to found one
      ansible.builtin.assert:
        that: ebbkv_holders | length > 0
        fail_msg: No host of the group ebbkv has any data; check the inventory, or run deploy.yml.
        quiet: true

- name: Add the new hosts
  ansible.builtin.import_playbook: deploy.yml
