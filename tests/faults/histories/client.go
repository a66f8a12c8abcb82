package main

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Longer than a node looks for a leader, so that its verdict is heard.
const replyTimeout = 7 * time.Second

type outcome int

const (
	answered   outcome = iota
	refused            // It had no effect.
	uncertain          // It may have an effect, now or later.
	unexpected         // No fault should cause this error.
)

// connect gives a client that sends each command at most once.
func connect(address string) *redis.Client {
	return redis.NewClient(&redis.Options{
		Addr:          address,
		MaxRetries:    -1,
		DialerRetries: 1,
		ReadTimeout:   replyTimeout,
		PoolSize:      2 * maxOpenKeys,
	})
}

func send(node *redis.Client, key string, r request) (reply, error) {
	answer, err := node.Do(context.Background(), wordsOf(key, r)...).Result()
	switch {
	case errors.Is(err, redis.Nil):
		return reply{}, nil
	case err != nil:
		return reply{}, err
	}
	switch r.kind {
	case get:
		value, err := strconv.ParseInt(answer.(string), 10, 64)
		return reply{hit: true, result: value}, err
	case increment:
		return reply{hit: true, result: answer.(int64)}, nil
	case renew:
		return reply{hit: answer.(int64) == 1}, nil
	}
	return reply{hit: answer == "OK"}, nil
}

func wordsOf(key string, r request) []any {
	switch r.kind {
	case get:
		return []any{"GET", key}
	case increment:
		return []any{"INCR", key}
	case renew:
		return []any{"PEXPIRE", key, r.ttl.Milliseconds()}
	}
	words := []any{"SET", key, r.value}
	if r.kind == swap {
		words = append(words, "IFEQ", r.expected)
	}
	if r.ttl != 0 {
		words = append(words, "PX", r.ttl.Milliseconds())
	}
	return words
}

func outcomeOf(err error) outcome {
	if err == nil {
		return answered
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		if failure.Op == "dial" {
			return refused
		}
		return uncertain
	}
	// go-redis unwraps the error of a connection that breaks during its handshake.
	if _, ok := errors.AsType[*os.SyscallError](err); ok {
		return uncertain
	}
	switch {
	case strings.Contains(err.Error(), "nothing was done"):
		return refused
	case strings.Contains(err.Error(), "may or may not"),
		errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return uncertain
	}
	return unexpected
}
