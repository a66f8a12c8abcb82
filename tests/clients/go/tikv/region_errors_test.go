package tikv

import (
	"strings"
	"testing"

	"github.com/pingcap/kvproto/pkg/errorpb"
	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/metapb"
	"google.golang.org/grpc/codes"
)

func (s store) regionError(t *testing.T, r request) *errorpb.Error {
	t.Helper()
	answer := must(s.call(r))
	found := answer.GetRegionError()
	if found == nil {
		t.Fatalf("%s got no region error: %.500v", methodOf(r), answer)
	}
	return found
}

func TestAMisaddressedRequestGetsARegionError(t *testing.T) {
	inEachVersionAndTransport(t, func(t *testing.T, s store) {
		s.put("old", 0, "key")
		peer, epoch := s.header.Peer, s.header.RegionEpoch
		region, storeID, peerID, version, cluster := s, s, s, s, s
		region.header.RegionId = 999
		storeID.header.Peer = &metapb.Peer{Id: peer.Id, StoreId: 999}
		peerID.header.Peer = &metapb.Peer{Id: 999, StoreId: peer.StoreId}
		version.header.RegionEpoch = &metapb.RegionEpoch{ConfVer: epoch.ConfVer, Version: epoch.Version + 1}
		cluster.header.ClusterId++

		for _, r := range everyRequest(s.key("key"), "") {
			expect(t, region.regionError(t, r).RegionNotFound, &errorpb.RegionNotFound{RegionId: 999})
			expect(t, storeID.regionError(t, r).StoreNotMatch,
				&errorpb.StoreNotMatch{RequestStoreId: 999, ActualStoreId: peer.StoreId})
			expect(t, peerID.regionError(t, r).MismatchPeerId,
				&errorpb.MismatchPeerId{RequestPeerId: 999, StorePeerId: peer.Id})
			current := version.regionError(t, r).EpochNotMatch.CurrentRegions[0]
			expect(t, spanOf(current), firstRegion)
			expect(t, current.RegionEpoch, epoch)
			expect(t, codeOf(cluster.call(r)), codes.InvalidArgument)
		}
		expect(t, s.contents(), "key=old")
	})
}

func TestWhatTiKVDoesNotCompareIsAccepted(t *testing.T) {
	s := openStore(t)
	s.header.ClusterId = 0
	s.header.RegionEpoch.ConfVer++
	s.put("value", 0, "key")
	expect(t, s.get("key"), "value")
}

func TestAKeyOfAnotherRegionIsRefused(t *testing.T) {
	db := connect(t)
	db.put(bound, "old", 0)
	onEachTransport(t, func(t *testing.T, s store) {
		s.put("old", 0, "key")
		for _, r := range append(keyRequests(s.key(bound), ""),
			&kvrpcpb.RawBatchPutRequest{Pairs: s.pairs("changed", "key", bound)},
			&kvrpcpb.RawBatchDeleteRequest{Keys: bytesOf("key", bound)},
		) {
			expect(t, s.regionError(t, r).KeyNotInRegion, &errorpb.KeyNotInRegion{
				Key: s.key(bound), RegionId: s.header.RegionId, EndKey: s.key(bound),
			})
		}
		expect(t, list(db.get("key"), db.get(bound)), list("old", "old"))
	})
}

func TestAWriteOverTheLimitIsTooLargeAnEntry(t *testing.T) {
	onEachTransport(t, func(t *testing.T, s store) {
		s.put("old", 0, "a")
		half := strings.Repeat("v", maxValueBytes/2)
		longKeys := numbered(strings.Repeat("k", maxKeyBytes/2), 2100)
		for _, r := range []request{
			&kvrpcpb.RawPutRequest{Key: s.key("a"), Value: make([]byte, 3*maxValueBytes)},
			&kvrpcpb.RawBatchPutRequest{Pairs: s.pairs(half, "a", "b", "c")},
			&kvrpcpb.RawBatchDeleteRequest{Keys: bytesOf(append(longKeys, "a")...)},
		} {
			if found := s.regionError(t, r); found.RaftEntryTooLarge.GetEntrySize() <= maxValueBytes {
				t.Errorf("%s got %v", methodOf(r), found)
			}
		}
		expect(t, s.contents(), "a=old")
	})
}
