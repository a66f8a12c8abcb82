// Command transfers moves money between two accounts at a time, in Redis' protocol, TiKV's or
// etcd's, for the benchmark. It prints JSON, and fails on any error or if the accounts do not add up.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	etcd "go.etcd.io/etcd/client/v3"
)

// A bank's missing accounts hold zero.
type bank interface {
	// False if a rival came between, and nothing was done.
	transfer(ctx context.Context, from, to string) (bool, error)
	balance(ctx context.Context, account string) (int, error)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func number(text string) int {
	if text == "" {
		return 0
	}
	return must(strconv.Atoi(text))
}

// incrementing leaves the arithmetic to the server.
type incrementing struct{ *redis.Client }

func (b incrementing) transfer(ctx context.Context, from, to string) (bool, error) {
	_, err := b.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.Decr(ctx, from)
		tx.Incr(ctx, to)
		return nil
	})
	return true, err
}

func (b incrementing) balance(ctx context.Context, account string) (int, error) {
	text, err := b.Get(ctx, account).Result()
	if errors.Is(err, redis.Nil) {
		err = nil
	}
	return number(text), err
}

// watching reads, and writes unless either account has changed.
type watching struct{ incrementing }

func (b watching) transfer(ctx context.Context, from, to string) (bool, error) {
	err := b.Watch(ctx, func(watch *redis.Tx) error {
		var source, target *redis.StringCmd
		// Each GET carries its own error, and a missing key is one.
		_, _ = watch.Pipelined(ctx, func(reads redis.Pipeliner) error {
			source, target = reads.Get(ctx, from), reads.Get(ctx, to)
			return nil
		})
		for _, read := range []*redis.StringCmd{source, target} {
			if read.Err() != nil && !errors.Is(read.Err(), redis.Nil) {
				return read.Err()
			}
		}
		_, err := watch.TxPipelined(ctx, func(tx redis.Pipeliner) error {
			return tx.MSet(ctx, from, number(source.Val())-1, to, number(target.Val())+1).Err()
		})
		return err
	}, from, to)
	if errors.Is(err, redis.TxFailedErr) {
		return false, nil
	}
	return true, err
}

// comparing does the same in etcd, with one call to read and one to write.
type comparing struct{ *etcd.Client }

func stateOf(read *etcd.GetResponse) (balance int, revision int64) {
	if len(read.Kvs) == 0 {
		return 0, 0
	}
	return number(string(read.Kvs[0].Value)), read.Kvs[0].ModRevision
}

func (b comparing) transfer(ctx context.Context, from, to string) (bool, error) {
	reads, err := b.Txn(ctx).Then(etcd.OpGet(from), etcd.OpGet(to)).Commit()
	if err != nil {
		return false, err
	}
	source, sourceRevision := stateOf((*etcd.GetResponse)(reads.Responses[0].GetResponseRange()))
	target, targetRevision := stateOf((*etcd.GetResponse)(reads.Responses[1].GetResponseRange()))
	write, err := b.Txn(ctx).
		If(etcd.Compare(etcd.ModRevision(from), "=", sourceRevision),
			etcd.Compare(etcd.ModRevision(to), "=", targetRevision)).
		Then(etcd.OpPut(from, strconv.Itoa(source-1)), etcd.OpPut(to, strconv.Itoa(target+1))).
		Commit()
	return err == nil && write.Succeeded, err
}

func (b comparing) balance(ctx context.Context, account string) (int, error) {
	read, err := b.Get(ctx, account)
	if err != nil {
		return 0, err
	}
	balance, _ := stateOf(read)
	return balance, nil
}

func open(method, address string, clients int) bank {
	if method == "etcd" {
		return comparing{must(etcd.New(etcd.Config{Endpoints: []string{address}}))}
	}
	if method == "optimistic" || method == "pessimistic" {
		return openTiKV(address, method == "pessimistic")
	}
	options := redis.Options{Addr: address, PoolSize: clients, MaxRetries: -1, ReadTimeout: time.Minute}
	client := incrementing{redis.NewClient(&options)}
	if method == "watch" {
		return watching{client}
	}
	return client
}

// Its last digit comes first, so that ten regions can share any number of accounts.
func accountName(index int) string { return fmt.Sprintf("%d:%d", index%10, index/10) }

func main() {
	method := flag.String("method", "increment", "increment, watch, optimistic, pessimistic or etcd")
	clients := flag.Int("clients", 64, "how many at once; they take turns among the addresses")
	accounts := flag.Int("accounts", 10, "how many")
	duration := flag.Duration("duration", 2*time.Second, "for how long transfers begin")
	flag.Parse()
	ctx := context.Background()
	var banks []bank
	for _, address := range flag.Args() {
		banks = append(banks, open(*method, address, *clients))
	}
	inParallel := func(work func(client int, at bank)) {
		var running sync.WaitGroup
		for client := range *clients {
			running.Go(func() { work(client, banks[client%len(banks)]) })
		}
		running.Wait()
	}
	// This also opens the connections.
	checkSum := func() {
		var sum atomic.Int64
		inParallel(func(client int, at bank) {
			for index := client; index < *accounts; index += *clients {
				sum.Add(int64(must(at.balance(ctx, accountName(index)))))
			}
		})
		if sum.Load() != 0 {
			log.Fatalf("the accounts add up to %d, not to 0", sum.Load())
		}
	}

	checkSum()
	latencies := make([][]time.Duration, *clients)
	var retries atomic.Int64
	start := time.Now()
	inParallel(func(client int, at bank) {
		for began := time.Now(); began.Sub(start) < *duration; began = time.Now() {
			from := rand.IntN(*accounts)
			to := (from + 1 + rand.IntN(*accounts-1)) % *accounts
			for !must(at.transfer(ctx, accountName(from), accountName(to))) {
				retries.Add(1)
			}
			latencies[client] = append(latencies[client], time.Since(began))
		}
	})
	seconds := time.Since(start).Seconds()
	checkSum()

	all := slices.Sorted(slices.Values(slices.Concat(latencies...)))
	report := map[string]float64{
		"per_second":           float64(len(all)) / seconds,
		"p99_ms":               all[len(all)*99/100].Seconds() * 1000,
		"retries_per_transfer": float64(retries.Load()) / float64(len(all)),
	}
	if err := json.NewEncoder(os.Stdout).Encode(report); err != nil {
		log.Fatal(err)
	}
}
