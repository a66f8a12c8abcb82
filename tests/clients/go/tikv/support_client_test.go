package tikv

import (
	"context"
	"strconv"
	"testing"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/tikv/client-go/v2/rawkv"
)

// What get returns for a key that is not there.
const missing = "(missing)"

// client is the real client, with shorthands that take strings and expect no error.
type client struct {
	*rawkv.Client
	ctx context.Context
	// What the client puts before each key.
	prefix string
}

func connect(t *testing.T, options ...rawkv.ClientOpt) client {
	options = append(options, rawkv.WithSecurity(security))
	raw := must(rawkv.NewClientWithOpts(t.Context(), list(address), options...))
	t.Cleanup(func() { raw.Close() })
	return client{Client: raw, ctx: t.Context()}
}

func connectTo(t *testing.T, keyspace string) client {
	db := connect(t, rawkv.WithAPIVersion(kvrpcpb.APIVersion_V2), rawkv.WithKeyspace(keyspace))
	db.prefix = prefixOf(must(db.GetPDClient().LoadKeyspace(db.ctx, keyspace)).Id)
	return db
}

func prefixOf(id uint32) string { return string([]byte{'r', byte(id >> 16), byte(id >> 8), byte(id)}) }

// inEachKeyspace runs test three times at once, so each run also shows that the others' keys
// stay out of its way.
func inEachKeyspace(t *testing.T, test func(t *testing.T, db client)) {
	ebbkv(t, "keyspace", "create", "named")
	for name, db := range map[string]client{
		"V1":         connect(t),
		"V2 DEFAULT": connectTo(t, "DEFAULT"),
		"V2 named":   connectTo(t, "named"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, db)
		})
	}
}

func shown(value []byte) string {
	if value == nil {
		return missing
	}
	return string(value)
}

func (c client) get(key string, options ...rawkv.RawOption) string {
	return shown(must(c.Get(c.ctx, []byte(key), options...)))
}

func (c client) put(key, value string, ttl uint64, options ...rawkv.RawOption) {
	check(c.PutWithTTL(c.ctx, []byte(key), []byte(value), ttl, options...))
}

// fill gives each key itself as its value.
func (c client) fill(keys ...string) { check(c.BatchPut(c.ctx, bytesOf(keys...), bytesOf(keys...))) }

// ttl is for a key that exists.
func (c client) ttl(key string) uint64 { return *must(c.GetKeyTTL(c.ctx, []byte(key))) }

func (c client) keys(options ...rawkv.RawOption) []string {
	keys, _, err := c.Scan(c.ctx, nil, nil, rawkv.MaxRawKVScanLimit, options...)
	return textsOf(must(keys, err))
}

type swap struct {
	previous  string
	succeeded bool
}

func (c client) swap(key, expected, value string) swap {
	previous := []byte(expected)
	if expected == missing {
		previous = nil
	}
	previous, succeeded, err := c.CompareAndSwap(c.ctx, []byte(key), previous, []byte(value))
	return swap{shown(must(previous, err)), succeeded}
}

func (c client) increment(key string, times int) {
	for times > 0 {
		seen := c.get(key)
		if c.swap(key, seen, strconv.Itoa(must(strconv.Atoi(seen))+1)).succeeded {
			times--
		}
	}
}
