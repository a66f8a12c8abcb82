package tikv

import (
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tikv/client-go/v2/rawkv"
)

func TestPutGetAndDelete(t *testing.T) {
	inEachKeyspace(t, func(t *testing.T, db client) {
		for key, value := range map[string]string{
			"plain":            "value",
			"binary\x00\xff\n": "\x00\xff\xfe",
			"empty value":      "",
			"":                 "empty key",
			bound:              "in the second region",
			strings.Repeat("k", maxKeyBytes-len(db.prefix)): strings.Repeat("v", maxValueBytes),
		} {
			expect(t, db.get(key), missing)
			db.put(key, "older", 0)
			db.put(key, value, 0)
			expect(t, db.get(key), value)
			for range 2 {
				check(db.Delete(db.ctx, []byte(key)))
				expect(t, db.get(key), missing)
			}
		}
	})
}

func TestBatches(t *testing.T) {
	inEachKeyspace(t, func(t *testing.T, db client) {
		// Enough that the client cuts each batch into several requests.
		keys := append(numbered("key:", 3000), bound)
		db.fill(keys...)
		expect(t, textsOf(must(db.BatchGet(db.ctx, bytesOf(keys...)))), keys)

		check(db.BatchDelete(db.ctx, bytesOf(append(keys[1:], "never written")...)))
		expect(t, db.keys(), keys[:1])

		check(db.BatchPut(db.ctx, bytesOf("empty"), bytesOf("")))
		values := must(db.BatchGet(db.ctx, bytesOf("empty", keys[1], keys[0], keys[0])))
		expect(t, values, [][]byte{{}, nil, []byte(keys[0]), []byte(keys[0])})
	})
}

func TestCompareAndSwap(t *testing.T) {
	inEachKeyspace(t, func(t *testing.T, db client) {
		db.SetAtomicForCAS(true)
		for _, step := range []struct {
			expected, value string
			want            swap
			leaves          string
		}{
			{"", "a", swap{missing, false}, missing},
			{missing, "a", swap{missing, true}, "a"},
			{missing, "b", swap{"a", false}, "a"},
			{"other", "b", swap{"a", false}, "a"},
			{"a", "", swap{"a", true}, ""},
			{missing, "b", swap{"", false}, ""},
			{"", "b", swap{"", true}, "b"},
		} {
			expect(t, db.swap("key", step.expected, step.value), step.want)
			expect(t, db.get("key"), step.leaves)
		}
	})
}

func TestCompetingSwapsLoseNoUpdate(t *testing.T) {
	const workers, increments = 8, 15
	inEachKeyspace(t, func(t *testing.T, db client) {
		db.SetAtomicForCAS(true)
		db.put("counter", "0", 0)
		var group sync.WaitGroup
		for range workers {
			group.Go(func() { db.increment("counter", increments) })
		}
		group.Wait()
		expect(t, db.get("counter"), strconv.Itoa(workers*increments))
	})
}

// The client packs concurrent calls into shared messages, and matches the replies by id.
func TestConcurrentCallersEachReadTheirOwnWrites(t *testing.T) {
	inEachKeyspace(t, func(t *testing.T, db client) {
		var group sync.WaitGroup
		for _, key := range numbered("caller:", 64) {
			group.Go(func() {
				for _, value := range numbered(key, 10) {
					db.put(key, value, 0)
					if got := db.get(key); got != value {
						t.Errorf("wrote %q, then read %q", value, got)
					}
				}
			})
		}
		group.Wait()
	})
}

func TestOversizedWritesFailAndChangeNothing(t *testing.T) {
	inEachKeyspace(t, func(t *testing.T, db client) {
		db.SetAtomicForCAS(true)
		db.put("key", "kept", 0)
		long := strings.Repeat("k", maxKeyBytes+1)
		for _, write := range []struct{ key, value, complaint string }{
			{long, "value", "KeyTooLarge"},
			{"key", strings.Repeat("v", maxValueBytes+1), "raft_entry_too_large"},
		} {
			key, value := []byte(write.key), []byte(write.value)
			expectError(t, db.Put(db.ctx, key, value), write.complaint)
			err := db.BatchPut(db.ctx, bytesOf("bystander", write.key), bytesOf("", write.value))
			expectError(t, err, write.complaint)
			_, _, err = db.CompareAndSwap(db.ctx, key, []byte("kept"), value)
			expectError(t, err, write.complaint)
		}
		expectError(t, db.BatchDelete(db.ctx, bytesOf("key", long)), "KeyTooLarge")
		expect(t, db.get(long), missing)
		expect(t, db.keys(), list("key"))
		expect(t, db.get("key"), "kept")
	})
}

func TestColumnFamiliesAreSeparateSetsOfKeys(t *testing.T) {
	db := connect(t)
	in := rawkv.SetColumnFamily
	for _, family := range list("default", "lock", "write") {
		db.put("shared", family, 0, in(family))
		db.put("only in "+family, "", 0, in(family))
	}
	check(db.DeleteRange(db.ctx, nil, nil, in("write")))

	expect(t, db.get("shared"), "default")
	expect(t, db.get("shared", in("lock")), "lock")
	expect(t, db.keys(), list("only in default", "shared"))
	expect(t, db.keys(in("lock")), list("only in lock", "shared"))
	expect(t, db.keys(in("write")), nil)

	// A scan's reply has no field for an error, and must not pass for an empty range.
	_, _, err := db.Scan(db.ctx, nil, nil, 1, in("nonesuch"))
	expectError(t, err, "nonesuch")
}
