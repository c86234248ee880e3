// Package source reads the program that the command was given, and makes errors that
// point at a line of it.
package source

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes bounds a program's size, so that an endless input is refused.
const maxBytes = 1 << 30

// File is a program, as MLIR text or bytecode.
type File struct {
	Name string // for messages
	Text string
}

// Read reads a program. Text with a byte order mark becomes plain UTF-8.
func Read(name string, file *os.File) (*File, error) {
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", name, maxBytes>>20)
	if info, err := file.Stat(); err == nil && info.Size() > maxBytes {
		return nil, tooLarge
	}
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, tooLarge
	}
	return &File{Name: name, Text: string(text)}, nil
}

// Line returns the text of a line, counted from 1, or "".
func (f *File) Line(number int) string {
	for line := range strings.Lines(f.Text) {
		if number--; number == 0 {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}
