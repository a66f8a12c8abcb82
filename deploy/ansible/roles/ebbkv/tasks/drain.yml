---
- name: Refuse what would cost replicas, or is unclear
  ansible.builtin.assert:
    that:
      - groups.ebbkv | intersect(groups.ebbkv_leaving | default([])) | length == 0
      - groups.ebbkv | length >= ebbkv_settings.replicas | default(3) | int or ebbkv_allow_fewer_replicas | bool
    fail_msg: >-
      Each host has to be in ebbkv or in ebbkv_leaving, not both. And to keep fewer nodes than a
      region has replicas, set ebbkv_allow_fewer_replicas.
    quiet: true

- name: List the nodes
  ansible.builtin.command:
    argv: "{{ [ebbkv_program, 'node', 'list', '--json'] + ebbkv_here }}"
  register: ebbkv_nodes
  changed_when: false

- name: Move their replicas away, one node at a time
  ansible.builtin.command:
    argv: "{{ [ebbkv_program, 'node', 'drain', item.id | string, '--wait'] + ebbkv_here }}"
  vars:
    ebbkv_leavers: >-
      {{ groups.ebbkv_leaving | default([]) | map('extract', ebbkv_addresses)
         | map('regex_replace', '$', ':' ~ ebbkv_grpc_port) }}
  loop: >-
    {{ ebbkv_nodes.stdout | from_json | selectattr('address', 'in', ebbkv_leavers)
       | rejectattr('state', 'eq', 'Tombstone') }}
  loop_control: {label: "{{ item.address }}"}
  changed_when: true

- name: Wait for the cluster
  ansible.builtin.import_tasks: health.yml

- name: Note that they may be stopped
  ansible.builtin.set_fact: {ebbkv_has_drained: true}
