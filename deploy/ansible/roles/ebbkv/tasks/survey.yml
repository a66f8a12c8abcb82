---
# Finds the hosts that have data, among all of the group and whatever --limit says. A node founds
# a cluster only if none is a member of one.
- name: Look at each data directory  # noqa: run-once[task]
  ansible.builtin.find:
    paths: "{{ hostvars[item].ebbkv_data | default('/var/lib/ebbkv') }}"
    patterns: [FORMAT, REMOVED, raft]
    file_type: any
  delegate_to: "{{ item }}"
  loop: "{{ groups.ebbkv }}"
  run_once: true
  register: ebbkv_directories

- name: Sort the hosts by what they have  # noqa: run-once[task]
  ansible.builtin.set_fact:
    ebbkv_removed: "{{ ebbkv_having.REMOVED }}"
    ebbkv_members: "{{ ebbkv_having.raft | reject('in', ebbkv_having.REMOVED) }}"
    ebbkv_holders: "{{ ebbkv_having.FORMAT | reject('in', ebbkv_having.REMOVED) }}"
  run_once: true
  vars:
    ebbkv_having: >-
      {%- set having = {'FORMAT': [], 'REMOVED': [], 'raft': []} -%}
      {%- for result in ebbkv_directories.results -%}
      {%- for file in result.files -%}
      {%- set _ = having[file.path | basename].append(result.item) -%}
      {%- endfor -%}
      {%- endfor -%}
      {{ having }}
