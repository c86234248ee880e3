package main

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// bench replaces this process with the installed benchmark program, which has
// flags of its own.
func bench(args []string) error {
	path, err := toolchain.Installed("libexec/cuasync/bench")
	if err != nil {
		return err
	}
	err = unix.Exec(path, append([]string{"cuasync bench"}, args...), os.Environ())
	return fmt.Errorf("starting %s: %w", path, err)
}
