package mlirtext

import (
	"regexp"
	"strings"
)

// A program's strings may hold anything, so whatever searches or edits an operation's
// text steps over them. mlir-opt prints a quote inside a string as \22, so a string
// ends at the next quote.

// outsideStrings returns text with each stretch between strings replaced by what edit
// returns for it.
func outsideStrings(text string, edit func(string) string) string {
	pieces := strings.Split(text, `"`)
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = edit(pieces[i])
	}
	return strings.Join(pieces, `"`)
}

// withoutStrings returns text with every string emptied.
func withoutStrings(text string) string {
	pieces := strings.Split(text, `"`)
	for i := 1; i < len(pieces); i += 2 {
		pieces[i] = ""
	}
	return strings.Join(pieces, `"`)
}

var valueName = regexp.MustCompile(`%[\w.$-]+(#\d+)?`)

// Rename returns text with other names for values.
func Rename(text string, names map[string]string) string {
	return outsideStrings(text, func(code string) string {
		return valueName.ReplaceAllStringFunc(code, func(name string) string {
			if renamed, ok := names[name]; ok {
				return renamed
			}
			return name
		})
	})
}

// indexOutside returns where a separator first stands outside all brackets and
// strings, or -1.
func indexOutside(text, separator string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '>' && strings.HasSuffix(text[:i], "-"):
		case depth == 0 && strings.HasPrefix(text[i:], separator):
			return i
		case c == '"':
			i += 1 + strings.IndexByte(text[i+1:], '"')
		case c == '<' || c == '(' || c == '[' || c == '{':
			depth++
		case c == '>' || c == ')' || c == ']' || c == '}':
			depth--
		}
	}
	return -1
}

// closingBracket returns where the angle bracket that was opened before text is closed.
func closingBracket(text string) int {
	if i := indexOutside(text, ">"); i >= 0 {
		return i
	}
	return len(text)
}

// splitOutside splits text at each separator that is outside all brackets and strings.
// It trims the pieces, and drops the empty ones.
func splitOutside(text, separator string) (pieces []string) {
	for text != "" {
		piece := text
		if i := indexOutside(text, separator); i >= 0 {
			piece, text = text[:i], text[i+len(separator):]
		} else {
			text = ""
		}
		if piece = strings.TrimSpace(piece); piece != "" {
			pieces = append(pieces, piece)
		}
	}
	return pieces
}

// splitTypes splits a list at the commas that are outside every type.
func splitTypes(list string) []string { return splitOutside(list, ",") }
