// Histories records what Redis clients see of a cluster, and checks it with Porcupine.
//
//	histories -seed N -out DIRECTORY ADDRESS...
//
// It answers each line of its input with a tally, as a line of JSON. At the end of the input it
// reads every key again, checks each key's history, and prints a verdict as JSON.
package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/redis/go-redis/v9/logging"
)

const maxExamples = 3

type verdict struct {
	Tally        map[string]int `json:"tally"`
	Errors       map[string]int `json:"errors"` // Those that no fault should cause.
	Keys         int            `json:"keys"`
	Illegal      int            `json:"illegal"`
	Undecided    int            `json:"undecided"`
	Examples     []string       `json:"examples"`
	CheckSeconds float64        `json:"check_seconds"`
}

func main() {
	seed := flag.Uint64("seed", 1, "chooses keys and requests")
	out := flag.String("out", ".", "the directory for drawings of illegal histories")
	flag.Parse()
	if flag.NArg() < clientsPerKey {
		log.Fatalf("give the Redis addresses of at least %d nodes", clientsPerKey)
	}
	logging.Disable()

	r := newRecorder(flag.Args())
	stop := make(chan struct{})
	go func() {
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			printJSON(r.tally())
		}
		close(stop)
	}()
	generate(r, *seed, stop)
	if err := readAll(r, slices.Collect(maps.Keys(r.histories))); err != nil {
		r.errors[err.Error()]++
	}
	printJSON(judge(r, *out))
}

func judge(r *recorder, out string) verdict {
	v := verdict{Tally: r.tally(), Errors: r.errors, Keys: len(r.histories), Examples: []string{}}
	start := time.Now()
	for key, history := range r.histories {
		switch check(history) {
		case porcupine.Ok:
			continue
		case porcupine.Illegal:
			v.Illegal++
		case porcupine.Unknown:
			v.Undecided++
		}
		if len(v.Examples) < maxExamples {
			path := filepath.Join(out, key+".html")
			if err := draw(history, path); err != nil {
				log.Fatal(err)
			}
			v.Examples = append(v.Examples, path+"\n"+describe(history))
		}
	}
	v.CheckSeconds = time.Since(start).Seconds()
	return v
}

func describe(history []op) string {
	var text strings.Builder
	bySending := func(a, b op) int { return cmp.Compare(a.sent, b.sent) }
	for _, o := range slices.SortedFunc(slices.Values(history), bySending) {
		end := "?"
		if !o.unknown() {
			end = fmt.Sprintf("%.4f", o.answered.Seconds())
		}
		fmt.Fprintf(&text, "%9.4f %9s  node %d  %v\n", o.sent.Seconds(), end, o.client+1, o)
	}
	return text.String()
}

func printJSON(value any) {
	if err := json.NewEncoder(os.Stdout).Encode(value); err != nil {
		log.Fatal(err)
	}
}
