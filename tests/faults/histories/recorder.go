package main

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A recorder sends requests and keeps each key's history. It is safe for concurrent use.
type recorder struct {
	nodes []*redis.Client
	start time.Time

	mutex     sync.Mutex
	histories map[string][]op
	counts    map[string]int
	errors    map[string]int // The unexpected ones.
}

func newRecorder(addresses []string) *recorder {
	r := &recorder{
		start:     time.Now(),
		histories: map[string][]op{},
		counts:    map[string]int{},
		errors:    map[string]int{},
	}
	for _, address := range addresses {
		r.nodes = append(r.nodes, connect(address))
	}
	return r
}

func (r *recorder) now() time.Duration { return time.Since(r.start) }

// do sends a request to a node, counted from 0.
func (r *recorder) do(node int, key string, q request) (op, outcome) {
	o := op{request: q, client: node, sent: r.now()}
	var err error
	o.reply, err = send(r.nodes[node], key, q)
	o.answered = r.now()
	result := outcomeOf(err)

	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch result {
	case answered:
		r.count(r.histories[key], o)
	case refused:
		r.counts["refused"]++
		return o, result
	case unexpected:
		r.errors[fmt.Sprintf("%s: %v", q.kind, err)]++
		fallthrough
	case uncertain:
		if q.kind == get {
			return o, result
		}
		r.counts["unknown"]++
		o.answered = never
	}
	r.histories[key] = append(r.histories[key], o)
	return o, result
}

func (r *recorder) count(earlier []op, o op) {
	r.counts["answered"]++
	if o.hit {
		r.counts[string(o.kind)]++
		return
	}
	// Nothing deletes, so the first miss after a hit is an expiry.
	if n := len(earlier); o.kind != swap && n > 0 && earlier[n-1].hit && earlier[n-1].answered < o.sent {
		r.counts["expiry"]++
	}
}

// tally counts the hits of each kind, the expiries, and the requests by outcome.
func (r *recorder) tally() map[string]int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return maps.Clone(r.counts)
}
