package tikv

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/pingcap/kvproto/pkg/errorpb"
	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/pdpb"
	"github.com/pingcap/kvproto/pkg/tikvpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

type (
	request interface{ GetContext() *kvrpcpb.Context }
	reply   interface{ GetRegionError() *errorpb.Error }
	// Scans and batch gets lack this field.
	replyWithError interface{ GetError() string }
)

func dial(t *testing.T, options ...grpc.DialOption) *grpc.ClientConn {
	defaults := list(
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
	connection := must(grpc.NewClient(address, append(defaults, options...)...))
	t.Cleanup(func() { connection.Close() })
	return connection
}

// store sends requests as they are, with none of a client's checks or retries.
type store struct {
	ctx     context.Context
	stub    tikvpb.TikvClient
	header  kvrpcpb.Context
	prefix  string
	batched bool
}

// openStore addresses the first region in V1, with unary calls.
func openStore(t *testing.T, options ...grpc.DialOption) store {
	connection := dial(t, options...)
	found := must(pdpb.NewPDClient(connection).GetRegion(t.Context(), &pdpb.GetRegionRequest{}))
	return store{ctx: t.Context(), stub: tikvpb.NewTikvClient(connection), header: headerFor(found)}
}

func headerFor(found *pdpb.GetRegionResponse) kvrpcpb.Context {
	return kvrpcpb.Context{
		ClusterId:   found.Header.ClusterId,
		RegionId:    found.Region.Id,
		RegionEpoch: found.Region.RegionEpoch,
		Peer:        found.Leader,
	}
}

func (s store) inKeyspace(id uint32) store {
	s.header.ApiVersion, s.header.KeyspaceId, s.prefix = kvrpcpb.APIVersion_V2, id, prefixOf(id)
	return s
}

// onEachTransport runs test in V1 with unary calls and then over BatchCommands, from empty.
func onEachTransport(t *testing.T, test func(t *testing.T, s store)) {
	s := openStore(t)
	for _, transport := range list("unary", "batched") {
		s.batched = transport == "batched"
		t.Run(transport, func(t *testing.T) { test(t, s) })
		s.do(&kvrpcpb.RawDeleteRangeRequest{EndKey: []byte(bound)})
		v2 := s.inKeyspace(0)
		v2.do(&kvrpcpb.RawDeleteRangeRequest{StartKey: v2.key(""), EndKey: []byte(prefixOf(1))})
	}
}

func inEachVersionAndTransport(t *testing.T, test func(t *testing.T, s store)) {
	onEachTransport(t, func(t *testing.T, s store) {
		t.Run("V1", func(t *testing.T) { test(t, s) })
		t.Run("V2", func(t *testing.T) { test(t, s.inKeyspace(0)) })
	})
}

func methodOf(r request) string {
	name := strings.TrimSuffix(reflect.TypeOf(r).Elem().Name(), "Request")
	return strings.Replace(name, "CAS", "CompareAndSwap", 1)
}

func (s store) addressed(r request) request {
	reflect.ValueOf(r).Elem().FieldByName("Context").Set(reflect.ValueOf(&s.header))
	return r
}

// asCommand returns nil for the calls that BatchCommands cannot carry.
func asCommand(r request) *tikvpb.BatchCommandsRequest_Request {
	command := &tikvpb.BatchCommandsRequest_Request{}
	for _, choice := range command.XXX_OneofWrappers() {
		wrapper := reflect.New(reflect.TypeOf(choice).Elem())
		if field := wrapper.Elem().Field(0); field.Type() == reflect.TypeOf(r) {
			field.Set(reflect.ValueOf(r))
			reflect.ValueOf(command).Elem().FieldByName("Cmd").Set(wrapper)
			return command
		}
	}
	return nil
}

func (s store) call(r request) (reply, error) {
	method := reflect.ValueOf(s.stub).MethodByName(methodOf(r))
	command := asCommand(s.addressed(r))
	if !s.batched || command == nil {
		results := method.Call(list(reflect.ValueOf(s.ctx), reflect.ValueOf(r)))
		err, _ := results[1].Interface().(error)
		return results[0].Interface().(reply), err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	stream := must(s.stub.BatchCommands(ctx))
	check(stream.Send(&tikvpb.BatchCommandsRequest{Requests: list(command), RequestIds: list[uint64](1)}))
	batch, err := stream.Recv()
	if err != nil {
		return nil, err
	}
	answer := reflect.ValueOf(batch.Responses[0].Cmd).Elem().Field(0)
	if answer.Type() != method.Type().Out(0) {
		panic(fmt.Sprintf("%s was answered with %v", methodOf(r), batch))
	}
	return answer.Interface().(reply), nil
}

func errorIn(answer reply) string {
	if answer, ok := answer.(replyWithError); ok {
		return answer.GetError()
	}
	return ""
}

// do is for a request that must succeed.
func (s store) do(r request) reply {
	answer := must(s.call(r))
	if answer.GetRegionError() != nil || errorIn(answer) != "" {
		panic(fmt.Sprintf("%s failed: %v", methodOf(r), answer))
	}
	return answer
}
