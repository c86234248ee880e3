package cuda

// C++ mangles the names of kernels. A program may still give the name from the
// source: either one that Compile noted in the PTX, or one that demangling yields.

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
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

// findKernel tries a name as a symbol, and then as a name in C++. The module's symbols
// are demangled once, when that is first needed.
func (m *Module) findKernel(name string) (*module.Kernel, error) {
	name = m.symbolFor(name)
	index := m.demangled.Load()
	if index == nil {
		if k, err := m.inner.Kernel(name); !errors.Is(err, ErrNotFound) {
			return k, err
		}
		index = new(indexSymbols(m.inner.KernelNames()))
		m.demangled.Store(index)
	}
	switch symbols := (*index)[withoutSpaces(name)]; len(symbols) {
	case 0:
		return m.inner.Kernel(name)
	case 1:
		return m.inner.Kernel(symbols[0])
	default:
		return nil, driver.ErrNotFound.Errorf("%d kernels are called %q; add the parameter types, as in %q", len(symbols), name, signatureOf(symbols[0]))
	}
}

// symbolIndex maps C++ names, without spaces, to the symbols that have them.
type symbolIndex map[string][]string

// indexSymbols enters each symbol with and without its parameter types. A name that is
// itself a symbol means that one.
func indexSymbols(symbols []string) symbolIndex {
	index := symbolIndex{}
	for _, symbol := range symbols {
		for _, name := range []string{demangle.Filter(symbol, demangle.NoParams), signatureOf(symbol)} {
			name = withoutSpaces(name)
			index[name] = append(index[name], symbol)
		}
	}
	for _, symbol := range symbols {
		delete(index, symbol)
	}
	return index
}

// signatureOf demangles a kernel's symbol, and leaves out a template's result type.
func signatureOf(symbol string) string { return strings.TrimPrefix(demangle.Filter(symbol), "void ") }

// looksLikeCUDAC reports whether an image that did not load is source code.
func looksLikeCUDAC(image []byte) bool {
	has := func(text string) bool { return bytes.Contains(image, []byte(text)) }
	return (has("__global__") || has("__device__") || has("#include")) && !has(".address_size") && !has("\x00\x00")
}
