package lower

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSourceBytes bounds a program's size, so that an endless input is refused.
const maxSourceBytes = 1 << 30

// stdinName is what mlir-opt calls its standard input.
const stdinName = "<stdin>"

// Source is a program, as MLIR text or bytecode.
type Source struct {
	Name string // for messages
	Text string
}

// ReadSource reads a program. Text with a byte order mark becomes plain UTF-8.
func ReadSource(name string, file *os.File) (*Source, error) {
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", name, maxSourceBytes>>20)
	if info, err := file.Stat(); err == nil && info.Size() > maxSourceBytes {
		return nil, tooLarge
	}
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxSourceBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSourceBytes {
		return nil, tooLarge
	}
	return &Source{Name: name, Text: string(text)}, nil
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
