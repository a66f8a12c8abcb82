package org.ebbkv.index;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The jar against the real library. The tables have the keys k0 to k99, in three shards. */
class RecordIndexTest {
  @TempDir Path home;

  private String table(String kind, String... partitions) throws Exception {
    String path = home.resolve(kind).toString();
    ProcessBuilder maker = new ProcessBuilder(System.getProperty("table.maker"), path, kind);
    maker.command().addAll(List.of(partitions));
    assertEquals(0, maker.inheritIO().start().waitFor());
    return path;
  }

  private String replica() {
    return home.resolve("replica").toString();
  }

  @Test
  void globalWriterReadsChangesDrainsAndSettles() throws Exception {
    RecordLocation moved = new RecordLocation("é", "20311231235959123", "new-file");
    try (GlobalIndex index = new GlobalIndex(replica(), table("global", "p"), Map.of())) {
      assertEquals(new RecordLocation("p", 0, "file-of-p"), index.get("k1"));
      index.update("😀", moved);
      index.delete("k1");
      assertEquals(Arrays.asList(moved, null, null), index.get(List.of("😀", "k1", "never")));
      assertEquals("20311231235959123", index.get("😀").getInstantTime());
      assertEquals(List.of(), index.get(List.of()));

      Changes drained = index.drain();
      List<Changes.Change> changes = drained.getChanges();
      assertEquals(List.of("😀", "k1"), changes.stream().map(c -> c.getRecordKey()).toList());
      assertEquals(moved, changes.get(0).getLocation());
      assertNull(changes.get(1).getLocation());
      // The commit is given up.
      index.settle(drained.getTicket());
      assertEquals("file-of-p", index.get("k1").getFileId());
      assertNull(index.get("😀"));
    }
  }

  @Test
  void deletedPartitionIsLoadedAgain() throws Exception {
    String table = table("partitioned", "a", "b");
    try (PartitionedIndex index = new PartitionedIndex(replica(), table, Map.of("ttl", "1h"))) {
      assertEquals(List.of(), index.listRegisteredPartitions());
      assertEquals("file-of-a", index.get("a", "k1"));
      index.update("b", "k1", "moved");
      index.delete("b", "k2");
      index.deletePartition("b");
      index.refresh();
      assertFalse(index.isPartitionRegistered("b"));
      List<String> found = index.get("b", List.of("k0", "k1", "k2"));
      assertEquals(Arrays.asList("file-of-b", "moved", null), found);
    }
    try (PartitionedIndex index = new PartitionedIndex(replica(), table, Map.of())) {
      assertEquals(List.of("a", "b"), index.listRegisteredPartitions());
    }
  }

  @Test
  void keysGoToTheShardsThatJavasHashGives() throws Exception {
    try (GlobalIndex index = new GlobalIndex(replica(), table("global"), Map.of("task", "0/3"))) {
      // The last hashes to Integer.MIN_VALUE.
      for (String stem : List.of("k", "é", "日本語", "😀", "polygenelubricants")) {
        for (String key : List.of(stem, stem + stem, stem + " and a longer tail " + stem)) {
          assertEquals(Math.abs(Math.abs(key.hashCode()) % 3), index.taskOf(key), key);
        }
      }
      Exception foreign = assertThrows(IndexException.class, () -> index.get("k"));
      assertTrue(foreign.getMessage().endsWith("ask task 2"), foreign.getMessage());
    }
  }

  @Test
  void misuseThrows() throws Exception {
    String table = table("global");
    Map<String, String> slip = Map.of("codec", "gzip");
    Exception bad = assertThrows(IndexException.class, () -> new GlobalIndex("", table, slip));
    assertTrue(bad.getMessage().contains("choose among"), bad.getMessage());
    assertThrows(
        IllegalArgumentException.class, () -> new PartitionedIndex(replica(), table, Map.of()));
    GlobalIndex index = new GlobalIndex(replica(), table, Map.of());
    assertThrows(IllegalArgumentException.class, () -> index.get("k1\0tail"));
    index.close();
    index.close();
    assertThrows(IllegalStateException.class, () -> index.get("k1"));
  }
}
