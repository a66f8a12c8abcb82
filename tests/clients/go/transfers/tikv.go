package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	pingcaplog "github.com/pingcap/log"
	tikverr "github.com/tikv/client-go/v2/error"
	"github.com/tikv/client-go/v2/kv"
	"github.com/tikv/client-go/v2/txnkv"
	"go.uber.org/zap"
)

// transacting uses TiKV's client, with async and one-phase commit on.
type transacting struct {
	*txnkv.Client
	pessimistic bool
}

func openTiKV(address string, pessimistic bool) transacting {
	// It would log each conflict, among the report.
	pingcaplog.ReplaceGlobals(zap.NewNop(), &pingcaplog.ZapProperties{Level: zap.NewAtomicLevel()})
	return transacting{must(txnkv.NewClient([]string{address})), pessimistic}
}

func (b transacting) read(ctx context.Context, txn *txnkv.KVTxn, from, to string) (map[string]int, error) {
	balances := map[string]int{}
	if !b.pessimistic {
		found, err := txn.BatchGet(ctx, [][]byte{[]byte(from), []byte(to)})
		for key, entry := range found {
			balances[key] = number(string(entry.Value))
		}
		return balances, err
	}
	// In order, and with fair locking, so that there is neither a deadlock nor a conflict.
	for _, key := range []string{min(from, to), max(from, to)} {
		wish := kv.NewLockCtx(txn.StartTS(), kv.LockAlwaysWait, time.Now())
		wish.InitReturnValues(1)
		txn.StartAggressiveLocking()
		err := txn.LockKeys(ctx, wish, []byte(key))
		txn.DoneAggressiveLocking(ctx)
		if err != nil {
			return nil, errors.Join(err, txn.Rollback())
		}
		balances[key] = number(string(wish.Values[key].Value))
	}
	return balances, nil
}

func (b transacting) transfer(ctx context.Context, from, to string) (bool, error) {
	txn, err := b.Begin()
	if err != nil {
		return false, err
	}
	txn.SetPessimistic(b.pessimistic)
	txn.SetEnableAsyncCommit(true)
	txn.SetEnable1PC(true)
	balances, err := b.read(ctx, txn, from, to)
	if err == nil {
		err = errors.Join(txn.Set([]byte(from), []byte(strconv.Itoa(balances[from]-1))),
			txn.Set([]byte(to), []byte(strconv.Itoa(balances[to]+1))))
	}
	if err == nil {
		err = txn.Commit(ctx)
	}
	if tikverr.IsErrWriteConflict(err) {
		return false, nil
	}
	return true, err
}

func (b transacting) balance(ctx context.Context, account string) (int, error) {
	txn, err := b.Begin()
	if err != nil {
		return 0, err
	}
	entry, err := txn.Get(ctx, []byte(account))
	if tikverr.IsErrNotFound(err) {
		err = nil
	}
	return number(string(entry.Value)), err
}
