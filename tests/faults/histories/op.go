package main

import (
	"fmt"
	"math"
	"time"
)

// never is later than any time in a history, and still safe to add a TTL to.
const never = time.Duration(math.MaxInt64 / 4)

type kind string

const (
	get       kind = "get"       // GET
	put       kind = "put"       // SET [PX]
	swap      kind = "swap"      // SET IFEQ [PX]
	increment kind = "increment" // INCR
	renew     kind = "renew"     // PEXPIRE
)

// A request is a command on one key. Values are integers, so that any can be incremented.
type request struct {
	kind     kind
	value    int64         // For put and swap.
	expected int64         // For swap.
	ttl      time.Duration // For put, swap and renew. Zero is none.
}

type reply struct {
	hit    bool  // False if get or renew found no key, or if swap did not find what it expected.
	result int64 // From get and increment.
}

// An op is a request that took effect, or may have. Times are on the recorder's monotonic clock.
type op struct {
	request
	reply
	client   int
	sent     time.Duration
	answered time.Duration // never, if the outcome is unknown: it may take effect at any later time.
}

func (o op) unknown() bool { return o.answered == never }

func (o op) String() string {
	text := string(o.kind)
	switch o.kind {
	case put:
		text += fmt.Sprintf(" %d", o.value)
	case swap:
		text += fmt.Sprintf(" %d for %d", o.expected, o.value)
	}
	if o.ttl != 0 {
		text += fmt.Sprintf(" ttl %v", o.ttl)
	}
	switch {
	case o.unknown():
		return text + " -> unknown"
	case !o.hit:
		return text + " -> nil"
	case o.kind == get || o.kind == increment:
		return fmt.Sprintf("%s -> %d", text, o.result)
	}
	return text + " -> ok"
}
