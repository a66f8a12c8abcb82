package org.ebbkv.index;

import java.util.Collections;
import java.util.List;
import java.util.Map;

/** A replica of a global record index, with the methods of Hudi's RocksDBIndexBackend. */
public final class GlobalIndex extends RecordIndex {
  /** Builds it in {@code directory}, or reopens it and catches up. docs/hudi.md has the options. */
  public GlobalIndex(String directory, String table, Map<String, String> options) {
    super(directory, table, options, false);
  }

  /** Gives null if the key is absent. */
  public RecordLocation get(String recordKey) {
    return get(Collections.singletonList(recordKey)).get(0);
  }

  /** Gives the same for each key, in less time. */
  public List<RecordLocation> get(List<String> recordKeys) {
    return lookUp(null, recordKeys);
  }

  /** Later calls see it at once. */
  public void update(String recordKey, RecordLocation location) {
    upsert(recordKey, location);
  }

  /** Later calls see it at once. */
  public void delete(String recordKey) {
    call(index -> LIBRARY.delete(index, null, checked(recordKey)));
  }

  /** Gives the writer task that has the key's shard. */
  public int taskOf(String recordKey) {
    return findTask(null, recordKey);
  }
}
