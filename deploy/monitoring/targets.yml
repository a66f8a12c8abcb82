# Each node's --http-addr. These are the ones of `ebbkv playground`.
# Give each cluster, and each node that runs alone, an entry with a `cluster` name of its own.
- labels:
    cluster: playground
  targets: ["127.0.0.1:20180", "127.0.0.1:20181", "127.0.0.1:20182"]
