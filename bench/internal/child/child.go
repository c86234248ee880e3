// Package child runs programs that may crash or hang, as those that meet a new GPU
// can. No call outlasts its context by more than a few seconds, even if the process
// is stuck in the kernel and cannot be killed.
package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// grace is the wait for a process to go, first of itself and then once killed.
	grace        = 3 * time.Second
	outputBytes  = 16 << 20
	messageBytes = 4 << 10
)

// ErrHung is the error of a process that was killed because its time ran out.
var ErrHung = errors.New("stopped: it did not finish in time")

// Process is a running program. It is for one goroutine, which must call Close.
type Process struct {
	cmd      *exec.Cmd
	input    io.WriteCloser
	output   *os.File
	lines    *bufio.Reader
	messages head
	killed   bool
	exited   chan struct{}
	status   error
}

// Start runs the command in a process group of its own, and takes its streams.
func Start(cmd *exec.Cmd) (*Process, error) {
	output, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	p := &Process{cmd: cmd, output: output, lines: bufio.NewReader(output), exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = writer, &p.messages, grace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if p.input, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		output.Close()
		return nil, err
	}
	go func() {
		p.status = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// Run returns what a command prints on standard output, also when it fails.
func Run(ctx context.Context, cmd *exec.Cmd) (string, error) {
	if ctx.Err() != nil {
		return "", errors.New("not started: no time was left")
	}
	p, err := Start(cmd)
	if err != nil {
		return "", err
	}
	defer p.output.Close()
	p.input.Close()
	defer p.interruptReads(ctx)()
	output, _ := io.ReadAll(io.LimitReader(p.lines, outputBytes)) // wait gives the cause
	return string(output), p.wait(ctx)
}

// Ask sends a line, and returns the next line of output. After an error the process is gone.
func (p *Process) Ask(ctx context.Context, question string) (string, error) {
	_, _ = fmt.Fprintln(p.input, question) // if the process is gone, the read says why
	defer p.interruptReads(ctx)()
	line, err := p.lines.ReadString('\n')
	if err == nil {
		return strings.TrimSpace(line), nil
	}
	if err := p.wait(ctx); err != nil {
		return "", err
	}
	return "", errors.New("it ended without an answer")
}

// Close ends the input, and kills the process unless it then ends.
func (p *Process) Close() {
	defer p.output.Close()
	p.input.Close()
	if p.killed {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_ = p.wait(ctx) // Ask has given the answers, or the failure
}

func (p *Process) interruptReads(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = p.output.SetReadDeadline(time.Now()) })
}

// wait returns the process's failure, with what it wrote on standard error.
func (p *Process) wait(ctx context.Context) error {
	err := ErrHung
	select {
	case <-p.exited:
		err = p.status
	case <-ctx.Done():
		p.killed = true
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // it may have just ended
		select {
		case <-p.exited:
		case <-time.After(grace):
		}
	}
	if text := p.messages.String(); err != nil && text != "" {
		return fmt.Errorf("%w\n%s", err, text)
	}
	return err
}

// head keeps the start of what is written to it, where a crash gives its cause.
type head struct {
	mu   sync.Mutex
	text []byte
}

func (h *head) Write(b []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.text = append(h.text, b[:min(len(b), messageBytes-len(h.text))]...)
	return len(b), nil
}

func (h *head) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.TrimSpace(string(h.text))
}
