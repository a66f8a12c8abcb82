---
- name: Check all hosts for the new release, before any node restarts
  ansible.builtin.import_playbook: doctor.yml

- name: Restart one node at a time
  hosts: ebbkv
  become: true
  serial: 1
  any_errors_fatal: true
  tasks:
    - name: Restart it, if it runs anything but what is staged
      ansible.builtin.import_role: {name: ebbkv, tasks_from: roll}

- name: Bring the monitoring up to date
  ansible.builtin.import_playbook: monitoring.yml
