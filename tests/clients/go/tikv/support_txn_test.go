package tikv

import (
	"context"
	"testing"
	"time"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/tikv/client-go/v2/config"
	tikverr "github.com/tikv/client-go/v2/error"
	"github.com/tikv/client-go/v2/kv"
	gotikv "github.com/tikv/client-go/v2/tikv"
	"github.com/tikv/client-go/v2/tikvrpc"
	"github.com/tikv/client-go/v2/txnkv"
)

// database is the real transaction client, with shorthands that expect no error. In a cluster,
// its keys from "a", "h" and "p" on are in three regions, each led by another node.
type database struct {
	*txnkv.Client
	ctx             context.Context
	async, onePhase bool
}

func openDatabase(t *testing.T, options ...txnkv.ClientOpt) database {
	config.UpdateGlobal(func(global *config.Config) { global.Security = security })
	client := must(txnkv.NewClient(list(address), options...))
	t.Cleanup(func() { client.Close() })
	return database{Client: client, ctx: t.Context()}
}

func openKeyspace(t *testing.T, name string) database {
	return openDatabase(t, txnkv.WithAPIVersion(kvrpcpb.APIVersion_V2), txnkv.WithKeyspace(name))
}

// inEachMode runs test from empty with each way to commit, under API V1 and V2.
func inEachMode(t *testing.T, test func(t *testing.T, db database)) {
	for version, db := range map[string]database{"V1": openDatabase(t), "V2": openKeyspace(t, "DEFAULT")} {
		for _, mode := range list("two phases", "async", "one phase") {
			db.async, db.onePhase = mode == "async", mode == "one phase"
			t.Run(version+" "+mode, func(t *testing.T) { test(t, db) })
			txn := db.begin()
			for _, key := range txn.keys() {
				check(txn.Delete([]byte(key)))
			}
			check(txn.commit())
		}
	}
}

type transaction struct {
	*txnkv.KVTxn
	db database
}

func (db database) begin(options ...gotikv.TxnOption) transaction {
	txn := must(db.Begin(options...))
	txn.SetEnableAsyncCommit(db.async)
	txn.SetEnable1PC(db.onePhase)
	return transaction{txn, db}
}

func (db database) beginPessimistic() transaction {
	txn := db.begin()
	txn.SetPessimistic(true)
	return txn
}

func (db database) now() uint64 { return must(db.GetTimestamp(db.ctx)) }

// write commits keys and values, given in turn.
func (db database) write(pairs ...string) { check(db.begin().set(pairs...).commit()) }

func (db database) get(key string) string { return db.begin().get(key) }

// send is for the requests of a client that has died in the middle of a commit.
func (db database) send(command tikvrpc.CmdType, key string, request any) any {
	for {
		backoff := gotikv.NewBackofferWithVars(db.ctx, int(patience.Milliseconds()), nil)
		place := must(db.GetRegionCache().LocateKey(backoff, []byte(key)))
		response := must(db.SendReq(backoff, tikvrpc.NewRequest(command, request), place.Region, patience))
		if must(response.GetRegionError()) == nil {
			return response.Resp
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// prewrite locks one key, with the value "new" and a lock that expires at once.
func (db database) prewrite(start uint64, key, primary string, secondaries ...string) *kvrpcpb.PrewriteResponse {
	return db.send(tikvrpc.CmdPrewrite, key, &kvrpcpb.PrewriteRequest{
		Mutations:      list(&kvrpcpb.Mutation{Key: []byte(key), Value: []byte("new")}),
		PrimaryLock:    []byte(primary),
		StartVersion:   start,
		LockTtl:        1,
		UseAsyncCommit: len(secondaries) > 0,
		Secondaries:    bytesOf(secondaries...),
	}).(*kvrpcpb.PrewriteResponse)
}

func (txn transaction) set(pairs ...string) transaction {
	for i := 0; i < len(pairs); i += 2 {
		check(txn.Set([]byte(pairs[i]), []byte(pairs[i+1])))
	}
	return txn
}

func (txn transaction) commit() error { return txn.Commit(txn.db.ctx) }

func (txn transaction) get(key string) string {
	entry, err := txn.Get(txn.db.ctx, []byte(key))
	if tikverr.IsErrNotFound(err) {
		return missing
	}
	return string(must(entry, err).Value)
}

type iterator interface {
	Valid() bool
	Key() []byte
	Next() error
}

func keysOf(rows iterator) (keys []string) {
	for ; rows.Valid(); check(rows.Next()) {
		keys = append(keys, string(rows.Key()))
	}
	return keys
}

func (txn transaction) keys() []string { return keysOf(must(txn.Iter(nil, nil))) }

// lock takes a pessimistic lock, and gives the key's value. It goes on after a conflict.
func (txn transaction) lock(key string, waitMillis int64) (string, error) {
	for began := time.Now(); ; {
		wish := kv.NewLockCtx(txn.db.now(), waitMillis, began)
		wish.InitReturnValues(1)
		err := txn.LockKeys(txn.db.ctx, wish, []byte(key))
		if !tikverr.IsErrWriteConflict(err) {
			return string(wish.Values[key].Value), err
		}
	}
}
