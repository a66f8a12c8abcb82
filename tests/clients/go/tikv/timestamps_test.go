package tikv

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pingcap/kvproto/pkg/pdpb"
	"github.com/tikv/client-go/v2/oracle"
	pd "github.com/tikv/pd/client"
)

const maxTimestampCount = 1<<18 - 1

func timestampFrom(t *testing.T, placement pd.Client) (uint64, error) {
	physical, logical, err := placement.GetTS(t.Context())
	return oracle.ComposeTS(physical, logical), err
}

// expectTimestampsAfter returns the last of the reply's timestamps, which is the one it names.
// A client counts back from there within the logical part alone.
func expectTimestampsAfter(t *testing.T, previous uint64, reply *pdpb.TsoResponse, count uint32) uint64 {
	t.Helper()
	expect(t, reply.Count, count)
	last := reply.Timestamp
	first := last.Logical - int64(count) + 1
	if first < 0 || last.Logical > maxTimestampCount || oracle.ComposeTS(last.Physical, first) <= previous {
		t.Fatalf("%v follows the timestamp %d", reply, previous)
	}
	return oracle.ComposeTS(last.Physical, last.Logical)
}

func TestTimestampsAreUniqueAndFollowTheClock(t *testing.T) {
	const callers, calls = 8, 200
	clients := list(connectToPD(t), connectToPD(t))
	taken := make([][]uint64, callers)
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			for range calls {
				taken[caller] = append(taken[caller], must(timestampFrom(t, clients[caller%2])))
			}
		})
	}
	group.Wait()
	for _, own := range taken {
		expect(t, slices.IsSorted(own), true)
	}
	all := slices.Concat(taken...)
	slices.Sort(all)
	expect(t, len(slices.Compact(all)), callers*calls)
	if at := oracle.GetTimeFromTS(all[0]); time.Since(at).Abs() > patience {
		t.Fatalf("the first timestamp is from %v", at)
	}
}

func TestATimestampCountOutOfRangeIsRefused(t *testing.T) {
	for _, count := range list[uint32](0, maxTimestampCount+1) {
		stream := must(pdpb.NewPDClient(dial(t)).Tso(t.Context()))
		check(stream.Send(&pdpb.TsoRequest{Count: count}))
		_, err := stream.Recv()
		expectError(t, err, "count")
	}
}
