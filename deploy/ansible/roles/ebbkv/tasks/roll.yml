---
- name: See whether the node is up to date
  ansible.builtin.import_tasks: inspect.yml

- name: Refuse a host that was never deployed
  ansible.builtin.assert:
    that: ebbkv_unit.status.LoadState != 'not-found'
    fail_msg: It has no node yet; run scale-out.yml or deploy.yml first.
    quiet: true

- name: Let the others take over
  when: ebbkv_is_outdated and ebbkv_runs
  block:
    - name: Make sure that they can
      ansible.builtin.import_tasks: health.yml

    - name: Move its leaders away
      ansible.builtin.command:
        argv: "{{ [ebbkv_program, 'node', 'hand-over', '--timeout', '2m'] + ebbkv_here }}"
      changed_when: true

- name: Restart it
  when: ebbkv_is_outdated or not ebbkv_runs
  block:
    - name: Activate what is staged
      ansible.builtin.import_tasks: activate.yml

    - name: Start it with that
      ansible.builtin.import_tasks: launch.yml

    - name: Wait until it has caught up
      ansible.builtin.import_tasks: health.yml
