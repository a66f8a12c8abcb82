// Command txn_workloads runs the workloads of tests/faults/transactions.py through TiKV's
// transaction client, in every mode, and prints each exchange as a line of JSON. When its input
// ends it stops, and last reads all the keys of each workload.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	pingcaplog "github.com/pingcap/log"
	tikverr "github.com/tikv/client-go/v2/error"
	"github.com/tikv/client-go/v2/kv"
	"github.com/tikv/client-go/v2/txnkv"
	"github.com/tikv/client-go/v2/txnkv/transaction"
	"go.uber.org/zap"
)

const clientsOfEach = 3

type exchange struct {
	Workload string    `json:"workload"`
	Keys     []string  `json:"keys"`
	Sent     float64   `json:"sent"`
	Answered float64   `json:"answered"`
	Done     *bool     `json:"done"` // Null if the outcome is unknown.
	Seen     []*string `json:"seen"`
	Appended string    `json:"appended"`
	Mode     string    `json:"mode"`
	Error    string    `json:"error"`
}

// change gives the new value of the nth key of a write.
type change func(n int, old string) string

type workload struct {
	name   string
	keys   []string
	client *txnkv.Client
}

var (
	began   = time.Now()
	ids     atomic.Int64
	printer sync.Mutex
	// The bug that the checks must be able to catch.
	apart = flag.Bool("apart", false, "give each key a transaction of its own")
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func bytesOf(keys []string) (result [][]byte) {
	for _, key := range keys {
		result = append(result, []byte(key))
	}
	return result
}

// load reads the keys, under pessimistic locks if the transaction takes those.
func load(txn *txnkv.KVTxn, client *txnkv.Client, keys []string) (map[string]string, error) {
	ctx, values := context.Background(), map[string]string{}
	if !txn.IsPessimistic() {
		found, err := txn.BatchGet(ctx, bytesOf(keys))
		for key, entry := range found {
			values[key] = string(entry.Value)
		}
		return values, err
	}
	// One by one and in any order, so that there are deadlocks.
	for _, key := range keys {
		now, err := client.GetTimestamp(ctx)
		if err != nil {
			return nil, err
		}
		wish := kv.NewLockCtx(now, 1000, time.Now())
		wish.InitReturnValues(1)
		if err := txn.LockKeys(ctx, wish, []byte(key)); err != nil {
			return nil, err
		}
		values[key] = string(wish.Values[key].Value)
	}
	return values, nil
}

// transact runs one transaction on the exchange's keys from `first` up to `end`.
func (w workload) transact(e *exchange, first, end int, write change, random *rand.Rand) error {
	txn, err := w.client.Begin()
	if err != nil {
		return err
	}
	txn.SetPessimistic(write != nil && random.IntN(2) == 0)
	txn.SetEnableAsyncCommit(random.IntN(2) == 0)
	txn.SetEnable1PC(random.IntN(2) == 0)
	txn.SetCausalConsistency(random.IntN(2) == 0)
	txn.SetCommitCallback(func(report string, _ error) {
		var info transaction.TxnInfo
		if json.Unmarshal([]byte(report), &info) == nil {
			e.Mode = info.TxnCommitMode
		}
	})
	values, err := load(txn, w.client, e.Keys[first:end])
	for n := first; n < end && err == nil; n++ {
		if value, found := values[e.Keys[n]]; write != nil {
			err = txn.Set([]byte(e.Keys[n]), []byte(write(n, value)))
		} else if found {
			e.Seen = append(e.Seen, &value)
		} else {
			e.Seen = append(e.Seen, nil)
		}
	}
	if err != nil {
		_ = txn.Rollback() // Its locks expire if this fails.
		return err
	}
	return txn.Commit(context.Background())
}

// run reads the keys, or writes them if there is a change. It says whether that was done.
func (w workload) run(e exchange, write change, random *rand.Rand) bool {
	e.Workload, e.Sent = w.name, time.Since(began).Seconds()
	var err error
	if *apart {
		for n := range e.Keys {
			for w.transact(&e, n, n+1, write, random) != nil {
			}
		}
	} else {
		err = w.transact(&e, 0, len(e.Keys), write, random)
	}
	e.Answered = time.Since(began).Seconds()
	if done := err == nil; !tikverr.IsErrorUndetermined(err) {
		e.Done = &done
	}
	if err != nil {
		e.Seen, e.Error = nil, err.Error()
	}
	printer.Lock()
	defer printer.Unlock()
	must(0, json.NewEncoder(os.Stdout).Encode(e))
	return err == nil
}

func (w workload) next(random *rand.Rand) {
	keys, id := slices.Clone(w.keys), ids.Add(1)
	random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	some, text := keys[:1+random.IntN(len(keys))], strconv.FormatInt(id, 10)
	switch reads := random.IntN(2) == 0; {
	case w.name == "bank" && reads:
		w.run(exchange{Keys: keys}, nil, random)
	case w.name == "bank":
		w.run(exchange{Keys: keys[:2]}, func(n int, old string) string {
			balance, _ := strconv.ParseInt(old, 10, 64) // A missing account holds zero.
			return strconv.FormatInt(balance+id*int64(1-2*n), 10)
		}, random)
	case reads || (w.name == "twins" && random.IntN(4) != 0):
		w.run(exchange{Keys: some}, nil, random)
	case w.name == "twins":
		w.run(exchange{Keys: keys}, func(int, string) string { return text }, random)
	default:
		w.run(exchange{Keys: some, Appended: text},
			func(_ int, old string) string { return old + text + " " }, random)
	}
}

// clear deletes what an earlier run has left.
func (w workload) clear() error {
	txn, err := w.client.Begin()
	if err != nil {
		return err
	}
	for _, key := range w.keys {
		must(0, txn.Delete([]byte(key)))
	}
	return txn.Commit(context.Background())
}

func main() {
	seed := flag.Uint64("seed", 1, "fixes each client's choices")
	keyspace := flag.String("keyspace", "", "one with a short default TTL, for the twins")
	keys := flag.String("keys", "", "JSON: the keys of each workload")
	flag.Parse()
	pingcaplog.ReplaceGlobals(zap.NewNop(), &pingcaplog.ZapProperties{Level: zap.NewAtomicLevel()})
	// So that the locks of a transaction that has given up do not stall the rest for 20 s.
	transaction.ManagedLockTTL = 2000

	var keysOf map[string][]string
	must(0, json.NewDecoder(strings.NewReader(*keys)).Decode(&keysOf))
	v1 := must(txnkv.NewClient(flag.Args()))
	v2 := must(txnkv.NewClient(flag.Args(),
		txnkv.WithAPIVersion(kvrpcpb.APIVersion_V2), txnkv.WithKeyspace(*keyspace)))
	workloads := []workload{{"bank", keysOf["bank"], v1}, {"append", keysOf["append"], v1}, {"twins", keysOf["twins"], v2}}

	for _, w := range workloads {
		// The faults may have begun.
		err := w.clear()
		for tries := 1; err != nil && tries < 100; tries++ {
			time.Sleep(200 * time.Millisecond)
			err = w.clear()
		}
		must(0, err)
	}

	var over atomic.Bool
	var running sync.WaitGroup
	for client := range uint64(clientsOfEach * len(workloads)) {
		running.Go(func() {
			for random := rand.New(rand.NewPCG(*seed, client)); !over.Load(); {
				workloads[client/clientsOfEach].next(random)
				time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
			}
		})
	}
	must(io.Copy(io.Discard, os.Stdin))
	over.Store(true)
	running.Wait()
	for _, w := range workloads {
		for !w.run(exchange{Keys: w.keys}, nil, rand.New(rand.NewPCG(0, 0))) {
			time.Sleep(100 * time.Millisecond)
		}
	}
}
