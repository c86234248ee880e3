package toolchain

import (
	"context"
	"os"
	"os/exec"
	"strings"
)

// For a small program, most of an LLVM tool's time goes to loading its libraries,
// which needs neither its arguments nor its input. So a tool is started early, on
// another core, and told to read its arguments from a pipe.

// preloaded is a tool that waits for its arguments.
type preloaded struct {
	*process
	arguments *os.File
}

// preload starts tools that [MLIR.Run] is going to need. [MLIR.Close] ends those
// that it did not need after all.
func (m *MLIR) preload(tools []string) {
	for _, tool := range tools {
		if _, ok := m.preloaded[tool]; ok {
			continue
		}
		reader, writer, err := os.Pipe()
		if err != nil {
			return
		}
		cmd := exec.Command(m.path(tool), "@/dev/fd/3")
		cmd.ExtraFiles = []*os.File{reader}
		p, err := start(cmd)
		_ = reader.Close()
		if err != nil {
			_ = writer.Close() // Run meets the same error, and reports it
			continue
		}
		m.preloaded[tool] = preloaded{p, writer}
	}
}

// RunBefore is [MLIR.Run], and preloads the next tools meanwhile.
func (m *MLIR) RunBefore(ctx context.Context, next []string, input, tool string, args ...string) (string, error) {
	p, err := m.start(tool, args)
	if err != nil {
		return "", err
	}
	m.preload(next)
	return p.finish(ctx, input)
}

// Close ends the tools that were preloaded and not run.
func (m *MLIR) Close() {
	done, cancel := context.WithCancel(context.Background())
	cancel()
	for _, p := range m.preloaded {
		_ = p.cmd.Process.Kill()
		_ = p.arguments.Close()
		_, _ = p.finish(done, "")
	}
	clear(m.preloaded)
}

var escapeArgument = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// start returns the tool, running with the arguments.
func (m *MLIR) start(tool string, args []string) (*process, error) {
	p, ok := m.preloaded[tool]
	if !ok {
		if err := m.Require(tool); err != nil {
			return nil, err
		}
		return start(exec.Command(m.path(tool), args...))
	}
	delete(m.preloaded, tool)
	p.cmd.Args = append(p.cmd.Args[:1], args...) // for a failure to show
	for _, arg := range args {
		_, _ = p.arguments.WriteString(`"` + escapeArgument.Replace(arg) + "\"\n") // a tool that died says so in its status
	}
	return p.process, p.arguments.Close()
}
