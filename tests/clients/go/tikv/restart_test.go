package tikv

import (
	"sync"
	"testing"

	"github.com/pingcap/kvproto/pkg/pdpb"
)

func TestClientsGoOnThroughARestart(t *testing.T) {
	ebbkv(t, "keyspace", "create", "sessions", "--default-ttl", "1h")
	clients := list(connect(t), connectTo(t, "sessions"))
	for _, ending := range list("stop", "kill") {
		for _, db := range clients {
			db.put("before", ending, day)
		}
		tellNode(ending)
		var writers sync.WaitGroup
		for _, db := range clients {
			writers.Go(func() { db.put("during", ending, 0) })
		}
		tellNode("start")
		writers.Wait()
		for _, db := range clients {
			expect(t, list(db.get("before"), db.get("during")), list(ending, ending))
			expectTTL(t, db.ttl("before"), day)
		}
	}
	expectTTL(t, clients[1].ttl("during"), hour)
	expect(t, connect(t).ClusterID(), clients[0].ClusterID())
}

func TestTimestampsRiseAcrossAKill(t *testing.T) {
	survivor := connectToPD(t)
	must(timestampFrom(t, survivor))

	// Each request uses up a millisecond's timestamps, so they run ahead of the clock, which
	// alone would otherwise carry them past the restart.
	const requests = 5000
	stream := must(pdpb.NewPDClient(dial(t)).Tso(t.Context()))
	go func() {
		for range requests {
			check(stream.Send(&pdpb.TsoRequest{Count: maxTimestampCount}))
		}
	}()
	var last uint64
	for range requests {
		last = expectTimestampsAfter(t, last, must(stream.Recv()), maxTimestampCount)
	}

	tellNode("kill", "start")
	stream = must(pdpb.NewPDClient(dial(t)).Tso(t.Context()))
	check(stream.Send(&pdpb.TsoRequest{Count: 1}))
	last = expectTimestampsAfter(t, last, must(stream.Recv()), 1)

	waitUntil(t, "the client reconnects", func() bool {
		next, err := timestampFrom(t, survivor)
		if err == nil && next <= last {
			t.Fatalf("the timestamp %d follows %d", next, last)
		}
		return err == nil
	})
}
