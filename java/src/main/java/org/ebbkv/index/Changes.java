package org.ebbkv.index;

import com.sun.jna.Pointer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A writer's changes, in their order. */
public final class Changes {
  /** What has become of one key. */
  public static final class Change {
    private final String recordKey;
    private final String partitionPath;
    private final RecordLocation location;

    /** Reads an ebbkv_index_row. */
    private Change(Pointer row) {
      recordKey = text(row, 0);
      partitionPath = text(row, 8);
      String fileId = text(row, 16);
      location = fileId == null ? null : new RecordLocation(partitionPath, row.getLong(24), fileId);
    }

    private static String text(Pointer row, long offset) {
      Pointer text = row.getPointer(offset);
      return text == null ? null : text.getString(0, NativeIndex.ENCODING);
    }

    public String getRecordKey() {
      return recordKey;
    }

    public String getPartitionPath() {
      return partitionPath;
    }

    /** Gives null for a delete. */
    public RecordLocation getLocation() {
      return location;
    }
  }

  private static final long ROW_BYTES = 32;

  private final List<Change> changes = new ArrayList<>();
  private final long ticket;

  /** Reads an ebbkv_index_rows. */
  Changes(Pointer rows) {
    Pointer first = rows.getPointer(0);
    long count = rows.getLong(8);
    ticket = rows.getLong(16);
    for (long i = 0; i < count; i++) {
      changes.add(new Change(first.share(i * ROW_BYTES)));
    }
  }

  public List<Change> getChanges() {
    return Collections.unmodifiableList(changes);
  }

  /** Gives what stands for these and all before them, for {@link RecordIndex#settle}. */
  public long getTicket() {
    return ticket;
  }
}
