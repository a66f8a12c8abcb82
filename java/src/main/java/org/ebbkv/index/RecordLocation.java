package org.ebbkv.index;

import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.util.Objects;

/** Where a key is. Its methods are those of Hudi's HoodieRecordGlobalLocation. */
public final class RecordLocation {
  private static final DateTimeFormatter INSTANT =
      new DateTimeFormatterBuilder()
          .appendPattern("yyyyMMddHHmmss")
          .appendValue(ChronoField.MILLI_OF_SECOND, 3)
          .toFormatter();

  private final String partitionPath;
  private final long instantMillis;
  private final String fileId;

  /** Takes an instant such as 20311231235959000, in the JVM's time zone, as Hudi does. */
  public RecordLocation(String partitionPath, String instantTime, String fileId) {
    this(partitionPath, toMillis(instantTime), fileId);
  }

  /** Takes the instant in Unix milliseconds, as the index stores it. */
  public RecordLocation(String partitionPath, long instantMillis, String fileId) {
    this.partitionPath = Objects.requireNonNull(partitionPath, "partitionPath");
    this.instantMillis = instantMillis;
    this.fileId = Objects.requireNonNull(fileId, "fileId");
  }

  private static long toMillis(String instantTime) {
    LocalDateTime time = LocalDateTime.parse(instantTime, INSTANT);
    return time.atZone(ZoneId.systemDefault()).toInstant().toEpochMilli();
  }

  public String getPartitionPath() {
    return partitionPath;
  }

  /** Gives it in the JVM's time zone. */
  public String getInstantTime() {
    return INSTANT.format(Instant.ofEpochMilli(instantMillis).atZone(ZoneId.systemDefault()));
  }

  public long getInstantMillis() {
    return instantMillis;
  }

  public String getFileId() {
    return fileId;
  }

  @Override
  public boolean equals(Object other) {
    if (!(other instanceof RecordLocation)) {
      return false;
    }
    RecordLocation that = (RecordLocation) other;
    return partitionPath.equals(that.partitionPath)
        && instantMillis == that.instantMillis
        && fileId.equals(that.fileId);
  }

  @Override
  public int hashCode() {
    return Objects.hash(partitionPath, instantMillis, fileId);
  }

  @Override
  public String toString() {
    return partitionPath + "/" + fileId + "@" + getInstantTime();
  }
}
