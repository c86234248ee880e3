package cache

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
)

// Key names an entry by everything that its content depends on.
type Key [sha256.Size]byte

// NewKey returns the key of the parts, in their order.
func NewKey(parts ...string) Key {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:", len(part))
		_, _ = io.WriteString(hash, part)
	}
	return Key(hash.Sum(nil))
}

func (k Key) String() string { return hex.EncodeToString(k[:]) }

func startsWithKey(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	key, err := hex.DecodeString(stem)
	return err == nil && len(key) == sha256.Size
}

// Stamp returns a part for a key that changes when an installed file, such as a
// compiler, is replaced. It does not read the file.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path + " is missing"
	}
	return fmt.Sprintf("%s %d %d", path, info.Size(), info.ModTime().UnixNano())
}

// Processor returns a part for a key that tells processors apart, for code that is
// compiled for the one it runs on.
var Processor = sync.OnceValue(func() string {
	description := runtime.GOARCH
	file, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return description
	}
	defer file.Close()
	// The first core's lines end at a blank one.
	for lines := bufio.NewScanner(file); lines.Scan() && lines.Text() != ""; {
		switch name, _, _ := strings.Cut(lines.Text(), ":"); strings.TrimSpace(name) {
		case "vendor_id", "cpu family", "model", "flags", "Features", "CPU implementer", "CPU part":
			description += "\n" + lines.Text()
		}
	}
	return description
})
