package tikv

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/pdpb"
	"golang.org/x/net/http2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding/gzip"
	health "google.golang.org/grpc/health/grpc_health_v1"
)

func TestTheNodeIsHealthy(t *testing.T) {
	answer := must(health.NewHealthClient(dial(t)).Check(t.Context(), &health.HealthCheckRequest{}))
	expect(t, answer.Status, health.HealthCheckResponse_SERVING)
}

// Clients fall back on this status, and on no other.
func TestOtherCallsAreUnimplemented(t *testing.T) {
	ctx, store, placement := t.Context(), openStore(t).stub, pdpb.NewPDClient(dial(t))
	expect(t, codeOf(store.KvGC(ctx, &kvrpcpb.GCRequest{})), codes.Unimplemented)
	expect(t, codeOf(placement.GetMinTS(ctx, &pdpb.GetMinTSRequest{})), codes.Unimplemented)
}

// client-go's grpc-compression-type turns this on.
func TestRequestsMayBeCompressed(t *testing.T) {
	s := openStore(t, grpc.WithDefaultCallOptions(grpc.UseCompressor(gzip.Name)))
	for _, s.batched = range list(false, true) {
		value := strings.Repeat(s.get("key"), 10)
		s.put(value, 0, "key")
		expect(t, s.get("key"), value)
	}
}

// An idle client pings every ten seconds. By default, gRPC hangs up after three such pings.
func TestPingsAreNeverTooMany(t *testing.T) {
	connection := must(net.Dial("tcp", address))
	defer connection.Close()
	must(io.WriteString(connection, http2.ClientPreface))
	frames := http2.NewFramer(connection, connection)
	check(frames.WriteSettings())
	check(frames.WritePing(false, [8]byte{}))
	for answered := 0; answered < 20; {
		switch frame := must(frames.ReadFrame()).(type) {
		case *http2.GoAwayFrame:
			t.Fatalf("after %d pings the node hung up: %s", answered, frame.DebugData())
		case *http2.PingFrame:
			if frame.IsAck() {
				answered++
				check(frames.WritePing(false, [8]byte{}))
			}
		}
	}
}
