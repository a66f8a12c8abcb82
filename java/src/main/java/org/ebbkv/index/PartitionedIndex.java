package org.ebbkv.index;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * A replica of a partitioned record index, with the methods of Hudi's
 * RocksDBPartitionedIndexBackend. A partition that is not registered is loaded when it is named.
 */
public final class PartitionedIndex extends RecordIndex {
  /** Builds it in {@code directory}, or reopens it and catches up. docs/hudi.md has the options. */
  public PartitionedIndex(String directory, String table, Map<String, String> options) {
    super(directory, table, options, true);
  }

  /** Gives the file id, or null if the key is absent. */
  public String get(String partitionPath, String recordKey) {
    return get(partitionPath, Collections.singletonList(recordKey)).get(0);
  }

  /** Gives the same for each key, in less time. */
  public List<String> get(String partitionPath, List<String> recordKeys) {
    return lookUp(checked(partitionPath), recordKeys).stream()
        .map(location -> location == null ? null : location.getFileId())
        .collect(Collectors.toList());
  }

  /** Later calls see it at once. It drains with the instant 0. */
  public void update(String partitionPath, String recordKey, String fileId) {
    upsert(recordKey, new RecordLocation(partitionPath, 0, fileId));
  }

  /** Later calls see it at once. */
  public void delete(String partitionPath, String recordKey) {
    call(index -> LIBRARY.delete(index, checked(partitionPath), checked(recordKey)));
  }

  /** Gives the writer task that has the key's shard. */
  public int taskOf(String partitionPath, String recordKey) {
    return findTask(checked(partitionPath), recordKey);
  }

  /** Gives whether it is loaded. */
  public boolean isPartitionRegistered(String partitionPath) {
    return listRegisteredPartitions().contains(partitionPath);
  }

  /** Gives those that are loaded. */
  public List<String> listRegisteredPartitions() {
    return fetch(LIBRARY::listPartitions).getChanges().stream()
        .map(Changes.Change::getPartitionPath)
        .collect(Collectors.toList());
  }

  /** Frees its disk. Its keys stay in the table, and are loaded when they are asked for. */
  public void deletePartition(String partitionPath) {
    call(index -> LIBRARY.dropPartition(index, checked(partitionPath)));
  }
}
