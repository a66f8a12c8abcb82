---
- name: See which hosts have data
  ansible.builtin.import_tasks: survey.yml

- name: Refuse to found a cluster beside one that is leaving
  ansible.builtin.assert:
    that: ebbkv_holders | length > 0 or groups.ebbkv_leaving | default([]) | length == 0
    fail_msg: No host of the group ebbkv has any data; keep the old hosts there until the new ones have joined.
    quiet: true

- name: See whether the node runs
  ansible.builtin.import_tasks: inspect.yml

- name: Leave a running node alone
  ansible.builtin.debug:
    msg: It runs with another release or other settings. Run upgrade.yml or configure.yml to change that.
  when: ebbkv_runs and ebbkv_is_outdated

- name: Empty the directory of a node that was removed, so that the host joins as a new one
  ansible.builtin.command:
    argv: [find, "{{ ebbkv_data }}/", -mindepth, "1", -delete]
    removes: "{{ ebbkv_data }}/REMOVED"
  when: inventory_hostname in ebbkv_removed

- name: Start it
  when: not ebbkv_runs
  vars:
    ebbkv_is_founder: "{{ not ebbkv_members and inventory_hostname == (ebbkv_holders + groups.ebbkv)[0] }}"
  block:
    - name: Tell it whom to join
      ansible.builtin.import_tasks: join.yml

    - name: Activate what is staged
      ansible.builtin.import_tasks: activate.yml

    - name: Start the members, or else the founder
      ansible.builtin.include_tasks: launch.yml
      when: ebbkv_is_founder or inventory_hostname in ebbkv_members

    - name: Start those that join
      ansible.builtin.include_tasks: launch.yml
      when: not (ebbkv_is_founder or inventory_hostname in ebbkv_members)

- name: Wait for the cluster
  ansible.builtin.import_tasks: health.yml

- name: See which hosts are members now
  ansible.builtin.import_tasks: survey.yml

- name: Give each of them another to join
  ansible.builtin.import_tasks: join.yml
