package tikv

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	tikverr "github.com/tikv/client-go/v2/error"
	"github.com/tikv/client-go/v2/kv"
	gotikv "github.com/tikv/client-go/v2/tikv"
	"github.com/tikv/client-go/v2/tikvrpc"
	probes "github.com/tikv/client-go/v2/txnkv/transaction"
)

func TestSnapshotIsolation(t *testing.T) {
	inEachMode(t, func(t *testing.T, db database) {
		db.write("a", "1", "h", "1", "p", "1")
		reader, loser, winner := db.begin(), db.begin(), db.begin()
		check(winner.Delete([]byte("h")))
		check(winner.set("a", "2", "q", "2").commit())

		expect(t, list(reader.get("a"), reader.get("h"), reader.get("q")), list("1", "1", missing))
		expect(t, reader.keys(), list("a", "h", "p"))
		expect(t, tikverr.IsErrWriteConflict(loser.set("p", "3", "a", "3").commit()), true)
		found := must(db.begin().BatchGet(db.ctx, bytesOf("a", "h", "p", "q")))
		expect(t, len(found), 3)
		expect(t, textsOf(list(found["a"].Value, found["p"].Value, found["q"].Value)), list("2", "1", "2"))
		expect(t, string(must(db.GetSnapshot(math.MaxUint64).Get(db.ctx, []byte("a"))).Value), "2")
	})
}

func TestCommitsTakeTheShortcutThatIsAskedFor(t *testing.T) {
	inEachMode(t, func(t *testing.T, db database) {
		txn := db.begin().set("a", "1", "b", "1")
		var report string
		txn.SetCommitCallback(func(info string, _ error) { report = info })
		check(txn.commit())
		want := "2pc"
		if db.async {
			want = "async_commit"
		} else if db.onePhase {
			want = "1pc"
		}
		expect(t, strings.Contains(report, `"txn_commit_mode":"`+want+`"`), true)
		commit := probes.TxnProbe{KVTxn: txn.KVTxn}.GetCommitTS()
		expect(t, must(db.begin().Get(db.ctx, []byte("a"), kv.WithReturnCommitTS())).CommitTS, commit)
		expect(t, db.begin(gotikv.WithStartTS(commit-1)).get("b"), missing)
	})
}

// Without causal consistency the client would ask for a commit after the read by itself.
func TestACommitStaysOutOfASnapshotThatHasBeenRead(t *testing.T) {
	inEachMode(t, func(t *testing.T, db database) {
		writer := db.begin().set("a", "1")
		writer.SetCausalConsistency(true)
		db.now()
		snapshot := db.now()
		expect(t, db.begin(gotikv.WithStartTS(snapshot)).get("a"), missing)
		check(writer.commit())
		expect(t, db.begin(gotikv.WithStartTS(snapshot)).get("a"), missing)
		expect(t, db.get("a"), "1")
	})
}

func TestTxnScansBothWays(t *testing.T) {
	inEachMode(t, func(t *testing.T, db database) {
		keys := slices.Concat(numbered("a", 300), numbered("h", 300), numbered("p", 300))
		txn := db.begin()
		for _, key := range keys {
			txn.set(key, strings.Repeat("v", 100))
		}
		check(txn.commit())
		before := db.begin()
		db.write("b", "later")

		expect(t, before.keys(), keys)
		expect(t, keysOf(must(before.Iter([]byte(keys[290]), []byte(keys[610])))), keys[290:610])
		backwards := keysOf(must(before.IterReverse([]byte(keys[610]), []byte(keys[10]))))
		slices.Reverse(backwards)
		expect(t, backwards, keys[10:610])
	})
}

func TestInsertsAndLockedReads(t *testing.T) {
	inEachMode(t, func(t *testing.T, db database) {
		insert := func(key string) error {
			txn := db.begin()
			check(txn.GetMemBuffer().SetWithFlags([]byte(key), []byte("1"), kv.SetPresumeKeyNotExists))
			return txn.commit()
		}
		check(insert("a"))
		expect(t, tikverr.IsErrKeyExist(insert("a")), true)

		// Each writes what the other has read, and locking the read prevents the skew.
		first, second := db.begin().set("h", "1"), db.begin().set("p", "1")
		check(first.LockKeysWithWaitTime(db.ctx, kv.LockNoWait, []byte("p")))
		check(first.commit())
		expect(t, tikverr.IsErrWriteConflict(second.commit()), true)
		expect(t, db.begin().keys(), list("a", "h"))
	})
}

func TestReadersFinishWhatADeadClientHasLeft(t *testing.T) {
	db := openDatabase(t)
	abandoned := db.now()
	db.prewrite(abandoned, "a1", "a1")
	db.prewrite(abandoned, "p1", "a1")

	committed := db.now()
	db.prewrite(committed, "a2", "a2")
	db.prewrite(committed, "p2", "a2")
	db.send(tikvrpc.CmdCommit, "a2",
		&kvrpcpb.CommitRequest{StartVersion: committed, CommitVersion: db.now(), Keys: bytesOf("a2")})

	whole := db.now()
	db.prewrite(whole, "a3", "a3", "p3")
	db.prewrite(whole, "p3", "a3", "p3")

	partial := db.now()
	db.prewrite(partial, "a4", "a4", "p4")

	expect(t, list(db.get("p1"), db.get("p2"), db.get("p3")), list(missing, "new", "new"))
	expect(t, db.begin().keys(), list("a2", "a3", "p2", "p3"))
	late := db.prewrite(partial, "p4", "a4", "p4")
	expect(t, late.Errors[0].Conflict.Reason, kvrpcpb.WriteConflict_SelfRolledBack)
}

func TestCleanupCommitsAnAsyncTransactionThatHasAllItsLocks(t *testing.T) {
	db := openDatabase(t)
	start := db.now()
	commit := max(db.prewrite(start, "a", "a", "p").MinCommitTs, db.prewrite(start, "p", "a", "p").MinCommitTs)
	cleanup := &kvrpcpb.CleanupRequest{Key: []byte("a"), StartVersion: start}
	expect(t, db.send(tikvrpc.CmdCleanup, "a", cleanup).(*kvrpcpb.CleanupResponse).CommitVersion, commit)
	expect(t, db.begin().keys(), list("a", "p"))
}

func TestTxnDeleteRange(t *testing.T) {
	db := openDatabase(t)
	db.write("a", "1", "b", "1", "h", "1", "p", "1", "q", "1")
	before := db.begin()
	db.write("h", "2")
	must(db.DeleteRange(db.ctx, []byte("b"), []byte("q"), 1))
	expect(t, db.begin().keys(), list("a", "q"))
	expect(t, before.get("h"), missing)
}
