package tikv

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/tikv/client-go/v2/rawkv"
)

func (s store) key(key string) []byte { return []byte(s.prefix + key) }

// spans takes the start and the end of each range in turn.
func (s store) spans(ends ...string) (ranges []*kvrpcpb.KeyRange) {
	for span := range slices.Chunk(ends, 2) {
		ranges = append(ranges, &kvrpcpb.KeyRange{StartKey: s.key(span[0]), EndKey: s.key(span[1])})
	}
	return ranges
}

func (s store) pairs(value string, keys ...string) (pairs []*kvrpcpb.KvPair) {
	for _, key := range keys {
		pairs = append(pairs, &kvrpcpb.KvPair{Key: s.key(key), Value: []byte(value)})
	}
	return pairs
}

func (s store) put(value string, ttl uint64, keys ...string) {
	s.do(&kvrpcpb.RawBatchPutRequest{Pairs: s.pairs(value, keys...), Ttls: list(ttl)})
}

func (s store) get(key string) string {
	answer := s.do(&kvrpcpb.RawGetRequest{Key: s.key(key)}).(*kvrpcpb.RawGetResponse)
	if answer.NotFound {
		return missing
	}
	return string(answer.Value)
}

func (s store) ttl(key string) uint64 {
	return s.do(&kvrpcpb.RawGetKeyTTLRequest{Key: s.key(key)}).(*kvrpcpb.RawGetKeyTTLResponse).Ttl
}

// rows returns the pairs of a scan or a batch get, as in "a=1 b=2".
func (s store) rows(r request) string {
	var pairs []*kvrpcpb.KvPair
	switch answer := s.do(r).(type) {
	case *kvrpcpb.RawBatchGetResponse:
		pairs = answer.Pairs
	case interface{ GetKvs() []*kvrpcpb.KvPair }:
		pairs = answer.GetKvs()
	}
	var rows []string
	for _, pair := range pairs {
		key, prefixed := strings.CutPrefix(string(pair.Key), s.prefix)
		if !prefixed || pair.Error != nil {
			panic("a malformed pair: " + pair.String())
		}
		rows = append(rows, key+"="+string(pair.Value))
	}
	return strings.Join(rows, " ")
}

func (s store) contents() string {
	return s.rows(&kvrpcpb.RawScanRequest{StartKey: s.key(""), EndKey: s.key("~"), Limit: math.MaxUint32})
}

func (s store) checksum(ranges []*kvrpcpb.KeyRange) rawkv.RawChecksum {
	sum := s.do(&kvrpcpb.RawChecksumRequest{Ranges: ranges}).(*kvrpcpb.RawChecksumResponse)
	return rawkv.RawChecksum{Crc64Xor: sum.Checksum, TotalKvs: sum.TotalKvs, TotalBytes: sum.TotalBytes}
}

// count calls the coprocessor until it has been through all of `ranges`.
func (s store) count(ranges []*kvrpcpb.KeyRange) (total int) {
	var query struct {
		Resume []byte `json:"resume,omitempty"`
	}
	for {
		answer := s.do(&kvrpcpb.RawCoprocessorRequest{
			CoprName: "count", CoprVersionReq: "^1.0", Ranges: ranges, Data: must(json.Marshal(query)),
		})
		var part struct {
			Count  int
			Resume []byte
		}
		check(json.Unmarshal(answer.(*kvrpcpb.RawCoprocessorResponse).Data, &part))
		total += part.Count
		if query.Resume = part.Resume; part.Resume == nil {
			return total
		}
	}
}

// keyRequests has one of each call that names keys.
func keyRequests(key []byte, family string) []request {
	value := []byte("changed")
	return []request{
		&kvrpcpb.RawGetRequest{Cf: family, Key: key},
		&kvrpcpb.RawBatchGetRequest{Cf: family, Keys: list(key)},
		&kvrpcpb.RawGetKeyTTLRequest{Cf: family, Key: key},
		&kvrpcpb.RawCASRequest{Cf: family, Key: key, Value: value, PreviousNotExist: true},
		&kvrpcpb.RawCASRequest{Cf: family, Key: key, Value: value, PreviousValue: []byte("old")},
		&kvrpcpb.RawPutRequest{Cf: family, Key: key, Value: value},
		&kvrpcpb.RawBatchPutRequest{Cf: family, Pairs: list(&kvrpcpb.KvPair{Key: key, Value: value})},
		&kvrpcpb.RawDeleteRequest{Cf: family, Key: key},
		&kvrpcpb.RawBatchDeleteRequest{Cf: family, Keys: list(key)},
	}
}

// rangeRequests has one of each call that names ranges, of those that can name `family`.
func rangeRequests(start, end []byte, family string) []request {
	ranges := list(&kvrpcpb.KeyRange{StartKey: start, EndKey: end})
	requests := []request{
		&kvrpcpb.RawScanRequest{Cf: family, StartKey: start, EndKey: end, Limit: 10},
		&kvrpcpb.RawScanRequest{Cf: family, StartKey: end, EndKey: start, Limit: 10, Reverse: true},
		&kvrpcpb.RawBatchScanRequest{Cf: family, Ranges: ranges, EachLimit: 10},
		&kvrpcpb.RawDeleteRangeRequest{Cf: family, StartKey: start, EndKey: end},
	}
	if family != "" {
		return requests
	}
	return append(requests,
		&kvrpcpb.RawChecksumRequest{Ranges: ranges},
		&kvrpcpb.RawCoprocessorRequest{Ranges: ranges, CoprName: "bytes"},
	)
}

// everyRequest has one of each call, touching `key` alone.
func everyRequest(key []byte, family string) []request {
	return append(keyRequests(key, family), rangeRequests(key, []byte(string(key)+"\x00"), family)...)
}
