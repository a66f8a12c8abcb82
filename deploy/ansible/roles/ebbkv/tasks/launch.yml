---
- name: Start the node anew
  block:
    - name: Have systemd do that
      ansible.builtin.systemd_service: {name: ebbkv, state: restarted, enabled: true, daemon_reload: true}

    - name: Note what it was started with
      ansible.builtin.copy: {content: "{{ ebbkv_fingerprint }}\n", dest: /etc/ebbkv/started-with, mode: "0600"}
  rescue:
    - name: Read why it did not start
      ansible.builtin.command: journalctl --unit ebbkv --lines 10 --output cat
      register: ebbkv_journal
      changed_when: false

    - name: Stop here
      ansible.builtin.fail: {msg: "{{ ebbkv_journal.stdout }}"}
