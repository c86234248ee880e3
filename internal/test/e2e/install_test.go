package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

const (
	pipelineOutput = "the squares of 0 to 4095 add up to\n22898104320\n"
	tokensOutput   = "twice 21 is 42\n"
)

// freshCheckout copies the checkout, without what was built, to a path with a space.
func freshCheckout(t *testing.T) string {
	testenv.Program(t, "make")
	testenv.Program(t, "gcc")
	clone := filepath.Join(t.TempDir(), "fresh clone")
	shell(t, testenv.Root(t), `mkdir "$CLONE"; tar -c --exclude=./build --exclude=./.git . | tar -x --no-same-owner -C "$CLONE"`, "CLONE="+clone)
	return clone
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("printed %q, want %q", got, want)
	}
}

// TestPackage uses what make dist and make install wrote after the checkout that
// built them is gone.
func TestPackage(t *testing.T) {
	t.Parallel()
	clone, outside := freshCheckout(t), t.TempDir()
	shell(t, clone, `
		mkdir -p "$OUTSIDE/staged/usr/lib"
		echo theirs > "$OUTSIDE/staged/usr/lib/libmlir_async_runtime.so"
		make dist install DESTDIR="$OUTSIDE/staged" PREFIX=/usr
		tar -xf build/dist/*.tar.gz -C "$OUTSIDE"
		mv "$OUTSIDE"/cuasync-* "$OUTSIDE/unpacked"`, "OUTSIDE="+outside)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	prefix := filepath.Join(outside, "unpacked")
	use := func(t *testing.T, script string) string {
		return shell(t, t.TempDir(), script, onPath(prefix+"/bin"), "PREFIX="+prefix, "OUTSIDE="+outside,
			"EXAMPLES="+prefix+"/share/cuasync/examples", "PKG_CONFIG_PATH="+prefix+"/lib/pkgconfig")
	}

	t.Run("example", func(t *testing.T) {
		testenv.LLVM(t)
		expect(t, use(t, `cuasync run "$EXAMPLES/pipeline.mlir"`), pipelineOutput)
	})
	t.Run("install", func(t *testing.T) {
		use(t, `diff -r -x libmlir_async_runtime.so "$PREFIX" "$OUTSIDE/staged/usr"`)
		expect(t, readFile(t, outside+"/staged/usr/lib/libmlir_async_runtime.so"), "theirs\n")
	})
	t.Run("pkg-config", func(t *testing.T) {
		testenv.Program(t, "pkg-config")
		expect(t, use(t, `
			test "$(cuasync version)" = "cuasync $(pkg-config --modversion cuasync)"
			cc -std=c99 -pedantic -Wall -Wextra -Werror "$EXAMPLES/tokens.c" $(pkg-config --cflags --libs cuasync)
			./a.out
			CUASYNC_BACKEND=cuda LD_LIBRARY_PATH=$(pkg-config --variable=driverdir cuasync) ./a.out`), tokensOutput+tokensOutput)
	})
	t.Run("cmake and C++", func(t *testing.T) {
		testenv.Program(t, "cmake")
		testenv.Program(t, "c++")
		expect(t, use(t, `
			cp "$EXAMPLES/tokens.c" tokens.cc
			printf '%s\n' 'cmake_minimum_required(VERSION 3.16)' 'project(tokens CXX)' \
				'find_package(cuasync 99 QUIET)' 'if(cuasync_FOUND)' 'message(FATAL_ERROR "found version 99")' 'endif()' \
				'find_package(cuasync 0.1 REQUIRED)' 'add_executable(tokens tokens.cc)' \
				'target_link_libraries(tokens cuasync::cuasync)' > CMakeLists.txt
			{ cmake -B out -DCMAKE_PREFIX_PATH="$PREFIX" && cmake --build out; } >&2
			out/tokens`), tokensOutput)
	})
	t.Run("a caller newer than MLIR 22", func(t *testing.T) {
		expect(t, use(t, `
			sed 's/mgpuModuleLoadJIT(ptx, 3)/((CuasyncModule *(*)(const void *, int, size_t))load)(ptx, 3, sizeof ptx - 1)/
			     s/^int main/void *volatile load = mgpuModuleLoadJIT;\n&/' "$EXAMPLES/tokens.c" >newer.c
			grep -q 'sizeof ptx - 1' newer.c
			cc newer.c -I"$PREFIX/include" "$PREFIX/lib/libmlir_cuda_runtime.so" -Wl,-rpath,"$PREFIX/lib"
			./a.out`), tokensOutput)
	})
	t.Run("bench", func(t *testing.T) {
		expectPattern(t, use(t, `cuasync bench --quick --on empty`), "...\nBenchmark... ns/op...")
	})
	t.Run("ctypes", func(t *testing.T) {
		testenv.Program(t, "python3")
		expect(t, use(t, `python3 "$EXAMPLES/fill.py" "$PREFIX/lib/libcuasync.so"`), "[7, 7, 7, 7]\n")
		expect(t, use(t, `PYTHONPATH="$PREFIX/lib/python" python3 -Bc "import cuasync; print(cuasync.library_path())"`), prefix+"/lib/libcuasync.so\n")
	})
}

// TestGoModule imports the Go API from a git repository, with and without cgo.
// A module cache of its own keeps the made-up version out of the user's.
func TestGoModule(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git")
	clone := freshCheckout(t)
	shell(t, clone, `
		git init -q -b main && git add -A
		git -c user.name=test -c user.email=test@example.com commit -qm release && git tag v0.0.1`,
		"GIT_CONFIG_GLOBAL=/dev/null")
	got := shell(t, t.TempDir(), `
		export GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY) GOMODCACHE=$PWD/modules
		mkdir consumer && cd consumer
		cp "$CLONE/internal/test/e2e/testdata/consumer/main.go" .
		go mod init example.com/consumer
		go mod edit -require github.com/cuasync/cuasync@v0.0.1
		CGO_ENABLED=1 go run .
		CGO_ENABLED=0 CUASYNC_BACKEND=auto go run .`,
		"CLONE="+clone, "GOPRIVATE=github.com/cuasync", "GOSUMDB=off", "GOFLAGS=-mod=mod -modcacherw -trimpath",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+strings.ReplaceAll(clone, " ", "%20")+".insteadOf",
		"GIT_CONFIG_VALUE_0=https://github.com/cuasync/cuasync")
	expect(t, got, "42\n42\n")
}
