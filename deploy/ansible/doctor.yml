---
- name: Check each host with `ebbkv doctor`, and start or restart nothing
  hosts: ebbkv
  become: true
  any_errors_fatal: true
  tasks:
    - name: Put the release, the secrets and the settings in place, and check them
      ansible.builtin.import_role: {name: ebbkv, tasks_from: stage}
