package main

import (
	"fmt"
	"time"

	"github.com/anishathalye/porcupine"
)

// tolerance is how far a leader's time may be from the recorder's. It bounds only when a key may
// expire. The order of what clients see has no tolerance. docs/faults.md explains the amount.
const tolerance = 500 * time.Millisecond

// A state is one thing that a key may be, given the ops so far.
type state struct {
	present bool
	value   int64
	// The deadline lies between these, as a TTL starts somewhere between request and reply.
	earliest, latest time.Duration
	// The time has reached this, or else an expiry would have been early.
	reached time.Duration
}

// step gives the states that o can lead to, and none if its reply is impossible. Expiry is a
// one-way transition that may come before any op, so nothing but a write ends an absence.
func step(s state, o op) []state {
	var next []state
	try := func(before state) {
		after, want := apply(before, o)
		if o.answered >= before.reached && (o.unknown() || o.reply == want) {
			next = append(next, after)
		}
	}
	if !s.present || o.sent <= s.latest+tolerance {
		try(s)
	}
	if s.present && s.earliest != never {
		try(state{reached: max(s.reached, s.earliest-tolerance)})
	}
	return next
}

// apply is the store without expiry.
func apply(s state, o op) (state, reply) {
	switch {
	case o.kind == increment:
		if !s.present {
			s = holding(s, 0, o)
		}
		s.value++
		return s, reply{hit: true, result: s.value}
	case o.kind == put, o.kind == swap && s.present && s.value == o.expected:
		return holding(s, o.value, o), reply{hit: true}
	case o.kind == renew && s.present:
		return holding(s, s.value, o), reply{hit: true}
	case o.kind == get && s.present:
		return s, reply{hit: true, result: s.value}
	}
	return s, reply{}
}

// holding is s with that value and the TTL of o.
func holding(s state, value int64, o op) state {
	s.present, s.value, s.earliest, s.latest = true, value, never, never
	if o.ttl != 0 {
		s.earliest, s.latest = o.sent+o.ttl, o.answered+o.ttl
	}
	return s
}

var model = (&porcupine.NondeterministicModel{
	Init: func() []any { return []any{state{}} },
	Step: func(before, input, _ any) (states []any) {
		for _, after := range step(before.(state), input.(op)) {
			states = append(states, after)
		}
		return states
	},
	DescribeOperation: func(input, _ any) string { return input.(op).String() },
	DescribeState: func(s any) string {
		if !s.(state).present {
			return "nil"
		}
		return fmt.Sprint(s.(state).value)
	},
}).ToModel()

// check judges the history of one key. The result is Unknown if that takes too long.
func check(history []op) porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(model, operations(history), checkTimeout)
}

// draw writes a page that shows how far a history can be linearized.
func draw(history []op, path string) error {
	_, info := porcupine.CheckOperationsVerbose(model, operations(history), checkTimeout)
	return porcupine.VisualizePath(model, info, path)
}

const checkTimeout = 30 * time.Second

func operations(history []op) (all []porcupine.Operation) {
	for _, o := range history {
		all = append(all, porcupine.Operation{
			ClientId: o.client, Input: o, Call: int64(o.sent), Return: int64(o.answered),
		})
	}
	return all
}
