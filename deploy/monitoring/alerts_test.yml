# promtool test rules alerts_test.yml
# Series have one sample a minute. `0x4` is five zeros, and `9-1x2` is 9, 8, 7.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: A node is down after a minute, but not for one missed scrape or in another job
    interval: 1m
    input_series:
      - {series: 'up{job="ebbkv", cluster="c", instance="dead"}', values: 1 0 0}
      - {series: 'up{job="ebbkv", cluster="c", instance="restarted"}', values: 1 0 1}
      - {series: 'up{job="other", cluster="c", instance="foreign"}', values: 0 0 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: EbbKVNodeDown}
      - eval_time: 2m
        alertname: EbbKVNodeDown
        exp_alerts:
          - exp_labels: {severity: critical, job: ebbkv, cluster: c, instance: dead}
            exp_annotations:
              summary: dead cannot be scraped
              remedy: >-
                Start the node again. If it runs, Prometheus' page of targets shows the cause, such
                as a wrong password. If a member is gone for good, find its id with
                `ebbkv node list`, run `ebbkv node remove ID`, and take it out of the targets.

  - name: Losing every target is noticed
    interval: 1m
    input_series:
      - {series: 'up{job="ebbkv", cluster="c", instance="a"}', values: 1x9 stale}
      - {series: 'up{job="other", instance="foreign"}', values: 1x15}
    alert_rule_test:
      - {eval_time: 14m, alertname: EbbKVNoTargets}
      - eval_time: 15m
        alertname: EbbKVNoTargets
        exp_alerts:
          - exp_labels: {severity: warning, job: ebbkv}
            exp_annotations:
              summary: Prometheus knows of no EbbKV node
              remedy: List each node's `--http-addr` as a target of the job named ebbkv.

  - name: A failed disk alerts at once
    interval: 1m
    input_series:
      - {series: 'ebbkv_problem{job="ebbkv", instance="a", kind="storage_error"}', values: 0 1}
      - {series: 'ebbkv_problem{job="ebbkv", instance="b", kind="disk_full"}', values: 1 1}
    alert_rule_test:
      - {eval_time: 0m, alertname: EbbKVStorageError}
      - eval_time: 1m
        alertname: EbbKVStorageError
        exp_alerts:
          - exp_labels: {severity: critical, job: ebbkv, instance: a, kind: storage_error}
            exp_annotations:
              summary: The disk of a has failed, and its writes have stopped
              remedy: "`ebbkv status` on that node shows the error. Mend the disk, and restart the node."

  - name: A full disk alerts at once, and goes on while it is full by turns
    interval: 1m
    input_series:
      - {series: 'ebbkv_problem{job="ebbkv", instance="a", kind="disk_full"}', values: 0 1 0 1 0x3}
      - {series: 'ebbkv_problem{job="ebbkv", instance="b", kind="storage_error"}', values: 1x7}
    alert_rule_test:
      - {eval_time: 0m, alertname: EbbKVDiskFull}
      - eval_time: 1m
        alertname: EbbKVDiskFull
        exp_alerts: &full
          - exp_labels: {severity: critical, job: ebbkv, instance: a, kind: disk_full}
            exp_annotations:
              summary: a refuses writes, because its disk is full
              remedy: >-
                Free some disk, enlarge it, or delete keys. Writes resume once there is room, unless
                `ebbkv status` shows a storage error too; then restart the node.
      - {eval_time: 2m, alertname: EbbKVDiskFull, exp_alerts: *full}
      - {eval_time: 6m, alertname: EbbKVDiskFull}

  - name: A disk is filling when under a tenth is free
    interval: 1m
    input_series:
      - {series: 'ebbkv_disk_free_bytes{job="ebbkv", instance="under"}', values: 99x5}
      - {series: 'ebbkv_disk_capacity_bytes{job="ebbkv", instance="under"}', values: 1000x5}
      - {series: 'ebbkv_disk_free_bytes{job="ebbkv", instance="at"}', values: 100x5}
      - {series: 'ebbkv_disk_capacity_bytes{job="ebbkv", instance="at"}', values: 1000x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: EbbKVDiskFilling}
      - eval_time: 5m
        alertname: EbbKVDiskFilling
        exp_alerts:
          - exp_labels: {severity: warning, job: ebbkv, instance: under}
            exp_annotations:
              summary: under has 9.9% of its disk free
              remedy: &make-room >-
                Free some disk, enlarge it, or shorten TTLs. Once there are more nodes than
                `--replicas`, each one added with `ebbkv serve --join` takes a share of the data.

  - name: A trend alerts if it is steep, on a well used disk, and the node is not new
    interval: 1m
    input_series:
      - {series: 'ebbkv_disk_free_bytes{job="ebbkv", instance="steep"}', values: 459-2x45}
      - {series: 'ebbkv_disk_capacity_bytes{job="ebbkv", instance="steep"}', values: 1000x45}
      - {series: 'ebbkv_uptime_seconds{job="ebbkv", instance="steep"}', values: 9000+60x45}
      - {series: 'ebbkv_disk_free_bytes{job="ebbkv", instance="gentle"}', values: 390-1x45}
      - {series: 'ebbkv_disk_capacity_bytes{job="ebbkv", instance="gentle"}', values: 1000x45}
      - {series: 'ebbkv_uptime_seconds{job="ebbkv", instance="gentle"}', values: 9000+60x45}
      - {series: 'ebbkv_disk_free_bytes{job="ebbkv", instance="roomy"}', values: 900-9x45}
      - {series: 'ebbkv_disk_capacity_bytes{job="ebbkv", instance="roomy"}', values: 1000x45}
      - {series: 'ebbkv_uptime_seconds{job="ebbkv", instance="roomy"}', values: 9000+60x45}
      - {series: 'ebbkv_disk_free_bytes{job="ebbkv", instance="new"}', values: 459-2x45}
      - {series: 'ebbkv_disk_capacity_bytes{job="ebbkv", instance="new"}', values: 1000x45}
      - {series: 'ebbkv_uptime_seconds{job="ebbkv", instance="new"}', values: 0+60x45}
    alert_rule_test:
      - {eval_time: 44m, alertname: EbbKVDiskWillFill}
      - eval_time: 45m
        alertname: EbbKVDiskWillFill
        exp_alerts:
          - exp_labels: {severity: warning, job: ebbkv, instance: steep}
            exp_annotations:
              summary: At the last hour's rate, the disk of steep is full within 4 hours
              remedy: *make-room

  - name: Reclaim may catch up after a burst, but not stay behind
    interval: 1m
    input_series:
      - {series: 'ebbkv_problem{job="ebbkv", instance="a", kind="reclaim_overdue"}', values: 1x5}
      - {series: 'ebbkv_problem{job="ebbkv", instance="b", kind="reclaim_overdue"}', values: 1x4 0}
      - {series: 'ebbkv_problem{job="ebbkv", instance="b", kind="clock_ahead"}', values: 1x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: EbbKVReclaimOverdue}
      - eval_time: 5m
        alertname: EbbKVReclaimOverdue
        exp_alerts:
          - exp_labels: {severity: warning, job: ebbkv, instance: a, kind: reclaim_overdue}
            exp_annotations:
              summary: a keeps dead data for longer than promised
              remedy: >-
                `ebbkv status` on that node says what blocks reclaim. If it is only slow, raise
                `--reclaim-rate`, `--reclaim-after` or `--reclaim-slack`, or use a faster disk.

  - name: A wrong clock alerts, and says which way it is wrong
    interval: 1m
    input_series:
      - {series: 'ebbkv_problem{job="ebbkv", instance="a", kind="clock_ahead"}', values: 1x2}
      - {series: 'ebbkv_problem{job="ebbkv", instance="a", kind="clock_behind"}', values: 0x2}
      - {series: 'ebbkv_problem{job="ebbkv", instance="b", kind="clock_behind"}', values: 1x2}
      - {series: 'ebbkv_problem{job="ebbkv", instance="b", kind="cluster"}', values: 1x2}
    alert_rule_test:
      - {eval_time: 1m, alertname: EbbKVClockDisagrees}
      - eval_time: 2m
        alertname: EbbKVClockDisagrees
        exp_alerts:
          - exp_labels: {severity: warning, job: ebbkv, instance: a, kind: clock_ahead}
            exp_annotations:
              summary: The wall clock of a is ahead of the time that keys expire by
              remedy: &correct-the-clock >-
                Correct the clock, and do so before any restart. If the node runs alone and its
                clock is right to be ahead, run `ebbkv clock accept`, which expires keys for good.
          - exp_labels: {severity: warning, job: ebbkv, instance: b, kind: clock_behind}
            exp_annotations:
              summary: The wall clock of b is behind the time that keys expire by
              remedy: *correct-the-clock

  - name: No leader alerts once for a cluster, and not when only one node is cut off
    interval: 1m
    input_series:
      - {series: 'ebbkv_cluster_leaderless_regions{job="ebbkv", cluster="torn", instance="a"}', values: 2 2}
      - {series: 'ebbkv_cluster_leaderless_regions{job="ebbkv", cluster="torn", instance="b"}', values: 2 2}
      - {series: 'ebbkv_cluster_leaderless_regions{job="ebbkv", cluster="torn", instance="c"}', values: 0 0}
      - {series: 'ebbkv_cluster_leaderless_regions{job="ebbkv", cluster="lost", instance="d"}', values: 0 0}
      - {series: 'ebbkv_cluster_placement_reachable{job="ebbkv", cluster="lost", instance="d"}', values: 0 0}
      - {series: 'ebbkv_cluster_leaderless_regions{job="ebbkv", cluster="led", instance="e"}', values: 0 0}
      - {series: 'ebbkv_cluster_placement_reachable{job="ebbkv", cluster="led", instance="e"}', values: 1 1}
      - {series: 'ebbkv_cluster_placement_reachable{job="ebbkv", cluster="led", instance="f"}', values: 0 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: EbbKVNoLeader}
      - eval_time: 1m
        alertname: EbbKVNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, cluster: torn}
            exp_annotations:
              summary: torn has no leader for 2 of its regions
              remedy: &regain-a-majority >-
                Start the nodes that are down, or mend the network between them: a region needs a
                majority of its replicas. While placement has a leader, `ebbkv region list` shows
                which nodes those are.
          - exp_labels: {severity: critical, cluster: lost}
            exp_annotations:
              summary: lost has no leader for placement
              remedy: *regain-a-majority

  - name: Too few replicas alert once for a cluster, unless it mends itself in time
    interval: 1m
    input_series:
      - {series: 'ebbkv_cluster_short_regions{job="ebbkv", cluster="short", instance="a"}', values: 7x10}
      - {series: 'ebbkv_cluster_short_regions{job="ebbkv", cluster="short", instance="b"}', values: 7x10}
      - {series: 'ebbkv_cluster_short_regions{job="ebbkv", cluster="short", instance="c"}', values: 0x10}
      - {series: 'ebbkv_cluster_short_regions{job="ebbkv", cluster="mended", instance="d"}', values: 7x7 0x2}
    alert_rule_test:
      - {eval_time: 9m, alertname: EbbKVTooFewReplicas}
      - eval_time: 10m
        alertname: EbbKVTooFewReplicas
        exp_alerts:
          - exp_labels: {severity: warning, cluster: short}
            exp_annotations:
              summary: short has too few current replicas of 7 of its regions
              remedy: >-
                Start the node that `ebbkv node list` shows as down. If it is gone, add another with
                `ebbkv serve --join`, and run `ebbkv node remove ID`. If all are up, see that they
                have free disk.

  - name: A member that is cut off is missing, and one that is plainly dead is only down
    interval: 1m
    input_series:
      - {series: 'up{job="ebbkv", cluster="cut", instance="a"}', values: 1x2}
      - {series: 'up{job="ebbkv", cluster="cut", instance="b"}', values: 1x2}
      - {series: 'ebbkv_cluster_nodes{job="ebbkv", cluster="cut", instance="a", state="up"}', values: 2x2}
      - {series: 'ebbkv_cluster_nodes{job="ebbkv", cluster="cut", instance="a", state="down"}', values: 1x2}
      - {series: 'ebbkv_cluster_nodes{job="ebbkv", cluster="cut", instance="b", state="down"}', values: 0x2}
      - {series: 'up{job="ebbkv", cluster="dead", instance="c"}', values: 1x2}
      - {series: 'up{job="ebbkv", cluster="dead", instance="d"}', values: 0x2}
      - {series: 'ebbkv_cluster_nodes{job="ebbkv", cluster="dead", instance="c", state="down"}', values: 1x2}
    alert_rule_test:
      - {eval_time: 1m, alertname: EbbKVMemberMissing}
      - eval_time: 2m
        alertname: EbbKVMemberMissing
        exp_alerts:
          - exp_labels: {severity: warning, cluster: cut}
            exp_annotations:
              summary: cut does not hear from 1 of its nodes, unseen by scrapes
              remedy: >-
                `ebbkv node list` shows which. If it runs, let the other nodes reach its
                `--grpc-addr`. If not, start it, and add it to Prometheus' targets.

  - name: A cluster's problem alerts only if no other alert explains it
    interval: 1m
    input_series:
      - {series: 'ebbkv_problem{job="ebbkv", cluster="odd", instance="a", kind="cluster"}', values: 1x5}
      - {series: 'ebbkv_problem{job="ebbkv", cluster="odd", instance="b", kind="cluster"}', values: 1x5}
      - {series: 'ebbkv_problem{job="ebbkv", cluster="odd", instance="b", kind="disk_full"}', values: 1x5}
      - {series: 'ebbkv_cluster_leaderless_regions{job="ebbkv", cluster="odd", instance="a"}', values: 0x5}
      - {series: 'ebbkv_cluster_short_regions{job="ebbkv", cluster="odd", instance="a"}', values: 0x5}
      - {series: 'ebbkv_cluster_placement_reachable{job="ebbkv", cluster="odd", instance="a"}', values: 1x5}
      - {series: 'ebbkv_problem{job="ebbkv", cluster="torn", instance="c", kind="cluster"}', values: 1x5}
      - {series: 'ebbkv_cluster_leaderless_regions{job="ebbkv", cluster="torn", instance="c"}', values: 1x5}
      - {series: 'ebbkv_problem{job="ebbkv", cluster="short", instance="d", kind="cluster"}', values: 1x5}
      - {series: 'ebbkv_cluster_short_regions{job="ebbkv", cluster="short", instance="d"}', values: 1x5}
      - {series: 'ebbkv_problem{job="ebbkv", cluster="lost", instance="e", kind="cluster"}', values: 1x5}
      - {series: 'ebbkv_cluster_placement_reachable{job="ebbkv", cluster="lost", instance="e"}', values: 0x5}
      - {series: 'ebbkv_problem{job="ebbkv", cluster="well", instance="f", kind="cluster"}', values: 0x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: EbbKVClusterProblem}
      - eval_time: 5m
        alertname: EbbKVClusterProblem
        exp_alerts:
          - exp_labels: {severity: warning, cluster: odd}
            exp_annotations:
              summary: odd has a problem between nodes, reported by 2 of them
              remedy: >-
                Run `ebbkv status` on each node for the cause and its remedy. One cause is a node of
                another cluster at a member's address.

  - name: A feed alerts when it lags, unless it has just been paused, and once when it is lost
    interval: 1m
    input_series:
      - {series: 'ebbkv_feed_lag_seconds{job="ebbkv", cluster="c", instance="a", feed="slow"}', values: 90x2}
      - {series: 'ebbkv_feed_paused{job="ebbkv", cluster="c", instance="a", feed="slow"}', values: 0x2}
      - {series: 'ebbkv_feed_max_lag_seconds{job="ebbkv", cluster="c", instance="a", feed="slow"}', values: 86400x2}
      - {series: 'ebbkv_feed_lost{job="ebbkv", cluster="c", instance="a", feed="slow"}', values: 0x2}
      - {series: 'ebbkv_feed_lag_seconds{job="ebbkv", cluster="c", instance="a", feed="paused"}', values: 90x2}
      - {series: 'ebbkv_feed_paused{job="ebbkv", cluster="c", instance="a", feed="paused"}', values: 1x2}
      - {series: 'ebbkv_feed_max_lag_seconds{job="ebbkv", cluster="c", instance="a", feed="paused"}', values: 86400x2}
      - {series: 'ebbkv_feed_lost{job="ebbkv", cluster="c", instance="a", feed="paused"}', values: 0x2}
      - {series: 'ebbkv_feed_lag_seconds{job="ebbkv", cluster="c", instance="a", feed="lost"}', values: 90000x2}
      - {series: 'ebbkv_feed_paused{job="ebbkv", cluster="c", instance="a", feed="lost"}', values: 0x2}
      - {series: 'ebbkv_feed_max_lag_seconds{job="ebbkv", cluster="c", instance="a", feed="lost"}', values: 86400x2}
      - {series: 'ebbkv_feed_lost{job="ebbkv", cluster="c", instance="a", feed="lost"}', values: 1x2}
      - {series: 'ebbkv_feed_lost{job="ebbkv", cluster="c", instance="a", feed="late"}', values: 0x3 1x9}
    alert_rule_test:
      - {eval_time: 1m, alertname: EbbKVFeedLagging}
      - eval_time: 2m
        alertname: EbbKVFeedLagging
        exp_alerts:
          - exp_labels: {severity: warning, cluster: c, feed: slow}
            exp_annotations:
              summary: Feed slow of c is 1m 30s behind
              remedy: >-
                `ebbkv feed list` shows what holds it up. Start its process, mend its sink, or run
                `ebbkv feed resume NAME`. If it is no longer needed, run `ebbkv feed remove NAME`.
      - eval_time: 12m
        alertname: EbbKVFeedLost
        exp_alerts:
          - exp_labels: {severity: critical, cluster: c, feed: late}
            exp_annotations:
              summary: Feed late of c fell too far behind, and its history is gone
              remedy: >-
                Start it again as before, but as `ebbkv feed --restart --snapshot`, or run
                `ebbkv feed remove NAME`.
      - {eval_time: 20m, alertname: EbbKVFeedLost}

  - name: A sync alerts when it has failed or stopped, but not on the word of a node that is cut off
    interval: 1m
    input_series:
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="a", sync="broken", state="failed"}', values: 1x2}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="a", sync="broken", state="stopped"}', values: 0x2}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="cut", sync="broken", state="stopped"}', values: 1x2}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="a", sync="gone", state="stopped"}', values: 1x2}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="b", sync="gone", state="stopped"}', values: 1x2}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="a", sync="gone", state="failed"}', values: 0x2}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="a", sync="mended", state="running"}', values: 1x2}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="cut", sync="mended", state="failed"}', values: 1x2}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="a", sync="well", state="stopped"}', values: 0x2}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="cut", sync="well", state="stopped"}', values: 1x2}
    alert_rule_test:
      - {eval_time: 0m, alertname: EbbKVSyncFailed}
      - eval_time: 1m
        alertname: EbbKVSyncFailed
        exp_alerts:
          - exp_labels: {severity: critical, cluster: c, sync: broken}
            exp_annotations:
              summary: Sync broken of c has failed, and its keys go stale
              remedy: >-
                `ebbkv sync list` shows the error. Mend its cause, and start the sync again as
                before. If it is no longer needed, run `ebbkv sync remove NAME`.
      - {eval_time: 1m, alertname: EbbKVSyncStopped}
      - eval_time: 2m
        alertname: EbbKVSyncStopped
        exp_alerts:
          - exp_labels: {severity: warning, cluster: c, sync: gone}
            exp_annotations:
              summary: Sync gone of c has no process, and its keys go stale
              remedy: >-
                Start it again as before, while its sources still have their binlogs. If it is meant
                to rest, run `ebbkv sync pause NAME`, or `ebbkv sync remove NAME` if that is for good.

  - name: A sync alerts for each source that it lags, unless it is paused or its copy gets on
    interval: 1m
    input_series:
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="a", sync="slow", state="running"}', values: 1x5}
      - {series: 'ebbkv_sync_lag_seconds{job="ebbkv", cluster="c", instance="a", sync="slow", source="east"}', values: 90x5}
      - {series: 'ebbkv_sync_lag_seconds{job="ebbkv", cluster="c", instance="a", sync="slow", source="west"}', values: 1x5}
      - {series: 'ebbkv_sync_lag_seconds{job="ebbkv", cluster="c", instance="cut", sync="slow", source="west"}', values: 900x5}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="a", sync="restarting", state="running"}', values: 1 0 1 0 1 0}
      - {series: 'ebbkv_sync_lag_seconds{job="ebbkv", cluster="c", instance="a", sync="restarting"}', values: 120x5}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="a", sync="paused", state="running"}', values: 1 0x4}
      - {series: 'ebbkv_sync_lag_seconds{job="ebbkv", cluster="c", instance="a", sync="paused"}', values: 90+60x5}
      - {series: 'ebbkv_sync_state{job="ebbkv", cluster="c", instance="a", sync="copying", state="running"}', values: 1x5}
      - {series: 'ebbkv_sync_lag_seconds{job="ebbkv", cluster="c", instance="a", sync="copying", source="busy"}', values: 600x5}
      - {series: 'ebbkv_sync_phase{job="ebbkv", cluster="c", instance="a", sync="copying", source="busy"}', values: 1x5}
      - {series: 'ebbkv_sync_copied_rows{job="ebbkv", cluster="c", instance="a", sync="copying", source="busy"}', values: 0+1000x5}
      - {series: 'ebbkv_sync_lag_seconds{job="ebbkv", cluster="c", instance="a", sync="copying", source="stuck"}', values: 600x5}
      - {series: 'ebbkv_sync_phase{job="ebbkv", cluster="c", instance="a", sync="copying", source="stuck"}', values: 1x5}
      - {series: 'ebbkv_sync_copied_rows{job="ebbkv", cluster="c", instance="a", sync="copying", source="stuck"}', values: 7x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: EbbKVSyncLagging}
      - eval_time: 5m
        alertname: EbbKVSyncLagging
        exp_alerts:
          - exp_labels: {severity: warning, cluster: c, sync: slow, source: east}
            exp_annotations:
              summary: Sync slow of c is 1m 30s behind east
              remedy: &see-what-holds-it >-
                `ebbkv sync list` shows what holds it up. See that it can reach the source and the
                cluster, and that the cluster takes writes.
          - exp_labels: {severity: warning, cluster: c, sync: restarting}
            exp_annotations:
              summary: Sync restarting of c is 2m 0s behind its source
              remedy: *see-what-holds-it
          - exp_labels: {severity: warning, cluster: c, sync: copying, source: stuck}
            exp_annotations:
              summary: Sync copying of c is 10m 0s behind stuck
              remedy: *see-what-holds-it
