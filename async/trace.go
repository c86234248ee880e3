package async

import (
	"sync"

	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

// goroutines is the row for what happens outside the workers.
var goroutines = sync.OnceValue(func() trace.Track { return trace.NewTrack("goroutines") })

func trackOf(w *sched.Worker) trace.Track {
	if w == nil {
		return goroutines()
	}
	return w.Track
}

func traceCompletion(w *sched.Worker) trace.Point { return trackOf(w).Mark("complete") }

// traceWaiter draws arrows from completed tokens to the job that w is starting.
func traceWaiter(w *sched.Worker, tokens ...*Token) {
	for _, t := range tokens {
		trace.Arrow(t.details().origin, trackOf(w).Mark("resume"))
	}
}

// releasers remembers, while tracing, which tokens each task has waited for.
var releasers = releaseLog{tokens: map[*Token][]*Token{}}

type releaseLog struct {
	mu     sync.Mutex
	tokens map[*Token][]*Token
}

func (l *releaseLog) add(task, releaser *Token) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tokens[task] = append(l.tokens[task], releaser)
}

func (l *releaseLog) take(task *Token) []*Token {
	l.mu.Lock()
	defer l.mu.Unlock()
	tokens := l.tokens[task]
	delete(l.tokens, task)
	return tokens
}
