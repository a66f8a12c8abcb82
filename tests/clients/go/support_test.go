// Package clients tests go-redis against the node at $EBBKV_URL.
package clients

import (
	"context"
	"os"
	"reflect"
	"testing"

	"github.com/redis/go-redis/v9"
)

// failOnLog reports what go-redis would only log, such as a connection with unread replies.
type failOnLog struct{ t *testing.T }

func (l failOnLog) Printf(_ context.Context, format string, values ...any) {
	l.t.Errorf("go-redis logged: "+format, values...)
}

// onEachProtocol runs test on an empty database, with default settings and then with RESP2.
func onEachProtocol(t *testing.T, test func(t *testing.T, db *redis.Client)) {
	for name, protocol := range map[string]int{"default": 0, "resp2": 2} {
		t.Run(name, func(t *testing.T) {
			options, err := redis.ParseURL(os.Getenv("EBBKV_URL"))
			if err != nil {
				t.Fatalf("EBBKV_URL: %v; run these tests through pytest", err)
			}
			options.Protocol = protocol
			redis.SetLogger(failOnLog{t})
			db := redis.NewClient(options)
			defer db.Close()
			expect(t, db.FlushDB(t.Context()), "OK")
			test(t, db)
		})
	}
}

type command[T any] interface{ Result() (T, error) }

func valueOf[T any](t *testing.T, cmd command[T]) T {
	t.Helper()
	value, err := cmd.Result()
	if err != nil {
		t.Fatal(cmd)
	}
	return value
}

func expect[T any](t *testing.T, cmd command[T], want T) {
	t.Helper()
	if !reflect.DeepEqual(valueOf(t, cmd), want) {
		t.Fatalf("%v; want %v", cmd, want)
	}
}
