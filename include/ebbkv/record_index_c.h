/* The C API of ebbkv::RecordIndex, in libebbkv_index_c. record_index.h has the contracts.
 *
 * Texts are in UTF-8, and end with a NUL. A `partition` that is NULL is none. A call that gives an
 * int gives 0, or else the number of an absl::StatusCode. */
#ifndef EBBKV_RECORD_INDEX_C_H_
#define EBBKV_RECORD_INDEX_C_H_

/* NOLINTBEGIN(modernize-*): this is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ebbkv_index ebbkv_index;

typedef struct ebbkv_index_row {
  const char* key;
  const char* partition;
  const char* file_id; /* NULL if the key is absent, or is to be deleted. */
  int64_t instant_ms;
} ebbkv_index_row;

/* The caller frees it with ebbkv_index_free(). */
typedef struct ebbkv_index_rows {
  const ebbkv_index_row* rows;
  uint64_t count;
  uint64_t ticket; /* Only from ebbkv_index_drain(). */
} ebbkv_index_rows;

/* The cause and remedy of this thread's last failure. It lasts until the next. */
const char* ebbkv_index_error(void);
void ebbkv_index_free(ebbkv_index_rows* rows);

/* `options` has a name and then its value for each, as docs/hudi.md lists them, and ends with NULL.
 */
int ebbkv_index_open(const char* directory, const char* const* options, ebbkv_index** index);
/* Frees it, even if it fails. It may be NULL. */
int ebbkv_index_close(ebbkv_index* index);
int ebbkv_index_is_partitioned(const ebbkv_index* index); /* 1 or 0. */

/* A row for each key. */
int ebbkv_index_get(ebbkv_index* index, const char* partition, const char* const* keys,
                    uint64_t count, ebbkv_index_rows** found);
int ebbkv_index_task_of(ebbkv_index* index, const char* partition, const char* key, int* task);

/* The partition is that of the location, and so a global index needs it too. */
int ebbkv_index_upsert(ebbkv_index* index, const char* partition, const char* key,
                       const char* file_id, int64_t instant_ms);
int ebbkv_index_delete(ebbkv_index* index, const char* partition, const char* key);
int ebbkv_index_drain(ebbkv_index* index, ebbkv_index_rows** changes);
int ebbkv_index_settle(ebbkv_index* index, uint64_t ticket);
int ebbkv_index_refresh(ebbkv_index* index);

/* A row for each that is loaded. */
int ebbkv_index_list_partitions(ebbkv_index* index, ebbkv_index_rows** partitions);
int ebbkv_index_drop_partition(ebbkv_index* index, const char* partition);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
