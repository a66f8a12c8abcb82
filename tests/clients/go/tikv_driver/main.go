// Lends TiKV's Go client to tikv_drivers.py, which describes the lines that this reads and writes.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/pingcap/kvproto/pkg/pdpb"
	"github.com/tikv/client-go/v2/config"
	"github.com/tikv/client-go/v2/oracle"
	"github.com/tikv/client-go/v2/rawkv"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

type request struct {
	Call                             string
	Address, Keyspace, CA, Cert      string
	CertKey                          string `json:"cert_key"`
	Key, Value, Expected, Start, End []byte
	Keys, Values                     [][]byte
	TTL                              uint64
	Limit, Milliseconds              int
}

type driver struct {
	*rawkv.Client
	address string
}

func (d *driver) connect(ctx context.Context, r request) (err error) {
	security := config.Security{ClusterSSLCA: r.CA, ClusterSSLCert: r.Cert, ClusterSSLKey: r.CertKey}
	options := []rawkv.ClientOpt{rawkv.WithSecurity(security)}
	if r.Keyspace != "" {
		options = append(options, rawkv.WithAPIVersion(kvrpcpb.APIVersion_V2), rawkv.WithKeyspace(r.Keyspace))
	}
	d.address = r.Address
	if d.Client, err = rawkv.NewClientWithOpts(ctx, []string{r.Address}, options...); err == nil {
		d.SetAtomicForCAS(true)
	}
	return err
}

// useUpTimestamps takes all those of so many milliseconds, and returns the last.
func (d *driver) useUpTimestamps(ctx context.Context, milliseconds int) (uint64, error) {
	connection, err := grpc.NewClient(d.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return 0, err
	}
	defer connection.Close()
	stream, err := pdpb.NewPDClient(connection).Tso(ctx)
	if err != nil {
		return 0, err
	}
	go func() {
		for range milliseconds {
			if stream.Send(&pdpb.TsoRequest{Count: 1<<18 - 1}) != nil {
				return // Recv has the cause.
			}
		}
	}()
	var reply *pdpb.TsoResponse
	for range milliseconds {
		if reply, err = stream.Recv(); err != nil {
			return 0, err
		}
	}
	return oracle.ComposeTS(reply.Timestamp.Physical, reply.Timestamp.Logical), nil
}

// rows leaves out the keys that are missing.
func rows(keys, values [][]byte, err error) (any, error) {
	pairs := [][2][]byte{}
	for i, value := range values {
		if value != nil {
			pairs = append(pairs, [2][]byte{keys[i], value})
		}
	}
	return pairs, err
}

func (d *driver) answer(ctx context.Context, r request) (any, error) {
	switch r.Call {
	case "connect":
		return nil, d.connect(ctx, r)
	case "get":
		return d.Get(ctx, r.Key)
	case "ttl":
		return d.GetKeyTTL(ctx, r.Key)
	case "put":
		return nil, d.PutWithTTL(ctx, r.Key, r.Value, r.TTL)
	case "delete":
		return nil, d.Delete(ctx, r.Key)
	case "swap":
		previous, swapped, err := d.CompareAndSwap(ctx, r.Key, r.Expected, r.Value)
		return []any{previous, swapped}, err
	case "batch_get":
		values, err := d.BatchGet(ctx, r.Keys)
		return rows(r.Keys, values, err)
	case "batch_put":
		ttls := make([]uint64, len(r.Keys))
		for i := range ttls {
			ttls[i] = r.TTL
		}
		return nil, d.BatchPutWithTTL(ctx, r.Keys, r.Values, ttls)
	case "batch_delete":
		return nil, d.BatchDelete(ctx, r.Keys)
	case "delete_range":
		return nil, d.DeleteRange(ctx, r.Start, r.End)
	case "scan":
		return rows(d.Scan(ctx, r.Start, r.End, r.Limit))
	case "reverse_scan":
		return rows(d.ReverseScan(ctx, r.End, r.Start, r.Limit))
	case "checksum":
		sum, err := d.Checksum(ctx, r.Start, r.End)
		return []uint64{sum.Crc64Xor, sum.TotalKvs, sum.TotalBytes}, err
	case "timestamp":
		physical, logical, err := d.GetPDClient().GetTS(ctx)
		return oracle.ComposeTS(physical, logical), err
	case "use_up_timestamps":
		return d.useUpTimestamps(ctx, r.Milliseconds)
	}
	panic("no such call: " + r.Call)
}

func main() {
	var d driver
	for requests := json.NewDecoder(os.Stdin); requests.More(); {
		var r request
		if err := requests.Decode(&r); err != nil {
			log.Fatal(err)
		}
		result, err := d.answer(context.Background(), r)
		reply := map[string]any{"result": result}
		if err != nil {
			reply = map[string]any{"error": err.Error()}
		}
		line, err := json.Marshal(reply)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("reply: %s\n", line)
	}
}
