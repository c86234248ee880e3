package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cuasync/cuasync/bench/internal/child"
	"github.com/cuasync/cuasync/bench/internal/measure"
	"github.com/cuasync/cuasync/bench/internal/worker"
)

// Options say how much to run.
type Options struct {
	Rounds int
	// Quick takes too few samples to judge anything.
	Quick bool
	// Only, if set, picks cases by name.
	Only *regexp.Regexp
	// Patience is the time that one case has in one round.
	Patience time.Duration
	Progress io.Writer
}

// maxHangs is how often a worker may hang before its other cases are given up, so
// that it cannot use up everyone's time.
const maxHangs = 2

var (
	errNoTime  = errors.New("no time was left")
	errGivenUp = errors.New("given up, since its worker hung in other benchmarks")
)

// Run measures every case once in each round, so that a slow spell of the machine
// falls on all alike. A case that fails is left out from then on. When ctx ends,
// the rounds so far stand.
func (r *Rig) Run(ctx context.Context, o Options) *Results {
	results := &Results{Device: r.Device, Quick: o.Quick, HostOnly: r.driver == EmptyDriver}
	cases := hostPlan()
	if !results.HostOnly {
		cases = devicePlan(r.Device.IsGPU())
	}
	if o.Quick {
		cases, o.Rounds = cases.shortened(), 1
	}
	for _, c := range cases {
		if o.Only == nil || o.Only.MatchString(c.Name) {
			results.Cases = append(results.Cases, &Result{Case: c, Absent: r.lacks(c.program)})
		}
	}
	order := slices.Clone(results.Cases)
	if !results.HostOnly {
		// A context is slow to make, so each worker starts once in a round.
		slices.SortStableFunc(order, func(a, b *Result) int { return cmp.Compare(a.turn(), b.turn()) })
	}
	s := session{rig: r, patience: o.Patience, hangs: map[string]int{}}
	for round := 0; round < o.Rounds && ctx.Err() == nil; round++ {
		fmt.Fprintf(o.Progress, "%s: round %d of %d\n", r.Device, round+1, o.Rounds)
		for _, result := range order {
			s.visit(ctx, result)
		}
		s.stop()
	}
	for _, result := range order {
		if !result.Absent && result.Err == nil && len(result.Rounds) == 0 {
			result.Err = errNoTime
		}
	}
	return results
}

// turn orders the cases of a round. Baselines come last, so that a slow one cannot use up the time of ours.
func (c Case) turn() string { return fmt.Sprint(c.Baseline, c.alone, c.program) }

func (r *Rig) lacks(program string) bool {
	_, err := os.Stat(filepath.Join(r.root, program))
	return err != nil && strings.HasPrefix(program, extras)
}

// session keeps one worker alive at a time, which a GPU in exclusive mode demands.
type session struct {
	rig      *Rig
	patience time.Duration
	hangs    map[string]int
	program  string
	process  *child.Process
}

func (s *session) visit(ctx context.Context, result *Result) {
	switch {
	case ctx.Err() != nil || result.Absent || result.Err != nil || result.alone && len(result.Rounds) > 0:
		return
	case s.hangs[result.program] >= maxHangs:
		result.Err = errGivenUp
		return
	case result.alone || result.program != s.program:
		s.stop()
	}
	round, err := s.measure(ctx, result.Case)
	if err == nil {
		result.Rounds = append(result.Rounds, round)
		return
	}
	s.stop()
	if ctx.Err() == nil {
		result.Err = err
	}
	if errors.Is(err, child.ErrHung) {
		s.hangs[result.program]++
	}
}

func (s *session) measure(ctx context.Context, c Case) (round Round, err error) {
	if s.process == nil {
		if s.process, err = child.Start(s.rig.Command(c.program)); err != nil {
			return round, err
		}
		s.program = c.program
	}
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	line, err := s.process.Ask(ctx, c.request.String())
	if err != nil {
		return round, err
	}
	var reply worker.Reply
	if json.Unmarshal([]byte(line), &reply) != nil || len(reply.Samples) != c.request.Samples*c.request.Threads {
		return round, fmt.Errorf("the worker answered %.200q", line)
	}
	samples := measure.Samples(reply.Samples)
	return Round{len(samples) * c.request.Batch, samples.Median(), samples.Quantile(0.99), reply.Counts}, nil
}

func (s *session) stop() {
	if s.process != nil {
		s.process.Close()
	}
	s.process, s.program = nil, ""
}
