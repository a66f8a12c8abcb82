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

- name: List the nodes again
  ansible.builtin.command:
    argv: "{{ [ebbkv_program, 'node', 'list', '--json'] + ebbkv_here }}"
  register: ebbkv_nodes
  changed_when: false

- name: Note which may be stopped
  ansible.builtin.set_fact:
    ebbkv_gone: "{{ ebbkv_listed | map(attribute='address') | difference(ebbkv_left) }}"
    ebbkv_strangers: "{{ ebbkv_left | map('regex_replace', ':[0-9]+$', '') | difference(ebbkv_staying) }}"
  vars:
    ebbkv_listed: "{{ ebbkv_nodes.stdout | from_json }}"
    ebbkv_left: "{{ ebbkv_listed | rejectattr('state', 'eq', 'Tombstone') | map(attribute='address') }}"
    ebbkv_staying: "{{ groups.ebbkv | map('extract', ebbkv_addresses) }}"

- name: Refuse an inventory that does not fit the cluster
  ansible.builtin.assert:
    that: ebbkv_strangers | length == 0
    fail_msg: >-
      The cluster has nodes at {{ ebbkv_strangers | join(', ') }}, which is no host's address; give each
      host the ansible_host or ebbkv_address that it was deployed with.
    quiet: true
