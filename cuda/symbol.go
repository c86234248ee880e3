package cuda

// C++ mangles the names of kernels. A program may still give the name from the
// source: either one that Compile noted in the PTX, or one that demangling yields.

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// aliasComment starts a line of PTX that gives a symbol, and then a quoted name for it.
const aliasComment = "\n// cuasync alias "

// appendAliases writes at the end of the PTX, so that its line numbers stay the same.
func appendAliases(ptx []byte, names, symbols []string) []byte {
	for i, name := range names {
		ptx = fmt.Appendf(ptx, "%s%s %+q\n", aliasComment, symbols[i], name)
	}
	return ptx
}

// readAliases maps the names that appendAliases wrote, without spaces, to their symbols.
func readAliases(image []byte) map[string]string {
	aliases := map[string]string{}
	for _, rest := range bytes.Split(image, []byte(aliasComment))[1:] {
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		symbol, quoted, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
		if name, err := strconv.Unquote(quoted); err == nil {
			aliases[withoutSpaces(name)] = symbol
		}
	}
	return aliases
}

func withoutSpaces(name string) string { return strings.Join(strings.Fields(name), "") }

// symbolFor returns the symbol that Compile noted for a name, or else the name itself.
func (m *Module) symbolFor(name string) string {
	if symbol, ok := m.aliases[withoutSpaces(name)]; ok {
		return symbol
	}
	return name
}

// mangledFrom returns the symbols whose C++ name, with or without its parameter
// types, is name.
func mangledFrom(name string, symbols []string) []string {
	name = withoutSpaces(name)
	return slices.DeleteFunc(slices.Clone(symbols), func(symbol string) bool {
		return withoutSpaces(demangle.Filter(symbol, demangle.NoParams)) != name && withoutSpaces(signatureOf(symbol)) != name
	})
}

// signatureOf demangles a kernel's symbol, and leaves out a template's result type.
func signatureOf(symbol string) string { return strings.TrimPrefix(demangle.Filter(symbol), "void ") }

// looksLikeCUDAC reports whether an image that did not load is source code.
func looksLikeCUDAC(image []byte) bool {
	has := func(text string) bool { return bytes.Contains(image, []byte(text)) }
	return (has("__global__") || has("__device__") || has("#include")) && !has(".address_size") && !has("\x00\x00")
}
