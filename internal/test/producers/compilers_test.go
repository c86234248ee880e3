package producers

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

// compiler turns a source into PTX. None may fuse a multiplication with an
// addition, since the host does not.
type compiler func(t *testing.T, source string, flags []string) []byte

func toolkit(t *testing.T, dir string) string {
	return filepath.Join(testenv.CUDARoot(t), "targets/x86_64-linux", dir)
}

func clangCUDA(t *testing.T, source string, flags []string) []byte {
	return clang(t, append(flags, "-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "--cuda-feature=+ptx80", source))
}

func clangOpenCL(t *testing.T, source string, flags []string) []byte {
	return clang(t, append(flags, "-target", "nvptx64-nvidia-nvcl", "--cuda-feature=+ptx80", source))
}

func clang(t *testing.T, args []string) []byte {
	return output(t, exec.Command(testenv.LLVMTool(t, "clang"), append(args, "-w", "-ffp-contract=off", "-S", "-o", "-")...))
}

func nvcc(t *testing.T, source string, flags []string) []byte {
	path := filepath.Join(t.TempDir(), "out")
	cmd := exec.Command(testenv.CUDAFile(t, "bin/nvcc"), append(flags, "-w", "-std=c++17", "--fmad=false", "-ccbin", testenv.Program(t, "g++"),
		"--dont-use-profile", "-ldir", testenv.CUDAFile(t, "nvvm/libdevice"), "-I", toolkit(t, "include"), source, "-o", path)...)
	cmd.Env = append(os.Environ(), "PATH="+strings.Join([]string{testenv.CUDAFile(t, "bin"), testenv.CUDAFile(t, "nvvm/bin"), os.Getenv("PATH")}, ":"))
	output(t, cmd)
	image, err := os.ReadFile(path)
	must(t, err)
	return image
}

func nvrtc(t *testing.T, source string, flags []string) []byte {
	program, lib := filepath.Join(t.TempDir(), "nvrtc"), toolkit(t, "lib")
	output(t, exec.Command(testenv.Program(t, "gcc"), "testdata/nvrtc.c", "-I", toolkit(t, "include"), "-L", lib, "-Wl,-rpath,"+lib, "-lnvrtc", "-o", program))
	return output(t, exec.Command(program, slices.Concat([]string{source, "-w", "--fmad=false", "-Itestdata", "-I" + toolkit(t, "include")}, flags)...))
}

type build struct {
	name     string
	compiler compiler
	flags    string
}

var builds = map[string][]build{
	"language.cu": {
		{"clang", clangCUDA, "-O0 -g --cuda-gpu-arch=sm_75"},
		{"clang", clangCUDA, "-O3 -g --cuda-gpu-arch=sm_90"},
		{"clang", clangCUDA, "-O1 --cuda-gpu-arch=sm_80"},
		{"nvcc", nvcc, "-fatbin -arch=sm_75 -lineinfo"},
		{"nvcc", nvcc, "-ptx -arch=sm_90 -G"},
		{"nvrtc", nvrtc, "-arch=compute_52 --device-int128"},
	},
	"vectors.cl": {
		{"clang", clangOpenCL, "-O0 -g -march=sm_75 -cl-fp32-correctly-rounded-divide-sqrt"},
		{"clang", clangOpenCL, "-O3 -march=sm_90 -cl-fp32-correctly-rounded-divide-sqrt"},
	},
	"libdevice.cu": {
		{"nvcc", nvcc, "-ptx -arch=sm_90"},
		{"nvrtc", nvrtc, "-arch=compute_52"},
	},
	"halves.cu": {
		{"nvcc", nvcc, "-ptx -arch=sm_90a"},
		{"nvrtc", nvrtc, "-arch=compute_80"},
	},
	"collectives.cu": {
		{"nvcc", nvcc, "-ptx -arch=sm_90"},
		{"nvcc", nvcc, "-ptx -arch=sm_80 -G"},
	},
}

func TestCompilers(t *testing.T) {
	for name, list := range builds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reference := host{source: filepath.Join("testdata", name), dir: t.TempDir()}
			for _, b := range list {
				t.Run(b.name+" "+b.flags, func(t *testing.T) {
					image := b.compiler(t, reference.source, strings.Fields(b.flags))
					params, err := ptx.KernelParams(image)
					must(t, err)
					kernels := slices.DeleteFunc(slices.Sorted(maps.Keys(params)), func(k string) bool { return strings.HasPrefix(k, "_Z") })
					if len(kernels) == 0 {
						t.Fatal("there are no kernels")
					}
					g, want := load(t, image), reference.results(t, kernels)
					for i, kernel := range kernels {
						compare(t, kernel, g.run(t, kernel, inputs), want[i][:])
					}
				})
			}
		})
	}
}

// TestAllOfLibdeviceLoads covers the functions that no kernel here calls.
func TestAllOfLibdeviceLoads(t *testing.T) {
	t.Parallel()
	for _, flush := range []string{"0", "1"} {
		load(t, output(t, exec.Command(testenv.LLVMTool(t, "llc"), "-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_90", "-O1",
			"-nvvm-reflect-add=__CUDA_FTZ="+flush, testenv.CUDAFile(t, "nvvm/libdevice/libdevice.10.bc"), "-o", "-")))
	}
}

// host is a source compiled for the CPU.
type host struct {
	source, dir string
	compiled    bool
}

const hostMain = `#include <stdio.h>
typedef unsigned long word;
int main(void) {
  static word in[3 * THREADS];
  if (fread(in, sizeof in, 1, stdin) != 1) return 1;
#define RUN(f) { word f(const word *, unsigned); for (unsigned i = 0; i < THREADS; i++) fwrite(&(word){f(in, i)}, 8, 1, stdout); }
`

func (h *host) results(t *testing.T, kernels []string) [][threads]uint64 {
	object, program := filepath.Join(h.dir, "cases.o"), filepath.Join(h.dir, "cases")
	if !h.compiled {
		flags := []string{"-w", "-DHOST", "-fPIC", "-ffp-contract=off", "-c", "-o", object}
		if filepath.Ext(h.source) == ".cl" {
			output(t, exec.Command(testenv.LLVMTool(t, "clang"), append(flags, "-cl-fp32-correctly-rounded-divide-sqrt", h.source)...))
		} else {
			include := filepath.Join(os.Getenv("CUDA_ROOT"), "targets/x86_64-linux/include") // not every source needs it
			output(t, exec.Command(testenv.Program(t, "g++"), append(flags, "-frounding-math", "-I", include, "-x", "c++", h.source)...))
		}
		h.compiled = true
	}
	link := exec.Command(testenv.Program(t, "g++"), "-w", fmt.Sprint("-DTHREADS=", threads), object, "-x", "c", "-", "-o", program)
	link.Stdin = strings.NewReader(hostMain + "RUN(" + strings.Join(kernels, ") RUN(") + ")\n}\n")
	output(t, link)

	var in bytes.Buffer
	must(t, binary.Write(&in, binary.LittleEndian, inputs))
	run := exec.Command(program)
	run.Stdin = &in
	results := make([][threads]uint64, len(kernels))
	_, err := binary.Decode(output(t, run), binary.LittleEndian, results)
	must(t, err)
	return results
}
