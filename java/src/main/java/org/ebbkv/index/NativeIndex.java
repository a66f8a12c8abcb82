package org.ebbkv.index;

import com.sun.jna.FunctionMapper;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.IntByReference;
import com.sun.jna.ptr.PointerByReference;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** The functions of record_index_c.h, without their prefix and in camel case. */
interface NativeIndex extends Library {
  String ENCODING = "UTF-8";

  /** Loads the library, whose RocksDB stays apart from any other in the process. */
  static NativeIndex load() {
    final int resolveNowAndLocally = 2;
    FunctionMapper names =
        (library, method) ->
            "ebbkv_index_" + method.getName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT);
    Map<String, Object> options = new HashMap<>();
    options.put(Library.OPTION_FUNCTION_MAPPER, names);
    options.put(Library.OPTION_STRING_ENCODING, ENCODING);
    options.put(Library.OPTION_OPEN_FLAGS, resolveNowAndLocally);
    return Native.load("ebbkv_index_c", NativeIndex.class, options);
  }

  String error();

  void free(Pointer rows);

  int open(String directory, String[] options, PointerByReference index);

  int close(Pointer index);

  int isPartitioned(Pointer index);

  int get(Pointer index, String partition, String[] keys, long count, PointerByReference found);

  int taskOf(Pointer index, String partition, String key, IntByReference task);

  int upsert(Pointer index, String partition, String key, String fileId, long instantMillis);

  int delete(Pointer index, String partition, String key);

  int drain(Pointer index, PointerByReference changes);

  int settle(Pointer index, long ticket);

  int refresh(Pointer index);

  int listPartitions(Pointer index, PointerByReference partitions);

  int dropPartition(Pointer index, String partition);
}
