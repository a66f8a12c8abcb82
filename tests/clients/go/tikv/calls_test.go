package tikv

import (
	"testing"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/pdpb"
	"google.golang.org/protobuf/encoding/protowire"
)

func TestCallsOnKeys(t *testing.T) {
	inEachVersionAndTransport(t, func(t *testing.T, s store) {
		s.do(&kvrpcpb.RawPutRequest{Key: s.key("a"), Value: []byte("1"), Ttl: hour, ForCas: true})
		expect(t, s.get("a"), "1")
		expectTTL(t, s.ttl("a"), hour)

		twice := append(s.pairs("overwritten", "b"), s.pairs("2", "b", "c", "d", "e", "f")...)
		s.do(&kvrpcpb.RawBatchPutRequest{Pairs: twice})
		keys := list(s.key("b"), s.key("absent"), s.key("a"))
		expect(t, s.rows(&kvrpcpb.RawBatchGetRequest{Keys: keys}), "b=2 a=1")

		s.do(&kvrpcpb.RawDeleteRequest{Key: s.key("c")})
		expect(t, s.get("c"), missing)
		s.do(&kvrpcpb.RawBatchDeleteRequest{Keys: keys})
		s.do(&kvrpcpb.RawDeleteRangeRequest{StartKey: s.key("e"), EndKey: s.key("f")})

		s.do(&kvrpcpb.RawDeleteRangeRequest{StartKey: s.key("d"), EndKey: s.key("d")})
		s.do(&kvrpcpb.RawBatchPutRequest{})
		s.do(&kvrpcpb.RawBatchDeleteRequest{})
		expect(t, s.rows(&kvrpcpb.RawBatchGetRequest{}), "")
		expect(t, s.contents(), "d=2 f=2")
	})
}

func TestV1TTLIsV1(t *testing.T) {
	v1 := openStore(t)
	withTTL := v1
	withTTL.header.ApiVersion = kvrpcpb.APIVersion_V1TTL
	withTTL.put("value", hour, "key")
	expectTTL(t, v1.ttl("key"), hour)
}

func TestTheTTLsOfABatch(t *testing.T) {
	onEachTransport(t, func(t *testing.T, s store) {
		pairs := s.pairs("", "a", "b")
		for _, batch := range []struct{ ttls, want []uint64 }{
			{list[uint64](hour, day), list[uint64](hour, day)},
			{list[uint64](hour), list[uint64](hour, hour)},
			{nil, list[uint64](0, 0)},
		} {
			// TiKV ignores the older field, Ttl.
			s.do(&kvrpcpb.RawBatchPutRequest{Pairs: pairs, Ttls: batch.ttls, Ttl: 2 * day})
			expectTTL(t, s.ttl("a"), batch.want[0])
			expectTTL(t, s.ttl("b"), batch.want[1])
		}
	})
}

func TestASwapCanSetATTLOrDelete(t *testing.T) {
	// `delete` is newer than these stubs.
	deleteField := protowire.AppendVarint(protowire.AppendTag(nil, 8, protowire.VarintType), 1)
	v1 := openStore(t)
	for _, s := range list(v1, v1.inKeyspace(0)) {
		try := func(expected string, r kvrpcpb.RawCASRequest) swap {
			r.Key, r.PreviousValue, r.Value = s.key("key"), []byte(expected), []byte("new")
			answer := s.do(&r).(*kvrpcpb.RawCASResponse)
			return swap{string(answer.PreviousValue), answer.Succeed}
		}
		s.put("old", day, "key")
		expect(t, try("other", kvrpcpb.RawCASRequest{Ttl: hour}), swap{"old", false})
		expectTTL(t, s.ttl("key"), day)
		expect(t, try("old", kvrpcpb.RawCASRequest{Ttl: hour}), swap{"old", true})
		expectTTL(t, s.ttl("key"), hour)

		for _, step := range []struct{ expected, leaves string }{{"old", "new"}, {"new", missing}} {
			got := try(step.expected, kvrpcpb.RawCASRequest{XXX_unrecognized: deleteField})
			expect(t, got, swap{"new", step.leaves == missing})
			expect(t, s.get("key"), step.leaves)
		}
	}
}

func TestCallsOnRanges(t *testing.T) {
	type scan = kvrpcpb.RawScanRequest
	type batchScan = kvrpcpb.RawBatchScanRequest
	inEachVersionAndTransport(t, func(t *testing.T, s store) {
		s.put("1", 0, "a", "b", "c", "d", "e")
		b, e := s.key("b"), s.key("e")
		for r, want := range map[request]string{
			&scan{StartKey: b, EndKey: e, Limit: 9}:                "b=1 c=1 d=1",
			&scan{StartKey: b, EndKey: e, Limit: 2, KeyOnly: true}: "b= c=",
			&scan{StartKey: e, EndKey: b, Limit: 9, Reverse: true}: "d=1 c=1 b=1",
			&scan{StartKey: b, EndKey: e, Limit: 0}:                "",
			&scan{StartKey: b, EndKey: b, Limit: 9}:                "",

			&batchScan{Ranges: s.spans("a", "b", "c", "z"), EachLimit: 2}:                "a=1 c=1 d=1",
			&batchScan{Ranges: s.spans("d", "e", "a", "z"), EachLimit: 1, KeyOnly: true}: "d= a=",
			&batchScan{Ranges: s.spans("z", "c", "b", "a"), EachLimit: 2, Reverse: true}: "e=1 d=1 a=1",
			&batchScan{Ranges: s.spans("a", "z"), EachLimit: 0}:                          "",
		} {
			if got := s.rows(r); got != want {
				t.Errorf("%s %v: got %q, want %q", methodOf(r), r, got, want)
			}
		}

		sum := s.checksum(s.spans("a", "b", "d", "z"))
		expect(t, sum, checksumOf(s.prefix, list("a", "d", "e"), "1"))
		expect(t, s.count(s.spans("a", "c", "b", "d")), 3)
	})
}

// As in TiKV, a range of a batch scan that has no end stops where the next one starts.
func TestOpenRangesInABatchScan(t *testing.T) {
	s := openStore(t)
	s.put("", 0, "a", "b", "c", "d")
	r := &kvrpcpb.RawBatchScanRequest{Ranges: s.spans("a", "", "c", ""), EachLimit: 9}
	expect(t, s.rows(r), "a= b= c= d=")
}

func TestARegionAnswersOnlyForItsOwnKeys(t *testing.T) {
	first := openStore(t)
	second := first
	second.header = headerFor(must(pdpb.NewPDClient(dial(t)).GetRegion(
		t.Context(), &pdpb.GetRegionRequest{RegionKey: []byte(bound)})))
	first.put("", 0, "a")
	second.put("", 0, bound)

	expect(t, first.rows(&kvrpcpb.RawScanRequest{Limit: 9}), "a=")
	expect(t, first.rows(&kvrpcpb.RawBatchScanRequest{Ranges: first.spans("", ""), EachLimit: 9}), "a=")
	expect(t, first.count(first.spans("", "")), 1)
	downwards := &kvrpcpb.RawScanRequest{StartKey: []byte(beyondAll), Limit: 9, Reverse: true}
	expect(t, second.rows(downwards), bound+"=")
}
