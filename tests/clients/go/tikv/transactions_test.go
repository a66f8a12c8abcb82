package tikv

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/tikv/client-go/v2/kv"
	"github.com/tikv/client-go/v2/oracle"
	gotikv "github.com/tikv/client-go/v2/tikv"
	"github.com/tikv/client-go/v2/tikvrpc"
	etcd "go.etcd.io/etcd/client/v3"
)

func TestTransactionalKeysAreApartFromAllOthers(t *testing.T) {
	raw, v1, v2 := connect(t), openDatabase(t), openKeyspace(t, "DEFAULT")
	raw.put("k", "raw", 0)
	v1.write("k", "V1", "x\x00\x00\x00k", "looks like V2")
	v2.write("k", "V2")
	check(raw.DeleteRange(raw.ctx, []byte("l"), []byte("z")))
	expect(t, list(raw.get("k"), v1.get("k"), v2.get("k")), list("raw", "V1", "V2"))
	expect(t, list(len(raw.keys()), len(v1.begin().keys()), len(v2.begin().keys())), list(1, 2, 1))
}

func TestTransactionsSurviveAKill(t *testing.T) {
	db := openDatabase(t)
	db.write("a", "1")
	before := db.begin()
	db.write("a", "2")
	open := db.beginPessimistic()
	must(open.lock("b", kv.LockNoWait))
	tellNode("kill", "start")
	check(open.set("b", "3").commit())
	expect(t, list(before.get("a"), db.get("a"), db.get("b")), list("1", "2", "3"))
}

func TestAHeartbeatKeepsALockAlive(t *testing.T) {
	db := openDatabase(t)
	start := db.now()
	db.prewrite(start, "a", "a")
	beat := &kvrpcpb.TxnHeartBeatRequest{PrimaryLock: []byte("a"), StartVersion: start, AdviseLockTtl: 1e6}
	expect(t, db.send(tikvrpc.CmdTxnHeartBeat, "a", beat).(*kvrpcpb.TxnHeartBeatResponse).LockTtl, 1e6)
	expect(t, must(db.GetLockResolver().GetTxnStatus(start, 0, []byte("a"))).TTL(), 1e6)
}

func TestLargeValuesAreOverwrittenInOneTransaction(t *testing.T) {
	db := openDatabase(t)
	db.async, db.onePhase = true, true
	keys, large := numbered("k", 6), strings.Repeat("v", maxValueBytes)
	for _, value := range list(large, "small") {
		txn := db.begin()
		for _, key := range keys {
			txn.set(key, value)
		}
		before := db.begin()
		check(txn.commit())
		expect(t, before.get(keys[5]) == large, value == "small")
		expect(t, db.get(keys[5]) == value, true)
	}
}

func TestTransactionsAreRefusedWithTheCause(t *testing.T) {
	db := openDatabase(t)
	expectError(t, db.begin().set("a", "1", strings.Repeat("k", maxKeyBytes+1), "1").commit(), "KeyTooLarge")
	expectError(t, db.begin().set("b", strings.Repeat("v", maxValueBytes+1)).commit(), "too large")

	future := &kvrpcpb.GetRequest{Key: []byte("a"), Version: oracle.GoTimeToTS(time.Now().Add(time.Hour))}
	refusal := must(openStore(t).stub.KvGet(db.ctx, openStore(t).addressed(future).(*kvrpcpb.GetRequest)))
	expect(t, strings.Contains(refusal.Error.Abort, "ahead of the cluster's"), true)

	crowded := db.beginPessimistic()
	must(crowded.lock(strings.Repeat("p", maxKeyBytes), kv.LockNoWait))
	wish := kv.NewLockCtx(db.now(), kv.LockNoWait, time.Now())
	expectError(t, crowded.LockKeys(db.ctx, wish, bytesOf(numbered("", 3000)...)...), "shorter or fewer keys")
	check(crowded.Rollback())

	expectError(t, db.begin(gotikv.WithPipelinedMemDB()).set("c", "1").commit(), "pipelined")
	expect(t, db.begin().keys(), nil)
}

// Rust and Python look for an error only among the pairs.
func TestAScanBelowTheSafePointIsNotTakenForEmpty(t *testing.T) {
	db, s := openDatabase(t), openStore(t)
	old := db.now()
	must(db.GC(db.ctx, db.now()))
	scan := s.addressed(&kvrpcpb.ScanRequest{Version: old, Limit: 1}).(*kvrpcpb.ScanRequest)
	reply := must(s.stub.KvScan(s.ctx, scan))
	expect(t, strings.Contains(reply.Error.Abort, "below the safe point"), true)
	expect(t, reply.Pairs[0].Error, reply.Error)
}

// Go's client reads the safe point from the members that this gives, and logs a failure.
func TestEtcdsMembersAreTheNodes(t *testing.T) {
	client := must(etcd.New(etcd.Config{Endpoints: list(address)}))
	defer client.Close()
	check(client.Sync(t.Context()))
	expect(t, client.Endpoints(), list("http://"+address))
}

func TestAKeyspaceWithTransactionsIsDroppedOnlyWhenInsistedOn(t *testing.T) {
	ebbkv(t, "keyspace", "create", "app")
	db := openKeyspace(t, "app")
	db.write("a", "1")
	output, _ := exec.Command(setting("EBBKV"), "keyspace", "drop", "app", "--addr", address).CombinedOutput()
	expect(t, strings.Contains(string(output), "add --yes"), true)
	expect(t, db.get("a"), "1")

	late := db.begin().set("b", "1")
	ebbkv(t, "keyspace", "drop", "app", "--yes")
	expectError(t, late.commit(), "dropped")
}
