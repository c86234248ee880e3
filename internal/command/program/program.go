// Package program turns a source into an executable, a shared library or an object,
// keeps it in a cache, and runs it.
package program

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cuasync/cuasync/internal/cache"
	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/source"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// cacheBytes bounds the cache of programs.
const cacheBytes = 1 << 30

// Kind is what a source becomes.
type Kind int

const (
	// Executable starts at its entry function as a C program starts at main.
	Executable Kind = iota
	// Caller is an executable for [Program.Call].
	Caller
	// Runnable is an Executable if the entry function allows it, and else a Caller.
	Runnable
	// Shared is a shared library of the public functions.
	Shared
	// Object is a relocatable object of the public functions.
	Object
)

// Options say how a program is lowered, compiled and linked.
type Options struct {
	lower.Options
	Kind     Kind
	Entry    string // the function to start at; empty to look for one
	OptLevel int    // 0 to 3
	CPU      string // a value for LLVM's -mcpu; empty for any CPU
	Compiler toolchain.Compiler
	Runtime  string   // the path of libcuasync.so
	Link     []string // more objects, libraries and C files
}

// Program is a built file.
type Program struct {
	Image    []byte     `json:"-"`
	Function *Signature // what a Caller calls; nil for every other kind
}

// builder is one build under way.
type builder struct {
	Options
	ctx     context.Context
	mlir    *toolchain.MLIR
	source  *source.File
	cache   cache.Cache
	scratch string // a temporary folder
}

// Build returns the program, from the cache if nothing that it depends on has changed.
func Build(ctx context.Context, mlir *toolchain.MLIR, file *source.File, options Options) (*Program, error) {
	b := &builder{Options: options, ctx: ctx, mlir: mlir, source: file, cache: cache.Open("programs", cacheBytes)}
	defer func() { _ = os.RemoveAll(b.scratch) }()
	key, err := b.key()
	if err != nil {
		return nil, err
	}
	// An entry is a line of JSON, and then the image.
	p := &Program{}
	if entry, ok := b.cache.Get(key); ok {
		var header []byte
		header, p.Image, _ = bytes.Cut(entry, []byte("\n"))
		return p, json.Unmarshal(header, p)
	}
	if p, err = b.build(); err != nil {
		return nil, err
	}
	header, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	b.cache.Put(key, slices.Concat(header, []byte("\n"), p.Image))
	return p, nil
}

// key covers the source, the flags, the command, the tools and the linked files.
func (b *builder) key() (cache.Key, error) {
	command, err := os.Executable()
	if err != nil {
		return cache.Key{}, err
	}
	parts := []string{
		b.source.Name, b.source.Text, fmt.Sprintf("%#v", b.Options), cache.Stamp(command), cache.Processor(),
		b.mlir.Stamp(), cache.Stamp(toolchain.Libdevice(b.Toolkit)),
	}
	for _, file := range append(b.libraries(), b.Compiler...) {
		parts = append(parts, cache.Stamp(file))
	}
	for _, file := range b.Link {
		path, err := filepath.Abs(file)
		if err != nil {
			return cache.Key{}, err
		}
		content, err := b.content(path)
		if err != nil {
			return cache.Key{}, err
		}
		parts = append(parts, path, content)
	}
	return cache.NewKey(parts...), nil
}

func (b *builder) build() (*Program, error) {
	if err := b.makeScratch(); err != nil {
		return nil, err
	}
	job, err := lower.Parse(b.ctx, b.mlir, b.source, b.Options.Options)
	if err != nil {
		return nil, err
	}
	linked, err := b.compileLinked()
	if err != nil {
		return nil, err
	}
	// A module that cannot be lowered says so, whatever is wrong with its entry.
	start, startErr := b.chooseStart(job, linked)
	var beside errgroup.Group
	if startErr == nil && b.Kind != Object {
		beside.Go(func() error { return b.compileStart(start) })
	}
	lowered, err := job.Lower("mlir-translate")
	if err = cmp.Or(err, startErr, beside.Wait()); err != nil {
		return nil, err
	}
	path, err := b.compileAndLink(lowered, start, linked)
	if err != nil {
		return nil, err
	}
	image, err := os.ReadFile(path)
	return &Program{Image: image, Function: start.function}, err
}

func (b *builder) makeScratch() (err error) {
	if b.scratch == "" {
		b.scratch, err = os.MkdirTemp("", "cuasync")
	}
	return err
}
