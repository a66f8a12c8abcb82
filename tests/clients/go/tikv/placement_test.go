package tikv

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/pingcap/kvproto/pkg/metapb"
	"github.com/pingcap/kvproto/pkg/pdpb"
	pd "github.com/tikv/pd/client"
	"github.com/tikv/pd/client/clients/router"
	"github.com/tikv/pd/client/opt"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const firstRegion, secondRegion, noRegion = ".." + bound, bound + "..", "none"

func connectToPD(t *testing.T, options ...opt.ClientOption) pd.Client {
	placement := must(pd.NewClientWithContext(t.Context(), list(address), pd.SecurityOption{}, options...))
	t.Cleanup(placement.Close)
	return placement
}

func spanOf(region *metapb.Region) string {
	if region == nil {
		return noRegion
	}
	return string(region.StartKey) + ".." + string(region.EndKey)
}

// spansOf also checks that each region is led by its only peer, on the only store.
func spansOf(t *testing.T, regions ...*router.Region) (spans []string) {
	t.Helper()
	for _, region := range regions {
		if region == nil {
			spans = append(spans, noRegion)
			continue
		}
		expect(t, region.Meta.Peers, list(region.Leader))
		expect(t, region.Leader.StoreId, 1)
		spans = append(spans, spanOf(region.Meta))
	}
	return spans
}

func TestMembersAndStores(t *testing.T) {
	ctx, placement := t.Context(), connectToPD(t)
	members := must(placement.GetAllMembers(ctx))
	expect(t, len(members), 1)
	expect(t, members[0].ClientUrls, list("http://"+address))
	expect(t, placement.GetLeaderURL(), "http://"+address)

	store := must(placement.GetStore(ctx, 1))
	expect(t, store.Address, address)
	expect(t, store.State, metapb.StoreState_Up)
	expect(t, must(placement.GetAllStores(ctx)), list(store))

	// The region cache tells a removed store from a failed lookup by these words.
	_, err := placement.GetStore(ctx, 2)
	expectError(t, err, "invalid store ID")
	expectError(t, err, "not found")

	response := must(http.Get("http://" + store.StatusAddress + "/config"))
	defer response.Body.Close()
	var settings struct{ Storage map[string]any }
	check(json.NewDecoder(response.Body).Decode(&settings))
	expect(t, settings.Storage, map[string]any{"api-version": 1.0, "enable-ttl": true})
}

func TestTheNodeGoesByTheNameThatWasDialled(t *testing.T) {
	name := strings.Replace(address, "127.0.0.1", "localhost", 1)
	placement := must(pd.NewClientWithContext(t.Context(), list(name), pd.SecurityOption{}))
	defer placement.Close()
	expect(t, placement.GetLeaderURL(), "http://"+name)
	expect(t, must(placement.GetStore(t.Context(), 1)).Address, name)
}

func TestRegionLookups(t *testing.T) {
	ctx := t.Context()
	// With the router, as in later clients by default, all three go through QueryRegion.
	for _, placement := range list(connectToPD(t), connectToPD(t, opt.WithEnableRouterClient(true))) {
		for key, want := range map[string][]string{
			"":         {firstRegion, noRegion},
			belowBound: {firstRegion, noRegion},
			bound:      {secondRegion, firstRegion},
			aboveBound: {secondRegion, firstRegion},
		} {
			region := must(placement.GetRegion(ctx, []byte(key)))
			expect(t, spansOf(t, region, must(placement.GetPrevRegion(ctx, []byte(key)))), want)
			expect(t, must(placement.GetRegionByID(ctx, region.Meta.Id)).Meta, region.Meta)
		}
		expect(t, must(placement.GetRegionByID(ctx, 999)), nil)
	}
}

func TestQueryRegionAnswersEachKeyInOrder(t *testing.T) {
	stream := must(pdpb.NewPDClient(dial(t)).QueryRegion(t.Context()))
	check(stream.Send(&pdpb.QueryRegionRequest{
		Keys: bytesOf(bound, "a", bound), PrevKeys: bytesOf("a", bound), Ids: list[uint64](999),
	}))
	reply := must(stream.Recv())
	var spans []string
	for _, id := range append(reply.KeyIdMap, reply.PrevKeyIdMap...) {
		spans = append(spans, spanOf(reply.RegionsById[id].GetRegion()))
	}
	expect(t, spans, list(secondRegion, firstRegion, secondRegion, noRegion, firstRegion))
}

func TestRegionScans(t *testing.T) {
	ctx, placement := t.Context(), connectToPD(t)
	// client-go's own tests ask for splits, and stop if the call itself fails.
	if reply := must(placement.SplitRegions(ctx, bytesOf("m"))); reply.Header.Error == nil {
		t.Fatalf("a node alone claims to split: %v", reply)
	}
	for _, scan := range []struct {
		start, end string
		limit      int
		want       []string
	}{
		{"", "", 0, list(firstRegion, secondRegion)},
		{"", "", 1, list(firstRegion)},
		{"a", bound, 10, list(firstRegion)},
		{"a", aboveBound, 10, list(firstRegion, secondRegion)},
		{bound, "", 10, list(secondRegion)},
	} {
		start, end := []byte(scan.start), []byte(scan.end)
		expect(t, spansOf(t, must(placement.ScanRegions(ctx, start, end, scan.limit))...), scan.want)
		ranges := list(router.KeyRange{StartKey: start, EndKey: end})
		expect(t, spansOf(t, must(placement.BatchScanRegions(ctx, ranges, scan.limit))...), scan.want)
	}
	sharingARegion := []router.KeyRange{{EndKey: []byte("a")}, {StartKey: []byte("b")}}
	regions := must(placement.BatchScanRegions(ctx, sharingARegion, 10))
	expect(t, spansOf(t, regions...), list(firstRegion, secondRegion))
}

func TestWhatClientsAskAtTheStart(t *testing.T) {
	info := must(pdpb.NewPDClient(dial(t)).GetClusterInfo(t.Context(), &pdpb.GetClusterInfoRequest{}))
	expect(t, info.ServiceModes, list(pdpb.ServiceMode_PD_SVC_MODE))
	expect(t, must(connectToPD(t).Get(t.Context(), []byte("/ms/"), opt.WithPrefix())).Kvs, nil)
}

func TestAnotherClustersClientLearnsOnlyTheMembers(t *testing.T) {
	ctx, stub := t.Context(), pdpb.NewPDClient(dial(t))
	ours := connectToPD(t).GetClusterID(ctx)
	theirs := &pdpb.RequestHeader{ClusterId: ours + 1}
	expect(t, must(stub.GetMembers(ctx, &pdpb.GetMembersRequest{Header: theirs})).Header.ClusterId, ours)

	timestamps, regions := must(stub.Tso(ctx)), must(stub.QueryRegion(ctx))
	check(timestamps.Send(&pdpb.TsoRequest{Header: theirs, Count: 1}))
	check(regions.Send(&pdpb.QueryRegionRequest{Header: theirs}))
	for _, code := range list(
		codeOf(timestamps.Recv()),
		codeOf(regions.Recv()),
		codeOf(stub.GetRegion(ctx, &pdpb.GetRegionRequest{Header: theirs})),
		codeOf(stub.ScanRegions(ctx, &pdpb.ScanRegionsRequest{Header: theirs})),
		codeOf(stub.GetAllStores(ctx, &pdpb.GetAllStoresRequest{Header: theirs})),
	) {
		expect(t, code, codes.FailedPrecondition)
	}
}

func codeOf(_ any, err error) codes.Code { return status.Code(err) }
