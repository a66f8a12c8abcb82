package org.ebbkv.index;

import com.sun.jna.Pointer;
import com.sun.jna.ptr.IntByReference;
import com.sun.jna.ptr.PointerByReference;
import java.io.Closeable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BiFunction;
import java.util.function.ToIntFunction;

/**
 * What both kinds of index have. record_index.h has the contracts. It is thread-safe, and throws
 * {@link IndexException}.
 */
public abstract class RecordIndex implements Closeable {
  static final NativeIndex LIBRARY = NativeIndex.load();

  // So that no call is in the library while it is closed.
  private final ReadWriteLock lock = new ReentrantReadWriteLock();
  private Pointer index;

  RecordIndex(String directory, String table, Map<String, String> options, boolean isPartitioned) {
    List<String> words = new ArrayList<>();
    words.add("table");
    words.add(checked(table));
    for (Map.Entry<String, String> option : options.entrySet()) {
      words.add(checked(option.getKey()));
      words.add(checked(option.getValue()));
    }
    PointerByReference opened = new PointerByReference();
    check(LIBRARY.open(checked(directory), words.toArray(new String[0]), opened));
    index = opened.getValue();
    if ((LIBRARY.isPartitioned(index) != 0) != isPartitioned) {
      check(LIBRARY.close(index));
      String other = isPartitioned ? "GlobalIndex" : "PartitionedIndex";
      throw new IllegalArgumentException(table + " has the other kind of index; use " + other);
    }
  }

  /** Gives the changes since the last call, for the caller to commit with its data. */
  public Changes drain() {
    return fetch(LIBRARY::drain);
  }

  /** Says that the commits with the changes up to that ticket have completed, or been given up. */
  public void settle(long ticket) {
    call(index -> LIBRARY.settle(index, ticket));
  }

  /** Catches up with the commits of all writers. */
  public void refresh() {
    call(LIBRARY::refresh);
  }

  /** Changes that have not been settled are lost. */
  @Override
  public void close() {
    lock.writeLock().lock();
    try {
      Pointer open = index;
      index = null;
      if (open != null) {
        check(LIBRARY.close(open));
      }
    } finally {
      lock.writeLock().unlock();
    }
  }

  /** Gives null for each key that is absent. */
  List<RecordLocation> lookUp(String partition, List<String> keys) {
    String[] asked = keys.stream().map(RecordIndex::checked).toArray(String[]::new);
    Changes rows = fetch((index, out) -> LIBRARY.get(index, partition, asked, asked.length, out));
    List<RecordLocation> found = new ArrayList<>();
    rows.getChanges().forEach(row -> found.add(row.getLocation()));
    return found;
  }

  int findTask(String partition, String key) {
    IntByReference task = new IntByReference();
    call(index -> LIBRARY.taskOf(index, partition, checked(key), task));
    return task.getValue();
  }

  void upsert(String key, RecordLocation location) {
    String partition = checked(location.getPartitionPath());
    String fileId = checked(location.getFileId());
    long instant = location.getInstantMillis();
    call(index -> LIBRARY.upsert(index, partition, checked(key), fileId, instant));
  }

  Changes fetch(BiFunction<Pointer, PointerByReference, Integer> function) {
    PointerByReference rows = new PointerByReference();
    call(index -> function.apply(index, rows));
    try {
      return new Changes(rows.getValue());
    } finally {
      LIBRARY.free(rows.getValue());
    }
  }

  void call(ToIntFunction<Pointer> function) {
    lock.readLock().lock();
    try {
      if (index == null) {
        throw new IllegalStateException("the index has been closed");
      }
      check(function.applyAsInt(index));
    } finally {
      lock.readLock().unlock();
    }
  }

  /** In C, a text would end at its NUL, and so be taken for another. */
  static String checked(String text) {
    if (text.indexOf(0) >= 0) {
      throw new IllegalArgumentException("a key or a path has the character NUL; leave it out");
    }
    return text;
  }

  private static void check(int code) {
    if (code != 0) {
      throw new IndexException(code, LIBRARY.error());
    }
  }
}
