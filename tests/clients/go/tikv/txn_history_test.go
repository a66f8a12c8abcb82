package tikv

import (
	"testing"
	"time"

	"github.com/tikv/client-go/v2/oracle"
	gotikv "github.com/tikv/client-go/v2/tikv"
)

func TestTheSafePointAndItsHolds(t *testing.T) {
	db := openDatabase(t)
	pd := db.GetPDClient()
	db.write("a", "1", "p", "1")
	held := db.now()
	db.write("a", "2", "p", "2")
	readHeld := func(key string) error {
		_, err := db.GetSnapshot(held).Get(db.ctx, []byte(key))
		return err
	}

	expect(t, must(pd.UpdateServiceGCSafePoint(db.ctx, "export", hour, held)), held)
	expect(t, must(db.GC(db.ctx, db.now())), held)
	expect(t, db.begin(gotikv.WithStartTS(held)).get("p"), "1")

	ebbkv(t, "safe-point", "release", "export")
	db.prewrite(db.now(), "h", "h")
	present := db.now()
	expect(t, must(pd.UpdateGCSafePoint(db.ctx, present)), present)
	waitUntil(t, "each node knows", func() bool { return readHeld("a") != nil && readHeld("p") != nil })
	expect(t, must(pd.UpdateServiceGCSafePoint(db.ctx, "late", hour, held)), present)
	expect(t, len(must(gotikv.StoreProbe{KVStore: db.KVStore}.ScanLocks(db.ctx, nil, []byte("z"), present))), 0)
	expect(t, db.begin().keys(), list("a", "p"))

	// A new client reads the safe point as it starts.
	fresh := openDatabase(t)
	waitUntil(t, "the client knows", func() bool { return fresh.CheckVisibility(held) != nil && fresh.CheckVisibility(present) == nil })
}

func TestAKeyspacesTTLCountsFromTheCommit(t *testing.T) {
	ebbkv(t, "keyspace", "create", "brief", "--default-ttl", "300ms")
	db := openKeyspace(t, "brief")
	txn := db.begin().set("a", "1")
	var commit uint64
	txn.SetCommitTSUpperBoundCheck(func(at uint64) bool { commit = at; return true })
	time.Sleep(400 * time.Millisecond)
	check(txn.commit())
	waitUntil(t, "the key expires", func() bool { return db.get("a") == missing })

	deadline := oracle.ComposeTS(oracle.ExtractPhysical(commit)+300, 0)
	expect(t, db.begin(gotikv.WithStartTS(deadline-1)).keys(), list("a"))
	expect(t, db.begin(gotikv.WithStartTS(deadline)).keys(), nil)
}
