package clients

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// go-redis falls back to RESP2 in silence if HELLO fails, so ask the node what was agreed.
func TestHandshake(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, db *redis.Client) {
		info := valueOf(t, db.ClientInfo(t.Context()))
		if info.Resp != db.Options().Protocol || info.LibVer != redis.Version() {
			t.Fatalf("the node knows this client as %+v", info)
		}
	})
}

// Rings and cluster clients route by this table.
func TestCommandTableParses(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, db *redis.Client) {
		get := valueOf(t, db.Command(t.Context()))["get"]
		if get == nil || get.Arity != 2 || get.FirstKeyPos != 1 || !get.ReadOnly {
			t.Fatalf("GET is described as %+v", get)
		}
	})
}

func TestStringsAndCounters(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, db *redis.Client) {
		ctx := t.Context()
		const key = "binary\x00\r\n\xff"
		expect(t, db.SetNX(ctx, key, 1, time.Hour), true)
		expect(t, db.SetNX(ctx, key, 2, time.Hour), false)
		expect(t, db.IncrBy(ctx, key, 9), 10)
		expect(t, db.IncrByFloat(ctx, key, 0.5), 10.5)
		expect(t, db.MGet(ctx, key, "missing"), []any{"10.5", nil})
		expect(t, db.Del(ctx, key, "missing"), 1)
		if err := db.Get(ctx, key).Err(); !errors.Is(err, redis.Nil) {
			t.Fatalf("reading a deleted key gave %v", err)
		}
	})
}

func TestAKeyKeepsItsDeadlineAndExpires(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, db *redis.Client) {
		ctx := t.Context()
		deadline := time.Now().Add(time.Hour).Truncate(time.Second)
		expect(t, db.SetArgs(ctx, "key", "old", redis.SetArgs{ExpireAt: deadline}), "OK")
		expect(t, db.Set(ctx, "key", "new", redis.KeepTTL), "OK")
		expect(t, db.ExpireTime(ctx, "key"), time.Duration(deadline.Unix())*time.Second)

		expect(t, db.PExpire(ctx, "key", 50*time.Millisecond), true)
		for start := time.Now(); valueOf(t, db.Exists(ctx, "key")) == 1; {
			if time.Since(start) > time.Minute {
				t.Fatal("the key did not expire")
			}
			time.Sleep(20 * time.Millisecond)
		}
	})
}

func TestPipelinesAnswerInOrder(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, db *redis.Client) {
		pipelines := map[string]redis.Pipeliner{"plain": db.Pipeline(), "multi": db.TxPipeline()}
		for key, pipeline := range pipelines {
			counts := make([]*redis.IntCmd, 2000)
			for i := range counts {
				counts[i] = pipeline.Incr(t.Context(), key)
			}
			if _, err := pipeline.Exec(t.Context()); err != nil {
				t.Fatal(err)
			}
			for i, count := range counts {
				expect(t, count, int64(i+1))
			}
		}
	})
}

// increment adds one to a key by reading and writing it, and starts over if another did too.
func increment(ctx context.Context, db *redis.Client, key string) error {
	for {
		err := db.Watch(ctx, func(tx *redis.Tx) error {
			count, err := tx.Get(ctx, key).Int()
			if err != nil {
				return err
			}
			_, err = tx.TxPipelined(ctx, func(pipeline redis.Pipeliner) error {
				return pipeline.Set(ctx, key, count+1, 0).Err()
			})
			return err
		}, key)
		if !errors.Is(err, redis.TxFailedErr) {
			return err
		}
	}
}

func TestCompetingTransactionsLoseNoUpdate(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, db *redis.Client) {
		expect(t, db.Set(t.Context(), "count", 0, 0), "OK")
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() {
				for range 15 {
					if err := increment(t.Context(), db, "count"); err != nil {
						t.Error(err)
					}
				}
			})
		}
		workers.Wait()
		expect(t, db.Get(t.Context(), "count"), "60")
	})
}

func TestScanFindsEveryMatch(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, db *redis.Client) {
		ctx := t.Context()
		users := map[string]string{}
		for i := range 500 {
			users[fmt.Sprint("user:", i)] = "value"
		}
		expect(t, db.MSet(ctx, users), "OK")
		expect(t, db.Set(ctx, "other", "value", 0), "OK")

		found := map[string]string{}
		keys := db.Scan(ctx, 0, "user:*", 0).Iterator()
		for keys.Next(ctx) {
			found[keys.Val()] = valueOf(t, db.Get(ctx, keys.Val()))
		}
		if keys.Err() != nil || !maps.Equal(found, users) {
			t.Fatalf("found %d keys for %d users; error: %v", len(found), len(users), keys.Err())
		}
	})
}
