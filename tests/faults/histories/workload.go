package main

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// The checker's work is exponential in how many ops of a key overlap. So a key has few clients,
// each client sends few requests, and it stops at the first that fails.
const (
	clientsPerKey     = 3
	requestsPerClient = 8

	newKeyEvery = 20 * time.Millisecond
	maxOpenKeys = 300 // At the bound, new keys wait.
)

// A plan is the way one key is used.
type plan struct {
	ttl time.Duration
	// The usual pause between a client's requests. With none, they aim at the deadline.
	pause time.Duration
}

func choosePlan(random *rand.Rand) plan {
	const pause = 400 * time.Millisecond
	switch random.IntN(12) {
	case 0:
		return plan{0, pause}
	case 1: // A clock that is an hour ahead would end it.
		return plan{30 * time.Minute, pause}
	case 2, 3: // It can be seen to go early.
		return plan{3 * tolerance, pause}
	}
	return plan{ttl: time.Duration(10+random.IntN(70)) * time.Millisecond}
}

// A life is the use of one key by its clients.
type life struct {
	*recorder
	plan
	key      string
	values   atomic.Int64
	seen     atomic.Int64 // The last value that any client knows of.
	deadline atomic.Int64 // A guess, on the recorder's clock.
}

// generate starts new keys until stop is closed, and returns when all have ended. It does not wait
// for replies, so the nodes that work stay busy while one does not.
func generate(r *recorder, seed uint64, stop <-chan struct{}) {
	var lives sync.WaitGroup
	defer lives.Wait()
	open := make(chan struct{}, maxOpenKeys)
	ticks := time.Tick(newKeyEvery)
	for number := uint64(0); ; number++ {
		select {
		case <-stop:
			return
		case <-ticks:
		}
		open <- struct{}{}
		random := rand.New(rand.NewPCG(seed, number))
		key := fmt.Sprintf("%c%d", 'a'+random.IntN(26), number)
		lives.Go(func() {
			(&life{recorder: r, plan: choosePlan(random), key: key}).run(random)
			<-open
		})
	}
}

func (l *life) run(random *rand.Rand) {
	nodes := random.Perm(len(l.nodes))[:clientsPerKey]
	l.send(nodes[0], request{kind: put, value: l.newValue(), ttl: l.ttl})
	var clients sync.WaitGroup
	for _, node := range nodes {
		own := rand.New(rand.NewPCG(random.Uint64(), 0))
		clients.Go(func() { l.runClient(node, own) })
	}
	clients.Wait()
	// By then a short TTL is past all tolerance, and the region may have another leader.
	time.Sleep(2 * tolerance)
	l.send(nodes[1], request{kind: get})
}

func (l *life) runClient(node int, random *rand.Rand) {
	latency := time.Millisecond
	for range requestsPerClient {
		if l.pause != 0 {
			time.Sleep(time.Duration(random.Int64N(int64(2 * l.pause))))
		} else {
			// Within a round trip of the deadline, where a read can overtake a renewal.
			lead := time.Duration(random.Int64N(int64(latency + 2*time.Millisecond)))
			time.Sleep(time.Duration(l.deadline.Load()) - lead - l.now())
		}
		o, result := l.send(node, l.chooseRequest(random))
		if result != answered {
			return
		}
		latency = min(o.answered-o.sent, l.ttl)
	}
}

func (l *life) chooseRequest(random *rand.Rand) request {
	// Slow keys are written less, or they would never reach their deadlines.
	choices := 20
	if l.pause != 0 {
		choices = 60
	}
	switch choice := random.IntN(choices); {
	case choice < 4 && l.ttl != 0:
		return request{kind: renew, ttl: l.ttl}
	case choice < 6:
		return request{kind: swap, expected: l.seen.Load(), value: l.newValue(), ttl: l.ttl}
	case choice < 7:
		return request{kind: increment}
	case choice < 9:
		return request{kind: put, value: l.newValue(), ttl: l.ttl}
	}
	return request{kind: get}
}

// newValue is one that neither another put nor increments can give.
func (l *life) newValue() int64 { return 100 * l.values.Add(1) }

func (l *life) send(node int, q request) (op, outcome) {
	o, result := l.do(node, l.key, q)
	if result == answered && o.hit {
		if q.kind != renew {
			l.seen.Store(max(o.value, o.result))
		}
		if q.ttl != 0 {
			l.deadline.Store(int64((o.sent+o.answered)/2 + q.ttl))
		}
	}
	return o, result
}

// readAll reads each key once more. The cluster must be healthy.
func readAll(r *recorder, keys []string) error {
	const readers = 16
	giveUp := r.now() + time.Minute
	var unread atomic.Int64
	var all sync.WaitGroup
	for reader := range readers {
		all.Go(func() {
			for i := reader; i < len(keys); i += readers {
				for {
					if r.now() > giveUp {
						unread.Add(1)
						break
					}
					if _, result := r.do(i%len(r.nodes), keys[i], request{kind: get}); result == answered {
						break
					}
					time.Sleep(50 * time.Millisecond)
				}
			}
		})
	}
	all.Wait()
	if unread.Load() > 0 {
		return fmt.Errorf("%d keys could not be read after the last fault", unread.Load())
	}
	return nil
}
