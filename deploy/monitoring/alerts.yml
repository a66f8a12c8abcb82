# `critical` means that some requests fail now. `warning` means that they may, or disk is wasted.
groups:
  - name: ebbkv-node
    rules:
      - alert: EbbKVNodeDown
        expr: up{job="ebbkv"} == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          remedy: >-
            Start the node again. If it runs, Prometheus' page of targets shows the cause, such as
            a wrong password. If a member is gone for good, find its id with `ebbkv node list`,
            run `ebbkv node remove ID`, and take it out of the targets.

      # Without this, a lost list of targets would silence every other alert.
      - alert: EbbKVNoTargets
        expr: absent(up{job="ebbkv"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Prometheus knows of no EbbKV node
          remedy: List each node's `--http-addr` as a target of the job named ebbkv.

      - alert: EbbKVStorageError
        expr: ebbkv_problem{job="ebbkv", kind="storage_error"} == 1
        labels:
          severity: critical
        annotations:
          summary: "The disk of {{ $labels.instance }} has failed, and its writes have stopped"
          remedy: "`ebbkv status` on that node shows the error. Mend the disk, and restart the node."

      # Reclaim may bring a node back over the line for a moment, again and again.
      - alert: EbbKVDiskFull
        expr: max_over_time(ebbkv_problem{job="ebbkv", kind="disk_full"}[2m]) == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} refuses writes, because its disk is full"
          remedy: >-
            Free some disk, enlarge it, or delete keys. Writes resume once there is room, unless
            `ebbkv status` shows a storage error too; then restart the node.

      # The node's own dashboard warns at the same share.
      - alert: EbbKVDiskFilling
        expr: ebbkv_disk_free_bytes{job="ebbkv"} / ebbkv_disk_capacity_bytes{job="ebbkv"} < 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its disk free"
          remedy: &make-room >-
            Free some disk, enlarge it, or shorten TTLs. Once there are more nodes than `--replicas`,
            each one added with `ebbkv serve --join` takes a share of the data.

      # Data that expires grows steeply and then levels off, so the trend counts only once the
      # disk is well used and the node has run for the whole window.
      - alert: EbbKVDiskWillFill
        expr: >-
          predict_linear(ebbkv_disk_free_bytes{job="ebbkv"}[1h], 4 * 3600) < 0
          and ebbkv_disk_free_bytes{job="ebbkv"} / ebbkv_disk_capacity_bytes{job="ebbkv"} < 0.4
          and ebbkv_uptime_seconds{job="ebbkv"} > 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "At the last hour's rate, the disk of {{ $labels.instance }} is full within 4 hours"
          remedy: *make-room

      - alert: EbbKVReclaimOverdue
        expr: ebbkv_problem{job="ebbkv", kind="reclaim_overdue"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps dead data for longer than promised"
          remedy: >-
            `ebbkv status` on that node says what blocks reclaim. If it is only slow, raise
            `--reclaim-rate`, `--reclaim-after` or `--reclaim-slack`, or use a faster disk.

      - alert: EbbKVClockDisagrees
        expr: ebbkv_problem{job="ebbkv", kind=~"clock_ahead|clock_behind"} == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            The wall clock of {{ $labels.instance }} is
            {{ if eq $labels.kind "clock_ahead" }}ahead of{{ else }}behind{{ end }}
            the time that keys expire by
          remedy: >-
            Correct the clock, and do so before any restart. If the node runs alone and its clock
            is right to be ahead, run `ebbkv clock accept`, which expires keys for good.

  # Every member reports the whole cluster's figures, or zeros if it cannot reach placement.
  # So `max` gives the true figure, and one alert for the cluster.
  - name: ebbkv-cluster
    rules:
      # A split leaves the new region without a leader for a moment, so `for` must span many scrapes.
      - alert: EbbKVNoLeader
        expr: >-
          max by (cluster) (ebbkv_cluster_leaderless_regions{job="ebbkv"}) > 0
          or max by (cluster) (ebbkv_cluster_placement_reachable{job="ebbkv"}) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.cluster }} has no leader for
            {{ if gt $value 0.0 }}{{ $value }} of its regions{{ else }}placement{{ end }}
          remedy: >-
            Start the nodes that are down, or mend the network between them: a region needs a
            majority of its replicas. While placement has a leader, `ebbkv region list` shows
            which nodes those are.

      # Long enough for the default --replace-after to pass, and for new replicas to be made.
      - alert: EbbKVTooFewReplicas
        expr: max by (cluster) (ebbkv_cluster_short_regions{job="ebbkv"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }} has too few current replicas of {{ $value }} of its regions"
          remedy: >-
            Start the node that `ebbkv node list` shows as down. If it is gone, add another with
            `ebbkv serve --join`, and run `ebbkv node remove ID`. If all are up, see that they
            have free disk.

      # Those that cannot be scraped either are left to EbbKVNodeDown.
      - alert: EbbKVMemberMissing
        expr: >-
          max by (cluster) (ebbkv_cluster_nodes{job="ebbkv", state="down"})
          - sum by (cluster) (1 - up{job="ebbkv"}) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }} does not hear from {{ $value }} of its nodes, unseen by scrapes"
          remedy: >-
            `ebbkv node list` shows which. If it runs, let the other nodes reach its `--grpc-addr`.
            If not, start it, and add it to Prometheus' targets.

      # Missing leaders and replicas raise this problem too, and have their own alerts.
      - alert: EbbKVClusterProblem
        expr: >-
          sum by (cluster) (ebbkv_problem{job="ebbkv", kind="cluster"}) > 0
          unless max by (cluster) (ebbkv_cluster_leaderless_regions{job="ebbkv"}) > 0
          unless max by (cluster) (ebbkv_cluster_short_regions{job="ebbkv"}) > 0
          unless max by (cluster) (ebbkv_cluster_placement_reachable{job="ebbkv"}) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }} has a problem between nodes, reported by {{ $value }} of them"
          remedy: >-
            Run `ebbkv status` on each node for the cause and its remedy. One cause is a node of
            another cluster at a member's address.

  - name: ebbkv-feeds
    rules:
      # One that is paused is left alone until half of its --max-lag is used up.
      - alert: EbbKVFeedLagging
        expr: >-
          max by (cluster, feed) (ebbkv_feed_lag_seconds{job="ebbkv"})
          > max by (cluster, feed) (
          60 + ebbkv_feed_paused{job="ebbkv"} * ebbkv_feed_max_lag_seconds{job="ebbkv"} / 2)
          unless max by (cluster, feed) (ebbkv_feed_lost{job="ebbkv"}) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Feed {{ $labels.feed }} of {{ $labels.cluster }} is {{ $value | humanizeDuration }} behind"
          remedy: >-
            `ebbkv feed list` shows what holds it up. Start its process, mend its sink, or run
            `ebbkv feed resume NAME`. If it is no longer needed, run `ebbkv feed remove NAME`.

      - alert: EbbKVFeedLost
        expr: max by (cluster, feed) (ebbkv_feed_lost{job="ebbkv"}) == 1
        labels:
          severity: critical
        annotations:
          summary: "Feed {{ $labels.feed }} of {{ $labels.cluster }} fell too far behind, and its history is gone"
          remedy: >-
            Start it again as before, but as `ebbkv feed --restart --snapshot`, or run
            `ebbkv feed remove NAME`.

  # For a minute, a node that is cut off repeats what it last read of a sync, and so takes a running
  # one for stopped, with a growing lag. These rules believe the other nodes.
  - name: ebbkv-syncs
    rules:
      - alert: EbbKVSyncFailed
        expr: >-
          max by (cluster, sync) (ebbkv_sync_state{job="ebbkv", state="failed"}) == 1
          unless on (cluster, sync) ebbkv_sync_state{job="ebbkv", state="running"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Sync {{ $labels.sync }} of {{ $labels.cluster }} has failed, and its keys go stale"
          remedy: >-
            `ebbkv sync list` shows the error. Mend its cause, and start the sync again as before.
            If it is no longer needed, run `ebbkv sync remove NAME`.

      - alert: EbbKVSyncStopped
        expr: min by (cluster, sync) (ebbkv_sync_state{job="ebbkv", state="stopped"}) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Sync {{ $labels.sync }} of {{ $labels.cluster }} has no process, and its keys go stale"
          remedy: >-
            Start it again as before, while its sources still have their binlogs. If it is meant
            to rest, run `ebbkv sync pause NAME`, or `ebbkv sync remove NAME` if that is for good.

      # It looks back for `running`, so that a process which keeps restarting counts too.
      # A copy may take hours, and is left alone while it gets on.
      - alert: EbbKVSyncLagging
        expr: >-
          min by (cluster, sync, source) (ebbkv_sync_lag_seconds{job="ebbkv"}) > 60
          and on (cluster, sync) max_over_time(ebbkv_sync_state{job="ebbkv", state="running"}[2m]) == 1
          unless on (cluster, sync, source) (
          ebbkv_sync_phase{job="ebbkv"} == 1 and changes(ebbkv_sync_copied_rows{job="ebbkv"}[30m]) > 0)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Sync {{ $labels.sync }} of {{ $labels.cluster }} is {{ $value | humanizeDuration }}
            behind {{ or $labels.source "its source" }}
          remedy: >-
            `ebbkv sync list` shows what holds it up. See that it can reach the source and the
            cluster, and that the cluster takes writes.
