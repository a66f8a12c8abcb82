package tikv

// The node of these tests does not reclaim, so expired keys stay in its way.

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
)

func TestAnExpiredKeyAnswersLikeOneNeverWritten(t *testing.T) {
	// Each request gets keys of its own, as some of them write.
	calls := len(everyRequest(nil, ""))
	stores := map[string]store{}
	v1 := openStore(t)
	for _, s := range list(v1, v1.inKeyspace(0)) {
		for _, s.batched = range list(false, true) {
			name := fmt.Sprintf("%v batched=%v", s.header.ApiVersion, s.batched)
			stores[name] = s
			s.put("old", 1, numbered("expired "+name, calls)...)
		}
	}
	v1.put("", 1, "last")
	waitUntil(t, "the keys expire", func() bool { return v1.get("last") == missing })

	for name, s := range stores {
		t.Run(name, func(t *testing.T) {
			outcomes := func(prefix string) (all []string) {
				for index, key := range numbered(prefix+name, calls) {
					r := everyRequest(s.key(key), "")[index]
					outcome := fmt.Sprintln(methodOf(r), s.do(r), "leaves", s.get(key), s.ttl(key))
					all = append(all, outcome)
				}
				return all
			}
			expired, unwritten := outcomes("expired "), outcomes("unwritten ")
			for index := range calls {
				expect(t, expired[index], unwritten[index])
			}
		})
	}
}

func TestAPageIsFullHoweverManyExpiredKeysComeFirst(t *testing.T) {
	// More than one call to the coprocessor goes through.
	expired := numbered("m", 300_000)
	s := openStore(t)
	s.put("", 0, "a", "b", "y", "z")
	for keys := range slices.Chunk(expired, 50_000) {
		s.put("", 1, keys...)
	}
	waitUntil(t, "the keys expire", func() bool { return s.get(expired[len(expired)-1]) == missing })

	for _, s.batched = range list(false, true) {
		expect(t, s.rows(&kvrpcpb.RawScanRequest{Limit: 3}), "a= b= y=")
		expect(t, s.rows(&kvrpcpb.RawScanRequest{StartKey: s.key("y"), Limit: 2, Reverse: true}), "b= a=")
		expect(t, s.rows(&kvrpcpb.RawBatchScanRequest{Ranges: s.spans("c", "~"), EachLimit: 2}), "y= z=")
		expect(t, s.count(s.spans("", "")), 4)
	}
	expect(t, s.checksum(s.spans("", "")), checksumOf("", list("a", "b", "y", "z"), ""))
}
