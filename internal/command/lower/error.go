package lower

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
	Message string
	Cause   string // a known cause and its remedy, if any
	Tool    error  // the tool's failure, if any

	source *Source
	at     mlirtext.Location
}

// Errorf returns an error about a place in the source, which may be unknown.
func (s *Source) Errorf(at mlirtext.Location, format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), source: s, at: at}
}

func (e *Error) Unwrap() error { return e.Tool }

func (e *Error) Error() string {
	text := e.source.Name
	if e.at.Line > 0 {
		text = e.at.String()
	}
	text += ": " + shorten(e.Message)
	if line := e.source.line(e.at.Line); e.at.File == e.source.Name && isPrintable(line) {
		text += fmt.Sprintf("\n  %d | %s", e.at.Line, shorten(strings.TrimSpace(line)))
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
	diagnostic         = regexp.MustCompile(`(?m)^(?:(.*?):(\d+)(?::(\d+))?: )?error: (.*)$`)
	fatalError         = regexp.MustCompile(`(?m)^LLVM ERROR: (.*)$`)
	currentOp          = regexp.MustCompile(`see current operation:\s+(?:%[^"]*)?"([\w.]+)"`)
	blamed             = regexp.MustCompile(`, at '[\w.]+'$`)
	printfWithoutComma = regexp.MustCompile(`gpu\.printf\s+"(?:[^"\\]|\\.)*"\s*%`)
	anchored           = regexp.MustCompile(`^(?:[\w.]+\()*([\w-]+)`)
)

// Explain turns a tool's failure into an [*Error] with its first diagnostic. The
// step says what the tool was doing. Other errors are returned as they are.
func (s *Source) Explain(step string, err error) error {
	if failure, ok := errors.AsType[*toolchain.Failure](err); ok {
		return s.explain(step, failure)
	}
	return err
}

func (s *Source) explain(step string, failure *toolchain.Failure) *Error {
	e := &Error{Message: step + " failed: " + failure.Error(), Tool: failure, source: s}
	if match := fatalError.FindStringSubmatch(failure.Output); match != nil {
		e.Message = step + " failed: " + match[1]
	} else if match := diagnostic.FindStringSubmatch(failure.Output); match != nil {
		e.at = mlirtext.NewLocation(match[1], match[2], match[3])
		if op := currentOp.FindStringSubmatch(failure.Output); op != nil && !strings.Contains(match[4], op[1]) {
			match[4] += ", at '" + op[1] + "'"
		}
		e.Message = step + " failed: " + match[4]
	}
	return e
}

func (j *Job) explainParse(err error) error {
	err = j.Source.Explain("parsing", err)
	if e, ok := errors.AsType[*Error](err); ok && e.at.File == stdinName {
		e.at.File = j.Source.Name
		if j.mlir.Major > 19 && printfWithoutComma.MatchString(j.Source.line(e.at.Line)) {
			e.Cause = `in this version of MLIR a comma follows the format: write gpu.printf "%d", %x : i32`
		}
	}
	return err
}

// passName returns a pass without its anchor and its options.
func passName(pass string) string { return anchored.FindStringSubmatch(pass)[1] }

// explainPass explains the failure of one pass on the current module.
func (j *Job) explainPass(pass string, err error) error {
	failure, ok := errors.AsType[*toolchain.Failure](err)
	if !ok {
		return err
	}
	e := j.Source.explain("pass "+passName(pass), failure)
	cause, op := j.knownCause(pass, failure)
	e.Cause = cause
	if op != nil {
		e.at = op.Location()
		if e.Message = blamed.ReplaceAllString(e.Message, ""); !strings.Contains(e.Message, "'"+op.Name+"'") {
			e.Message += ", at '" + op.Name + "'"
		}
	}
	return e
}
