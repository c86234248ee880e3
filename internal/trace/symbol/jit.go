package symbol

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// LLVM's JIT lists its objects for debuggers, as GDB's manual describes under "JIT
// Compilation Interface". Another thread may be changing that list, so it is read
// through /proc, where a stale pointer gives an error and not a crash.

type jitDescriptor struct {
	Version, Action uint32
	Relevant, First uint64
}

type jitEntry struct{ Next, Previous, Object, Bytes uint64 }

// These bounds only stop a walk through memory that has been freed.
const maxJITObjects, maxJITBytes = 1 << 16, 1 << 30

func inJIT(all []mapping, pc uint64) (Function, bool) {
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return Function{}, false
	}
	defer memory.Close()
	at := func(address, size uint64) *io.SectionReader {
		return io.NewSectionReader(memory, int64(address), int64(size))
	}
	for _, address := range jitDescriptors(all) {
		var list jitDescriptor
		if binary.Read(at(address, maxJITBytes), binary.NativeEndian, &list) != nil {
			continue
		}
		entry := jitEntry{Next: list.First}
		for range maxJITObjects {
			if entry.Next == 0 || binary.Read(at(entry.Next, maxJITBytes), binary.NativeEndian, &entry) != nil || entry.Bytes > maxJITBytes {
				break
			}
			image, _ := io.ReadAll(at(entry.Object, entry.Bytes))
			if file, err := elf.NewFile(bytes.NewReader(image)); err == nil && holds(file, pc) {
				return newObject(file).describe(pc)
			}
		}
	}
	return Function{}, false
}

func holds(file *elf.File, pc uint64) bool {
	for _, s := range file.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && pc-s.Addr < s.Size {
			return true
		}
	}
	return false
}

// descriptorIn has, for each file that has been searched, the distance from its first
// mapping to its descriptor, or 0. It is guarded by mu.
var descriptorIn = map[string]uint64{}

// jitDescriptors looks in the program, and in libraries named after LLVM or MLIR.
func jitDescriptors(all []mapping) (addresses []uint64) {
	program, _ := os.Executable()
	for _, m := range all {
		name := strings.ToLower(filepath.Base(m.path))
		if m.offset != 0 || m.path != program && !strings.Contains(name, "llvm") && !strings.Contains(name, "mlir") {
			continue
		}
		if _, ok := descriptorIn[m.path]; !ok {
			descriptorIn[m.path] = findDescriptor(m.path)
		}
		if distance := descriptorIn[m.path]; distance != 0 {
			addresses = append(addresses, m.start+distance)
		}
	}
	return addresses
}

func findDescriptor(path string) uint64 {
	file, err := elf.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols()
	for _, s := range symbols {
		if s.Name == "__jit_debug_descriptor" && s.Section != elf.SHN_UNDEF {
			return s.Value - (&object{file: file}).addressOf(0)
		}
	}
	return 0
}
