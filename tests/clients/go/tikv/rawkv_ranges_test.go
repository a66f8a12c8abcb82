package tikv

import (
	"hash/crc64"
	"slices"
	"testing"

	"github.com/tikv/client-go/v2/rawkv"
)

const (
	belowBound = "\xff"
	aboveBound = bound + "a"
	beyondAll  = bound + "z"
)

// In V1 the last two are in the second region.
var sample = list("a", "a\x00", "b", "c", belowBound, bound, aboveBound)

// Lower and upper ends that fall before, on, between and after the sample's keys.
var sampleRanges = [][2]string{
	{"", ""}, {"", beyondAll}, {"a", "c"}, {"a\x00", "bb"}, {"b", ""}, {"d", "e"},
	{"b", bound}, {"b", aboveBound}, {bound, beyondAll}, {aboveBound, ""},
}

// splitSample returns the sample's keys inside and outside a range.
func splitSample(span [2]string) (inside, outside []string) {
	for _, key := range sample {
		if key >= span[0] && (span[1] == "" || key < span[1]) {
			inside = append(inside, key)
		} else {
			outside = append(outside, key)
		}
	}
	return inside, outside
}

func TestScans(t *testing.T) {
	inEachKeyspace(t, func(t *testing.T, db client) {
		db.fill(sample...)
		for _, span := range sampleRanges {
			lower, upper := []byte(span[0]), []byte(span[1])
			ascending, _ := splitSample(span)
			descending := slices.Clone(ascending)
			slices.Reverse(descending)
			for limit := 1; limit <= len(sample)+1; limit++ {
				count := min(limit, len(ascending))
				keys, values, err := db.Scan(db.ctx, lower, upper, limit)
				expect(t, textsOf(must(keys, err)), ascending[:count])
				expect(t, values, keys)
				// The client sends no reverse scan that lacks an upper end.
				if len(upper) > 0 {
					keys, values, err = db.ReverseScan(db.ctx, upper, lower, limit)
					expect(t, textsOf(must(keys, err)), descending[:count])
					expect(t, values, keys)
				}
			}
		}
		keys, values, err := db.Scan(db.ctx, nil, nil, 2, rawkv.ScanKeyOnly())
		expect(t, textsOf(must(keys, err)), sample[:2])
		expect(t, textsOf(values), list("", ""))
	})
}

// A client that has yet to learn of the first region finds it through GetPrevRegion.
func TestReverseScanFromTheBoundWithAColdCache(t *testing.T) {
	connect(t).fill(sample...)
	keys, _, err := connect(t).ReverseScan(t.Context(), []byte(bound), nil, 2)
	expect(t, textsOf(must(keys, err)), list(belowBound, "c"))
}

func TestTheLargestPageIsFull(t *testing.T) {
	db := connect(t)
	keys := numbered("key:", rawkv.MaxRawKVScanLimit+1)
	db.fill(keys...)
	expect(t, db.keys(), keys[:rawkv.MaxRawKVScanLimit])
}

func TestDeleteRange(t *testing.T) {
	inEachKeyspace(t, func(t *testing.T, db client) {
		for _, span := range sampleRanges {
			db.fill(sample...)
			check(db.DeleteRange(db.ctx, []byte(span[0]), []byte(span[1])))
			_, outside := splitSample(span)
			expect(t, db.keys(), outside)
		}
	})
}

func checksumOf(prefix string, keys []string, value string) (sum rawkv.RawChecksum) {
	for _, key := range keys {
		pair := []byte(prefix + key + value)
		sum.Crc64Xor ^= crc64.Checksum(pair, crc64.MakeTable(crc64.ECMA))
		sum.TotalKvs++
		sum.TotalBytes += uint64(len(pair))
	}
	return sum
}

func TestChecksumCoversKeysAndValuesButNotDeadlines(t *testing.T) {
	const value = "long enough to fill several words of the CRC"
	inEachKeyspace(t, func(t *testing.T, db client) {
		for index, key := range sample {
			db.put(key, value, uint64(index)*hour)
		}
		for _, span := range sampleRanges {
			inside, _ := splitSample(span)
			got := must(db.Checksum(db.ctx, []byte(span[0]), []byte(span[1])))
			expect(t, got, checksumOf(db.prefix, inside, value))
		}
	})
}
