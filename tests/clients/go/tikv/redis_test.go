package tikv

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/redis/go-redis/v9"
)

func connectToRedis(t *testing.T, database int) *redis.Client {
	db := redis.NewClient(&redis.Options{Addr: setting("EBBKV_REDIS_ADDR"), DB: database})
	t.Cleanup(func() { db.Close() })
	return db
}

func TestRedisSeesTheSameKeysAndDeadlines(t *testing.T) {
	ctx := t.Context()
	for database, db := range map[int]client{0: connect(t), 7: connectTo(t, "redis-7")} {
		other := connectToRedis(t, database)
		before := must(other.Time(ctx).Result()).Truncate(time.Millisecond)
		db.put("from TiKV", "first", hour)
		after := must(other.Time(ctx).Result())
		expect(t, must(other.Get(ctx, "from TiKV").Result()), "first")
		deadline := time.UnixMilli(must(other.Do(ctx, "PEXPIRETIME", "from TiKV").Int64()))
		if written := deadline.Add(-time.Hour); written.Before(before) || written.After(after) {
			t.Fatalf("an hour from between %v and %v ends at %v", before, after, deadline)
		}

		check(other.Set(ctx, "from TiKV", "second", redis.KeepTTL).Err())
		expect(t, db.get("from TiKV"), "second")
		expectTTL(t, db.ttl("from TiKV"), hour)
		check(other.Persist(ctx, "from TiKV").Err())
		expect(t, db.ttl("from TiKV"), 0)

		check(other.Set(ctx, "from Redis", "", 24*time.Hour).Err())
		expectTTL(t, db.ttl("from Redis"), day)
		check(other.PExpire(ctx, "from Redis", time.Millisecond).Err())
		waitUntil(t, "the key expires", func() bool { return db.get("from Redis") == missing })

		expect(t, must(other.DBSize(ctx).Result()), 1)
		check(db.DeleteRange(ctx, nil, nil))
		expect(t, must(other.DBSize(ctx).Result()), 0)
	}
}

func TestRedisSeesTheDeadlineOfASwap(t *testing.T) {
	s := openStore(t)
	s.do(&kvrpcpb.RawCASRequest{Key: s.key("key"), PreviousNotExist: true, Ttl: hour})
	expectTTL(t, must(connectToRedis(t, 0).Do(t.Context(), "TTL", "key").Uint64()), hour)
}

func TestAWriteAbortsARedisTransactionThatWatchesTheKey(t *testing.T) {
	ctx, db, other := t.Context(), connect(t), connectToRedis(t, 0)
	for _, interfere := range []func(){
		func() { db.put("key", "theirs", 0) },
		func() { check(db.DeleteRange(ctx, []byte("k"), []byte("l"))) },
	} {
		err := other.Watch(ctx, func(watching *redis.Tx) error {
			interfere()
			_, err := watching.TxPipelined(ctx, func(queued redis.Pipeliner) error {
				return queued.Set(ctx, "key", "ours", 0).Err()
			})
			return err
		}, "key")
		expect[error](t, err, redis.TxFailedErr)
	}
}

func TestSwapsAndRedisIncrementsLoseNoUpdate(t *testing.T) {
	const increments = 100
	db, other := connect(t), connectToRedis(t, 0)
	db.SetAtomicForCAS(true)
	db.put("counter", "0", 0)
	var group sync.WaitGroup
	group.Go(func() {
		for range increments {
			check(other.Incr(t.Context(), "counter").Err())
		}
	})
	db.increment("counter", increments)
	group.Wait()
	expect(t, db.get("counter"), strconv.Itoa(2*increments))
}
