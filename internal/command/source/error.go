package source

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// maxShownBytes bounds a quoted line; one constant can fill megabytes.
const maxShownBytes = 400

// Error is a fault in a program, or in a tool that was given the program.
type Error struct {
	At      mlirtext.Location // zero if the place is unknown
	Message string
	Cause   string // a known cause and its remedy, if any
	Tool    error  // the tool's failure, if any

	file *File
}

// Errorf returns an error about a place in the source, which may be unknown.
func (f *File) Errorf(at mlirtext.Location, format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), file: f, At: at}
}

func (e *Error) Unwrap() error { return e.Tool }

func (e *Error) Error() string {
	text := e.file.Name
	if e.At.Line > 0 {
		text = e.At.String()
	}
	text += ": " + shorten(e.Message)
	if line := e.file.Line(e.At.Line); e.At.File == e.file.Name && isPrintable(line) {
		text += fmt.Sprintf("\n  %d | %s", e.At.Line, shorten(strings.TrimSpace(line)))
	}
	if e.Cause != "" {
		text += "\n  cause: " + e.Cause
	}
	return text
}

func isPrintable(line string) bool {
	return line != "" && utf8.ValidString(line) && !strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' })
}

func shorten(text string) string {
	if len(text) <= maxShownBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxShownBytes], "") + "..."
}

var (
	diagnostic = regexp.MustCompile(`(?m)^(?:(.*?):(\d+)(?::(\d+))?: )?error: (.*)$`)
	fatalError = regexp.MustCompile(`(?m)^LLVM ERROR: (.*)$`)
	currentOp  = regexp.MustCompile(`see current operation:\s+(?:%[^"]*)?"([\w.]+)"`)
)

// Explain turns a tool's failure into an [*Error] with its first diagnostic. The
// step says what the tool was doing. Other errors are returned as they are.
func (f *File) Explain(step string, err error) error {
	if failure, ok := errors.AsType[*toolchain.Failure](err); ok {
		return f.Failed(step, failure)
	}
	return err
}

// Failed is [File.Explain] for an error that is known to be a tool's failure.
func (f *File) Failed(step string, failure *toolchain.Failure) *Error {
	e := &Error{Message: step + " failed: " + failure.Error(), Tool: failure, file: f}
	if match := fatalError.FindStringSubmatch(failure.Output); match != nil {
		e.Message = step + " failed: " + match[1]
	} else if match := diagnostic.FindStringSubmatch(failure.Output); match != nil {
		e.At = mlirtext.NewLocation(match[1], match[2], match[3])
		if op := currentOp.FindStringSubmatch(failure.Output); op != nil && !strings.Contains(match[4], op[1]) {
			match[4] += ", at '" + op[1] + "'"
		}
		e.Message = step + " failed: " + match[4]
	}
	return e
}
