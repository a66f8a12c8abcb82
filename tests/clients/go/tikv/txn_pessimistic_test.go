package tikv

import (
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	tikverr "github.com/tikv/client-go/v2/error"
	"github.com/tikv/client-go/v2/kv"
)

func TestPessimisticCountersLoseNothing(t *testing.T) {
	const clients, turns = 8, 10
	inEachMode(t, func(t *testing.T, db database) {
		db.write("a", "0", "p", "0")
		var running sync.WaitGroup
		for range clients {
			running.Go(func() {
				for range turns {
					txn := db.beginPessimistic()
					for _, key := range list("a", "p") {
						count := must(strconv.Atoi(must(txn.lock(key, kv.LockAlwaysWait))))
						txn.set(key, strconv.Itoa(count+1))
					}
					check(txn.commit())
				}
			})
		}
		running.Wait()
		expect(t, list(db.get("a"), db.get("p")), list("80", "80"))
	})
}

func TestLockWaitsEnd(t *testing.T) {
	db := openDatabase(t)
	db.write("a", "old")
	holder := db.beginPessimistic()
	must(holder.lock("a", kv.LockNoWait))
	expect(t, db.get("a"), "old")

	_, err := db.beginPessimistic().lock("a", kv.LockNoWait)
	expect(t, errors.Is(err, tikverr.ErrLockAcquireFailAndNoWaitSet), true)
	_, err = db.beginPessimistic().lock("a", 100)
	expect(t, errors.Is(err, tikverr.ErrLockWaitTimeout), true)
	check(holder.Rollback())
	expect(t, must(db.beginPessimistic().lock("a", kv.LockAlwaysWait)), "old")
}

// More wait than one stream runs raw jobs at a time, and the commit still has to get through.
func TestManyWaitersLeaveRoomForTheCommit(t *testing.T) {
	db := openDatabase(t)
	holder := db.beginPessimistic()
	must(holder.lock("a", kv.LockNoWait))
	var begun, running sync.WaitGroup
	for range 400 {
		begun.Add(1)
		running.Go(func() {
			txn := db.beginPessimistic()
			begun.Done()
			expect(t, must(txn.lock("a", kv.LockAlwaysWait)), "1")
			check(txn.Rollback())
		})
	}
	begun.Wait()
	check(holder.set("a", "1").commit())
	running.Wait()
}

func TestADeadlockEndsOneOfItsTransactions(t *testing.T) {
	db := openDatabase(t)
	keys := list("a", "h", "p")
	var ring []transaction
	for _, key := range keys {
		ring = append(ring, db.beginPessimistic())
		must(ring[len(ring)-1].lock(key, kv.LockNoWait))
	}
	chains := make(chan int, len(ring))
	var running sync.WaitGroup
	for i, txn := range ring {
		running.Go(func() {
			_, err := txn.lock(keys[(i+1)%len(keys)], patience.Milliseconds())
			if deadlock := new(tikverr.ErrDeadlock); errors.As(err, &deadlock) {
				chains <- len(deadlock.WaitChain)
				check(txn.Rollback())
				return
			}
			check(err)
			check(txn.set(keys[i], "1").commit())
		})
	}
	running.Wait()
	expect(t, len(chains), 1)
	expect(t, <-chains, 3)
	expect(t, len(db.begin().keys()), 2)
}

// TiKV takes such a key for an index entry, which another lock guards, and lets the write through.
func TestAPessimisticWriteWithoutALockStillConflicts(t *testing.T) {
	inEachMode(t, func(t *testing.T, db database) {
		txn := db.beginPessimistic()
		db.write("b", "theirs")
		must(txn.lock("a", kv.LockNoWait))
		expect(t, tikverr.IsErrWriteConflict(txn.set("a", "ours", "b", "ours").commit()), true)
		expect(t, list(db.get("a"), db.get("b")), list(missing, "theirs"))
	})
}

func TestFairLockingLocksDespiteAConflict(t *testing.T) {
	db := openDatabase(t)
	txn := db.beginPessimistic()
	wish := kv.NewLockCtx(db.now(), kv.LockAlwaysWait, time.Now())
	db.write("a", "theirs")
	txn.StartAggressiveLocking()
	check(txn.LockKeys(db.ctx, wish, []byte("a")))
	expect(t, string(wish.Values["a"].Value), "theirs")
	expect(t, wish.MaxLockedWithConflictTS > wish.ForUpdateTS, true)
	txn.DoneAggressiveLocking(db.ctx)
	check(txn.set("a", "ours").commit())
	expect(t, db.get("a"), "ours")
}
