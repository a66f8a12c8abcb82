package tikv

import (
	"math"
	"testing"
)

func TestEveryWriteReplacesTheTTL(t *testing.T) {
	inEachKeyspace(t, func(t *testing.T, db client) {
		db.SetAtomicForCAS(true)
		for _, ttl := range list[uint64](day, hour, 0, hour) {
			db.put("key", "value", ttl)
			expectTTL(t, db.ttl("key"), ttl)
		}

		expect(t, db.swap("key", "other", "new").succeeded, false)
		expectTTL(t, db.ttl("key"), hour)
		// The client has no way to give a swap a TTL.
		expect(t, db.swap("key", "value", "new").succeeded, true)
		expect(t, db.ttl("key"), 0)

		keys, ttls := list("key", "permanent", bound), list[uint64](hour, 0, day)
		check(db.BatchPutWithTTL(db.ctx, bytesOf(keys...), bytesOf(keys...), ttls))
		for index, key := range keys {
			expectTTL(t, db.ttl(key), ttls[index])
		}
	})
}

func TestAKeyExpires(t *testing.T) {
	inEachKeyspace(t, func(t *testing.T, db client) {
		// Each of these wraps around if it is carelessly turned into a deadline.
		lasting := numbered("lasting:", 4)
		for index, ttl := range list[uint64](1<<32, math.MaxInt64/1000, 1<<63, math.MaxUint64) {
			db.put(lasting[index], "value", ttl)
		}
		db.put("brief", "value", 1)
		waitUntil(t, "the key expires", func() bool {
			ttl := must(db.GetKeyTTL(db.ctx, []byte("brief")))
			if ttl != nil {
				// Rounded down, the last second would read as permanent.
				expect(t, *ttl, 1)
			}
			return ttl == nil
		})
		expect(t, db.get("brief"), missing)
		expect(t, db.keys(), lasting)
	})
}

func TestAKeyspacesDefaultTTLGoesToWritesWithoutOne(t *testing.T) {
	ebbkv(t, "keyspace", "create", "sessions", "--default-ttl", "1h")
	db := connectTo(t, "sessions")
	db.SetAtomicForCAS(true)
	db.put("put", "", 0)
	db.put("put with its own", "", day)
	batch := bytesOf("batch", "batch with its own")
	check(db.BatchPutWithTTL(db.ctx, batch, batch, list[uint64](0, day)))
	db.put("swap", "old", day)
	db.swap("swap", "old", "new")

	for key, ttl := range map[string]uint64{
		"put": hour, "batch": hour, "swap": hour, "put with its own": day, "batch with its own": day,
	} {
		expectTTL(t, db.ttl(key), ttl)
	}
}
