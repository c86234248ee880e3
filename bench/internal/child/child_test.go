package child

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
)

func shell(script string) *exec.Cmd { return exec.Command("sh", "-c", script) }

func TestFailureKeepsOutputAndCause(t *testing.T) {
	output, err := Run(t.Context(), shell("echo so far; echo the cause >&2; exit 3"))
	if output != "so far\n" || err == nil || err.Error() != "exit status 3\nthe cause" {
		t.Errorf("got %q and %v", output, err)
	}
}

func TestHungProcessIsKilled(t *testing.T) {
	p, err := Start(shell(`read line; sleep 1000 & echo "got $line"; wait`))
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if answer, err := p.Ask(t.Context(), "one"); answer != "got one" {
		t.Fatalf("got %q and %v", answer, err)
	}
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Ask(expired, "two"); !errors.Is(err, ErrHung) {
		t.Fatalf("got %v, want ErrHung", err)
	}
	<-p.exited
	if p.status == nil || !strings.Contains(p.status.Error(), "killed") {
		t.Errorf("the process ended with %v", p.status)
	}
}

func TestEndlessMessagesAreCut(t *testing.T) {
	_, err := Run(t.Context(), shell("yes | head -c 1000000 >&2; exit 1"))
	if err == nil || len(err.Error()) > 2*messageBytes {
		t.Errorf("the error is missing or too long: %.100v", err)
	}
}
