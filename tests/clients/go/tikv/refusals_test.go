package tikv

import (
	"slices"
	"strings"
	"testing"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"google.golang.org/grpc/status"
)

// expectRefusal wants each request to fail in the one way that a client reports at once: in
// `error`, or where the reply has none, in the status. A status would end a whole batch stream,
// so there it is the region error that the Go client does not retry.
func (s store) expectRefusal(t *testing.T, part string, requests ...request) {
	t.Helper()
	for _, r := range requests {
		answer, err := s.call(r)
		var complaint string
		if _, hasField := answer.(replyWithError); hasField {
			complaint = errorIn(answer)
		} else if !s.batched {
			complaint = status.Convert(err).Message()
		} else if err == nil && answer.GetRegionError().GetRaftEntryTooLarge() != nil {
			complaint = answer.GetRegionError().Message
		}
		if !strings.Contains(complaint, part) {
			t.Errorf("%s %.200v: got %.200v and the status %v, want a complaint with %q",
				methodOf(r), r, answer, err, part)
		}
	}
}

func TestInconsistentRequestsChangeNothing(t *testing.T) {
	inEachVersionAndTransport(t, func(t *testing.T, s store) {
		s.put("old", 0, "key")
		s.expectRefusal(t, "Cf", everyRequest(s.key("key"), "nonesuch")...) // InvalidCf or CfDeprecated.

		pairs := s.pairs("changed", "key", "other", "third")
		s.expectRefusal(t, "TtlLenNotEqualsToPairs",
			&kvrpcpb.RawBatchPutRequest{Pairs: pairs, Ttls: make([]uint64, 2)},
			&kvrpcpb.RawBatchPutRequest{Pairs: pairs, Ttls: make([]uint64, 4)},
		)

		tooMany := slices.Repeat(s.spans("a", "z"), 10241)
		s.expectRefusal(t, "range",
			&kvrpcpb.RawDeleteRangeRequest{StartKey: s.key("z"), EndKey: s.key("a")},
			&kvrpcpb.RawBatchScanRequest{Ranges: s.spans("a", "z", "z", "a"), EachLimit: 1},
			&kvrpcpb.RawBatchScanRequest{Ranges: s.spans("a", "z"), EachLimit: 1, Reverse: true},
			&kvrpcpb.RawBatchScanRequest{Ranges: tooMany, EachLimit: 1},
			&kvrpcpb.RawChecksumRequest{Ranges: tooMany},
			&kvrpcpb.RawCoprocessorRequest{Ranges: tooMany, CoprName: "count"},
		)

		all := s.spans("a", "z")
		s.expectRefusal(t, "nonesuch",
			&kvrpcpb.RawCoprocessorRequest{Ranges: all, CoprName: "nonesuch"},
			&kvrpcpb.RawCoprocessorRequest{Ranges: all, CoprName: "count", Data: []byte(`{"nonesuch":1}`)},
		)
		s.expectRefusal(t, "version",
			&kvrpcpb.RawCoprocessorRequest{Ranges: all, CoprName: "count", CoprVersionReq: "^2"})
		expect(t, s.contents(), "key=old")
	})
}

func TestAKeyOverTheLimitIsRefusedOrAbsent(t *testing.T) {
	inEachVersionAndTransport(t, func(t *testing.T, s store) {
		requests := keyRequests(s.key(strings.Repeat("k", maxKeyBytes+1)), "")
		for index, r := range requests {
			if strings.Contains(methodOf(r), "Get") {
				expect(t, s.do(r), s.do(keyRequests(s.key("absent"), "")[index]))
			} else {
				s.expectRefusal(t, "KeyTooLarge", r)
			}
		}
		expect(t, s.contents(), "")
	})
}

func TestV2RequestsMustStayInOneKeyspace(t *testing.T) {
	onEachTransport(t, func(t *testing.T, v1 store) {
		s, next := v1.inKeyspace(0), v1.inKeyspace(1)
		s.put("old", 0, "key")
		next.put("old", 0, "key")

		s.expectRefusal(t, "column famil", everyRequest(s.key("key"), "lock")...)
		for _, key := range bytesOf("key without a prefix", "r\x00", "x\x00\x00\x00key") {
			s.expectRefusal(t, "key", everyRequest(key, "")...)
		}
		unknown := v1.inKeyspace(999)
		unknown.expectRefusal(t, "keyspace", everyRequest(unknown.key("key"), "")...)
		s.expectRefusal(t, "keyspace", rangeRequests(s.key("a"), next.key("z"), "")...)

		expect(t, list(s.contents(), next.contents(), v1.contents()), list("key=old", "key=old", ""))
	})
}

// A short page would tell the client that the range has no more keys.
func TestAReplyOverTheLimitIsAnErrorNotAShortPage(t *testing.T) {
	const copies = 256<<20/maxValueBytes + 1
	s := openStore(t)
	keys, value := numbered("key:", copies), strings.Repeat("v", maxValueBytes)
	for _, key := range keys {
		s.put(value, 0, key)
	}
	for _, s.batched = range list(false, true) {
		s.expectRefusal(t, "256",
			&kvrpcpb.RawScanRequest{Limit: copies},
			&kvrpcpb.RawBatchScanRequest{Ranges: slices.Repeat(s.spans("", "z"), copies), EachLimit: 1},
			&kvrpcpb.RawBatchGetRequest{Keys: bytesOf(keys...)},
		)
	}
	expect(t, s.rows(&kvrpcpb.RawScanRequest{Limit: copies, KeyOnly: true}), strings.Join(keys, "= ")+"=")
}
