//go:build linux

package nvrtc

// #include <stdlib.h>
// #include "calls.h"
import "C"

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unsafe"
)

// Compile blocks while NVRTC works. It is safe for concurrent use.
func Compile(in *Input) (*Output, error) {
	lib, err := open()
	if err != nil {
		return nil, err
	}
	headerNames := slices.Sorted(maps.Keys(in.Headers))
	headers := make([]string, len(headerNames))
	for i, name := range headerNames {
		headers[i] = withoutBOM(in.Headers[name])
	}
	flags := lib.flags(in)
	if slices.ContainsFunc(slices.Concat([]string{in.File, in.Source}, headerNames, headers, in.Names, flags), hasNUL) {
		return nil, fmt.Errorf("%w: %s or its options hold a NUL byte; save the source as UTF-8", ErrCompile, in.File)
	}

	var memory cStrings
	defer memory.free()
	var program C.rtc_program
	if err := check(C.rtcCreateProgram(&program, memory.add(withoutBOM(in.Source)), memory.add(in.File),
		C.int(len(headers)), memory.addAll(headers), memory.addAll(headerNames))); err != nil {
		return nil, err
	}
	defer C.rtcDestroyProgram(&program)
	for _, name := range in.Names {
		if err := check(C.rtcAddNameExpression(program, memory.add(name))); err != nil {
			return nil, fmt.Errorf("the name %q: %w", name, err)
		}
	}
	failure := check(C.rtcCompileProgram(program, C.int(len(flags)), memory.addAll(flags)))
	log, err := text(func(size *C.size_t) C.rtc_result { return C.rtcGetProgramLogSize(program, size) },
		func(log *C.char) C.rtc_result { return C.rtcGetProgramLog(program, log) })
	if failure != nil {
		return nil, fmt.Errorf("%w\n%s", failure, strings.TrimSpace(string(log)))
	}
	if err != nil {
		return nil, err
	}

	out := &Output{Log: string(log)}
	out.PTX, err = text(func(size *C.size_t) C.rtc_result { return C.rtcGetPTXSize(program, size) },
		func(ptx *C.char) C.rtc_result { return C.rtcGetPTX(program, ptx) })
	if err != nil {
		return nil, err
	}
	if len(out.PTX) == 0 {
		return nil, fmt.Errorf("%w: with the flags %q, NVRTC writes no PTX", ErrCompile, in.Flags)
	}
	for _, name := range in.Names {
		var symbol *C.char
		if err := check(C.rtcGetLoweredName(program, memory.add(name), &symbol)); err != nil {
			return nil, fmt.Errorf("the name %q: %w", name, err)
		}
		out.Symbols = append(out.Symbols, C.GoString(symbol))
	}
	return out, nil
}

// flags adds the architecture and the toolkit's headers to the caller's flags.
func (l *library) flags(in *Input) []string {
	flags := slices.Clone(in.Flags)
	if !slices.ContainsFunc(flags, func(flag string) bool {
		return strings.HasPrefix(flag, "-arch") || strings.HasPrefix(flag, "--gpu-architecture")
	}) {
		flags = append(flags, fmt.Sprintf("--gpu-architecture=compute_%d", l.target(in.Architecture)))
	}
	for _, folder := range l.includes {
		flags = append(flags, "--include-path="+folder)
	}
	return flags
}

func withoutBOM(source string) string { return strings.TrimPrefix(source, "\ufeff") }

func hasNUL(s string) bool { return strings.IndexByte(s, 0) >= 0 }

func check(result C.rtc_result) error {
	if result == 0 {
		return nil
	}
	return fmt.Errorf("%w (%s)", ErrCompile, C.GoString(C.rtcGetErrorString(result)))
}

// text fetches a string whose size, with its final NUL, is asked for first.
func text(sizeOf func(*C.size_t) C.rtc_result, fetch func(*C.char) C.rtc_result) ([]byte, error) {
	var size C.size_t
	if err := check(sizeOf(&size)); err != nil || size == 0 {
		return nil, err
	}
	content := make([]byte, size)
	return content[:size-1], check(fetch((*C.char)(unsafe.Pointer(&content[0]))))
}

// cStrings owns copies of strings in C's heap.
type cStrings []*C.char

func (m *cStrings) add(s string) *C.char {
	*m = append(*m, C.CString(s))
	return (*m)[len(*m)-1]
}

func (m *cStrings) addAll(list []string) C.rtc_strings {
	array := make([]*C.char, len(list)+1)
	for i, s := range list {
		array[i] = m.add(s)
	}
	return &array[0]
}

func (m *cStrings) free() {
	for _, s := range *m {
		C.free(unsafe.Pointer(s))
	}
}
