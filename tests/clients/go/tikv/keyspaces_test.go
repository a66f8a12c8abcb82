package tikv

import (
	"testing"

	"github.com/pingcap/kvproto/pkg/keyspacepb"
	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/tikv/client-go/v2/rawkv"
)

func TestKeyspacesKeepTheirKeysApart(t *testing.T) {
	ebbkv(t, "keyspace", "create", "first")
	ebbkv(t, "keyspace", "create", "second")
	first, v1 := connectTo(t, "first"), connect(t)
	neighbours := map[string]client{
		"V1":     v1,
		"before": connectTo(t, "redis-15"),
		"after":  connectTo(t, "second"),
		"V2":     connectTo(t, "DEFAULT"),
	}
	for name, db := range neighbours {
		db.put("", name, 0)
	}
	// On the wire, this is the same key as the one that follows.
	v1.put(first.prefix+"key", "V1", 0)
	first.put("key", "first", 0)
	expect(t, first.keys(), list("key"))

	check(first.DeleteRange(t.Context(), nil, nil))
	expect(t, first.keys(), nil)
	expect(t, v1.get(first.prefix+"key"), "V1")
	for name, db := range neighbours {
		expect(t, db.get(""), name)
	}
}

func TestKeyspacesAreDescribed(t *testing.T) {
	ebbkv(t, "keyspace", "create", "created")
	placement := connectToPD(t)
	for name, id := range map[string]uint32{"DEFAULT": 0, "redis-1": 1, "redis-15": 15, "created": 16} {
		meta := must(placement.LoadKeyspace(t.Context(), name))
		expect(t, meta.Name, name)
		expect(t, meta.Id, id)
		expect(t, meta.State, keyspacepb.KeyspaceState_ENABLED)
	}
	_, err := rawkv.NewClientWithOpts(t.Context(), list(address),
		rawkv.WithAPIVersion(kvrpcpb.APIVersion_V2), rawkv.WithKeyspace("nonesuch"))
	expectError(t, err, "ENTRY_NOT_FOUND")
}

func TestADroppedKeyspaceIsGoneForGood(t *testing.T) {
	ebbkv(t, "keyspace", "create", "kept")
	ebbkv(t, "keyspace", "create", "tenant")
	kept, stale := connectTo(t, "kept"), connectTo(t, "tenant")
	kept.fill("key")
	stale.fill("key")
	ebbkv(t, "keyspace", "drop", "tenant", "--yes")

	refusesTheStaleClient := func() {
		t.Helper()
		_, err := stale.Get(t.Context(), []byte("key"))
		expectError(t, err, "keyspace")
		_, _, err = stale.Scan(t.Context(), nil, nil, 1)
		expectError(t, err, "keyspace")
		expectError(t, stale.Put(t.Context(), []byte("key"), nil), "keyspace")
	}
	refusesTheStaleClient()

	// Its id was the highest, which a node that merely counted on from the rest would reuse.
	tellNode("kill", "start")
	ebbkv(t, "keyspace", "create", "tenant")
	refusesTheStaleClient()
	expect(t, connectTo(t, "tenant").keys(), nil)
	expect(t, kept.keys(), list("key"))
}
