package lower

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSourceBytes bounds a program's size, so that an endless input is refused.
const MaxSourceBytes = 1 << 30

// stdinName is what mlir-opt calls its standard input.
const stdinName = "<stdin>"

// Source is a program, as MLIR text or bytecode.
type Source struct {
	Name string // for messages
	Text string
}

// ReadSource reads a program. Text with a byte order mark becomes plain UTF-8.
func ReadSource(name string, r io.Reader) (*Source, error) {
	var text strings.Builder
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	if _, err := io.Copy(&text, io.LimitReader(decoded, MaxSourceBytes+1)); err != nil {
		return nil, err
	}
	if text.Len() > MaxSourceBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxSourceBytes>>20)
	}
	return &Source{Name: name, Text: text.String()}, nil
}

// line returns the text of a line, counted from 1.
func (s *Source) line(number int) string {
	for line := range strings.Lines(s.Text) {
		if number--; number == 0 {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}
