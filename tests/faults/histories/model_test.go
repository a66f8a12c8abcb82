package main

import (
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// Times and TTLs are in milliseconds.
const (
	ms      = time.Millisecond
	unknown = -1 // In place of the time of the reply.
)

func during(sent, answered time.Duration, r request, a reply) op {
	if answered == unknown {
		return op{request: r, sent: sent * ms, answered: never}
	}
	return op{request: r, reply: a, sent: sent * ms, answered: answered * ms}
}

func putting(value int64, ttl time.Duration) request {
	return request{kind: put, value: value, ttl: ttl * ms}
}

func swapping(expected, value int64, ttl time.Duration) request {
	return request{kind: swap, expected: expected, value: value, ttl: ttl * ms}
}

func renewing(ttl time.Duration) request { return request{kind: renew, ttl: ttl * ms} }

func gives(value int64) reply { return reply{hit: true, result: value} }

var (
	getting      = request{kind: get}
	incrementing = request{kind: increment}
	done         = reply{hit: true}
	nothing      = reply{}

	brief     = during(0, 1, putting(7, 20), done)
	lasting   = during(0, 1, putting(7, 5000), done)
	permanent = during(0, 1, putting(7, 0), done)
)

func expectAll(t *testing.T, want porcupine.CheckResult, histories map[string][]op) {
	for name, history := range histories {
		if got := check(history); got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}

func TestAcceptsGoodHistories(t *testing.T) {
	expectAll(t, porcupine.Ok, map[string][]op{
		"expires on time": {
			lasting, during(4990, 4991, getting, gives(7)), during(5010, 5011, getting, nothing)},
		"early within the tolerance": {lasting, during(4500, 4501, getting, nothing)},
		"late within the tolerance":  {lasting, during(5500, 5501, getting, gives(7))},
		"a slow put starts its TTL late": {
			during(0, 3000, putting(7, 20), done), during(3010, 3011, getting, gives(7))},
		"overlapping reads disagree": {
			brief, during(19, 30, getting, gives(7)), during(20, 21, getting, nothing)},
		"a renewal extends": {
			brief, during(10, 11, renewing(5000), done), during(4000, 4001, getting, gives(7))},
		"a renewal comes too late": {brief, during(25, 26, renewing(5000), nothing)},
		"a swap drops the TTL": {
			brief, during(5, 6, swapping(7, 9, 0), done), during(9000, 9001, getting, gives(9))},
		"a count starts again for good": {
			brief, during(5, 6, incrementing, gives(8)), during(25, 26, incrementing, gives(1)),
			during(9000, 9001, getting, gives(1))},
		"an unknown put never lands": {
			permanent, during(2, unknown, putting(9, 0), done), during(9000, 9001, getting, gives(7))},
		"an unknown put lands late": {
			during(0, unknown, putting(9, 20), done), during(10, 11, getting, nothing),
			during(9000, 9001, getting, gives(9))},
	})
}

func TestRejectsBadHistories(t *testing.T) {
	expired := during(21, 22, getting, nothing)
	expectAll(t, porcupine.Illegal, map[string][]op{
		"comes back": {brief, expired, during(23, 24, getting, gives(7))},
		"a pending renewal brings it back": {
			brief, during(19, 30, renewing(50), done), expired, during(31, 32, getting, gives(7))},
		"an unknown renewal brings it back": {
			brief, during(19, unknown, renewing(50), done), expired, during(31, 32, getting, gives(7))},
		"is renewed once gone":     {brief, expired, during(23, 24, renewing(50), done)},
		"is swapped once gone":     {brief, expired, during(23, 24, swapping(7, 9, 0), done)},
		"is incremented once gone": {brief, expired, during(23, 24, incrementing, gives(8))},
		"a failed swap showed it gone": {
			brief, during(21, 22, swapping(7, 9, 0), nothing), during(23, 24, getting, gives(7))},
		"an older value shows": {
			permanent, during(2, 3, putting(9, 20), done), during(30, 31, getting, gives(7))},
		"goes early":         {lasting, during(4400, 4401, getting, nothing)},
		"stays late":         {lasting, during(5600, 5601, getting, gives(7))},
		"goes without a TTL": {permanent, during(9000, 9001, getting, nothing)},
		"an unknown write is no excuse to go early": {
			lasting, during(2, unknown, swapping(1, 9, 0), done), during(10, 11, getting, nothing)},
		"an increment drops the TTL": {
			brief, during(5, 6, incrementing, gives(8)), during(9000, 9001, getting, gives(8))},
		"a renewal is lost": {
			brief, during(10, 11, renewing(5000), done), during(30, 31, getting, nothing)},
		"two swaps win": {
			permanent, during(2, 9, swapping(7, 8, 0), done), during(2, 9, swapping(7, 9, 0), done)},
		"an unknown increment counts twice": {
			permanent, during(2, unknown, incrementing, done), during(10, 11, getting, gives(9))},
	})
}
