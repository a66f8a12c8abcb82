// Package tikv tests TiKV's Go clients, and the stubs generated from TiKV's own protocol files.
// test_tikv_go.py runs each test in a process of its own, against an empty node.
package tikv

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tikv/client-go/v2/config"
)

const (
	hour = 3600 // TTLs are in seconds.
	day  = 24 * hour

	maxKeyBytes   = 8 << 10
	maxValueBytes = 8 << 20

	// Where the second region starts: eight bytes of 0xff, in memcomparable form.
	bound = "\xff\xff\xff\xff\xff\xff\xff\xff\xff" + "\x00\x00\x00\x00\x00\x00\x00\x00\xf7"

	// Only a failing test waits this long.
	patience = time.Minute
)

var (
	address = setting("EBBKV_GRPC_ADDR")
	// All empty unless the node serves TLS.
	security = config.Security{
		ClusterSSLCA:   os.Getenv("EBBKV_TEST_CA"),
		ClusterSSLCert: os.Getenv("EBBKV_TEST_CERT"),
		ClusterSSLKey:  os.Getenv("EBBKV_TEST_KEY"),
	}
)

func setting(name string) string {
	value := os.Getenv(name)
	if value == "" {
		panic(name + " is not set; run these tests through pytest")
	}
	return value
}

func overTLS() bool { return security.ClusterSSLCA != "" }

// tellNode has pytest "stop", "kill" or "start" the node, which keeps its data and gRPC port.
func tellNode(actions ...string) {
	for _, action := range actions {
		fmt.Println("node:", action)
		var done string
		must(fmt.Scanln(&done))
	}
}

// ebbkv runs one of the program's tools against the node.
func ebbkv(t *testing.T, arguments ...string) {
	t.Helper()
	arguments = append(arguments, "--addr", address)
	if overTLS() {
		arguments = append(arguments, "--tls-ca", security.ClusterSSLCA,
			"--tls-cert", security.ClusterSSLCert, "--tls-key", security.ClusterSSLKey)
	}
	if output, err := exec.Command(setting("EBBKV"), arguments...).CombinedOutput(); err != nil {
		t.Fatalf("ebbkv %v: %v: %s", arguments, err, output)
	}
}

// check panics, so that it serves in any goroutine and the trace shows which call failed.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %.500q, want %.500q", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// expectTTL allows for the time since a key was given `seconds` to live.
func expectTTL(t *testing.T, got, seconds uint64) {
	t.Helper()
	if got > seconds || seconds-got > uint64(patience.Seconds()) {
		t.Fatalf("the TTL is %d s, want just under %d", got, seconds)
	}
}

func expectError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %.500v, want one with %q", err, part)
	}
}

func waitUntil(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func list[T any](items ...T) []T { return items }

func bytesOf(texts ...string) (result [][]byte) {
	for _, text := range texts {
		result = append(result, []byte(text))
	}
	return result
}

func textsOf(items [][]byte) (result []string) {
	for _, item := range items {
		result = append(result, string(item))
	}
	return result
}

// numbered returns `count` keys in ascending order.
func numbered(prefix string, count int) (keys []string) {
	for number := range count {
		keys = append(keys, fmt.Sprintf("%s%06d", prefix, number))
	}
	return keys
}
