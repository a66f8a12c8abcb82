---
- name: Check the hosts
  ansible.builtin.import_playbook: doctor.yml

- name: Start the nodes that are not running, and leave the others as they are
  hosts: ebbkv
  become: true
  any_errors_fatal: true
  tasks:
    - name: Start them
      ansible.builtin.import_role: {name: ebbkv, tasks_from: start}

- name: Watch them
  ansible.builtin.import_playbook: monitoring.yml
