package tikv

import (
	"context"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/tikvpb"
)

type (
	batchStream = tikvpb.Tikv_BatchCommandsClient
	response    = tikvpb.BatchCommandsResponse_Response
)

// batch numbers its requests from `firstID`.
func (s store) batch(firstID uint64, requests ...request) *tikvpb.BatchCommandsRequest {
	batch := &tikvpb.BatchCommandsRequest{}
	for index, r := range requests {
		batch.Requests = append(batch.Requests, asCommand(s.addressed(r)))
		batch.RequestIds = append(batch.RequestIds, firstID+uint64(index))
	}
	return batch
}

// receive hands over `count` responses, in whatever groups and order they come.
func receive(t *testing.T, stream batchStream, count int, each func(id uint64, r *response)) {
	t.Helper()
	answered := map[uint64]bool{}
	for len(answered) < count {
		batch := must(stream.Recv())
		expect(t, len(batch.Responses), len(batch.RequestIds))
		for index, id := range batch.RequestIds {
			if answered[id] {
				t.Fatalf("request %d was answered twice", id)
			}
			answered[id] = true
			each(id, batch.Responses[index])
		}
	}
}

func TestEachCommandOfABatchGetsItsOwnAnswer(t *testing.T) {
	const firstID = 1 << 40
	s := openStore(t)
	s.put("value", 0, "key")
	stream := must(s.stub.BatchCommands(t.Context()))
	check(stream.Send(s.batch(0)))
	check(stream.Send(s.batch(firstID,
		&kvrpcpb.GCRequest{}, // Not served.
		&kvrpcpb.RawPutRequest{Key: s.key("refused"), Cf: "nonesuch"},
		&kvrpcpb.RawPutRequest{Key: s.key("written")},
		&kvrpcpb.RawCoprocessorRequest{CoprName: "count", Ranges: s.spans("k", "l")},
		&kvrpcpb.RawGetRequest{Key: s.key("key")},
	)))
	// What was asked before the end of the input is still owed.
	check(stream.CloseSend())

	var answers [5]*response
	receive(t, stream, len(answers), func(id uint64, r *response) { answers[id-firstID] = r })
	expect(t, answers[0].Cmd, nil)
	expect(t, strings.Contains(answers[1].GetRawPut().Error, "nonesuch"), true)
	expect(t, answers[2].GetRawPut(), &kvrpcpb.RawPutResponse{})
	expect(t, strings.HasPrefix(string(answers[3].GetRawCoprocessor().Data), `{"count":1,`), true)
	expect(t, string(answers[4].GetRawGet().Value), "value")
	_, err := stream.Recv()
	expect(t, err, io.EOF)
	expect(t, s.contents(), "key=value written=")
}

func TestABatchWithTooFewIDsChangesNothing(t *testing.T) {
	s := openStore(t)
	batch := s.batch(1, &kvrpcpb.RawPutRequest{Key: s.key("a")}, &kvrpcpb.RawPutRequest{Key: s.key("b")})
	batch.RequestIds = batch.RequestIds[:1]
	stream := must(s.stub.BatchCommands(t.Context()))
	check(stream.Send(batch))
	_, err := stream.Recv()
	expectError(t, err, "InvalidArgument")
	expect(t, s.contents(), "")
}

const largeValueBytes = 1 << 20

// stall asks for `count` large values and reads none, then shows that others are still served.
func stall(ctx context.Context, t *testing.T, count int) batchStream {
	const perMessage = 16
	s := openStore(t)
	s.put(strings.Repeat("v", largeValueBytes), 0, "large")
	gets := slices.Repeat(list[request](&kvrpcpb.RawGetRequest{Key: s.key("large")}), perMessage)
	stream := must(s.stub.BatchCommands(ctx))
	for id := 0; id < count; id += perMessage {
		check(stream.Send(s.batch(uint64(id), gets...)))
	}
	// These share its connection.
	s.batched = true
	for _, value := range numbered("", 100) {
		s.put(value, 0, "bystander")
		expect(t, s.get("bystander"), value)
	}
	return stream
}

func peakNodeMemory() int {
	status := must(os.ReadFile("/proc/" + setting("EBBKV_PID") + "/status"))
	kibibytes := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]
	return must(strconv.Atoi(string(kibibytes))) << 10
}

func TestAClientThatStopsReadingIsNotBufferedWithoutEnd(t *testing.T) {
	const count = 768
	stream := stall(t.Context(), t, count)
	receive(t, stream, count, func(_ uint64, r *response) {
		if answer := r.GetRawGet(); answer.RegionError.GetServerIsBusy() == nil {
			expect(t, len(answer.Value), largeValueBytes)
		}
	})
	if peak := peakNodeMemory(); peak > count*largeValueBytes/2 {
		t.Fatalf("the node grew to %d MiB", peak>>20)
	}
}

func TestAStalledStreamDoesNotKeepTheNodeFromStopping(t *testing.T) {
	stall(t.Context(), t, 128)
	tellNode("stop", "start")
	expect(t, len(openStore(t).get("large")), largeValueBytes)
}

func TestClientsGoAwayWithCallsUnderWay(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stall(ctx, t, 128)
	cancel()

	s := openStore(t)
	for round := range 100 {
		connection := dial(t)
		ctx, cancel := context.WithCancel(t.Context())
		stream := must(tikvpb.NewTikvClient(connection).BatchCommands(ctx))
		for id := range uint64(8) {
			check(stream.Send(s.batch(3*id,
				&kvrpcpb.RawPutRequest{Key: s.key("key")},
				&kvrpcpb.RawScanRequest{Limit: 9, KeyOnly: true},
				&kvrpcpb.RawGetRequest{Key: s.key("key")},
			)))
		}
		must(stream.Recv())
		if round%2 == 0 {
			connection.Close()
		}
		cancel()
	}
	s.put("served", 0, "after")
	expect(t, s.get("after"), "served")
}
