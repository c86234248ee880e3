package program

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/command/array"
)

// memoryFile returns a file with the data that has no name, and so leaves nothing behind.
func memoryFile(data []byte) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("cuasync", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(descriptor), fmt.Sprint("/proc/self/fd/", descriptor))
	_, err = file.Write(data)
	return file, err
}

// Exec replaces this process with an executable, which so keeps its streams, its
// signals and its exit status.
func (p *Program) Exec(args []string) error {
	image, err := memoryFile(p.Image)
	if err != nil {
		return err
	}
	defer image.Close()
	return fmt.Errorf("starting the program: %w", unix.Exec(image.Name(), args, os.Environ()))
}

// itemAlignment is where each item of the files that call.c.txt describes may start.
const itemAlignment = 16

func padding(bytes int) int { return -bytes & (itemAlignment - 1) }

// Call runs a Caller's function on the inputs, which must have its types, a number of
// times. It returns the last call's outputs and each call's time. If the program
// fails, the error is an [*exec.ExitError].
func (p *Program) Call(inputs []array.Array, calls int) ([]array.Array, []time.Duration, error) {
	var files [3]*os.File // the inputs, the outputs and the executable
	for i, data := range [][]byte{nil, nil, p.Image} {
		file, err := memoryFile(data)
		if err != nil {
			return nil, nil, err
		}
		defer file.Close()
		files[i] = file
	}
	if err := writeInputs(files[0], inputs, calls); err != nil {
		return nil, nil, err
	}
	cmd := &exec.Cmd{
		Path: "/proc/self/fd/5", Args: os.Args[:1], ExtraFiles: files[:], // which follow the three streams
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	}
	runtime.LockOSThread() // the signal comes when the thread that started the child ends
	defer runtime.UnlockOSThread()
	if err := cmd.Run(); err != nil {
		return nil, nil, err
	}
	size, err := files[1].Seek(0, io.SeekCurrent)
	if err != nil || size == 0 {
		return nil, nil, errors.Join(err, fmt.Errorf("the program ended before @%s returned", p.Function.Name))
	}
	data := make([]byte, size)
	if _, err := files[1].ReadAt(data, 0); err != nil {
		return nil, nil, err
	}
	outputs, times := p.Function.readOutputs(data, calls)
	return outputs, times, nil
}

func writeInputs(file io.Writer, inputs []array.Array, calls int) error {
	w := bufio.NewWriter(file) // which keeps the first error for Flush
	item := func(data []byte) {
		_, _ = w.Write(data)
		_, _ = w.Write(make([]byte, padding(len(data))))
	}
	word := func(n int) { item(binary.LittleEndian.AppendUint64(nil, uint64(n))) }
	word(calls)
	for _, input := range inputs {
		for _, size := range input.Shape {
			word(size)
		}
		item(input.Data)
	}
	return w.Flush()
}

func (s *Signature) readOutputs(data []byte, calls int) (outputs []array.Array, times []time.Duration) {
	item := func(bytes int) (next []byte) {
		next, data = data[:bytes], data[bytes+padding(bytes):]
		return next
	}
	word := func() int { return int(binary.LittleEndian.Uint64(item(8))) }
	for _, v := range s.Outputs {
		output, bytes := array.Array{Type: array.Type{Element: v.Type.Element}}, v.Type.Element.Size()
		for d := range v.Type.Shape {
			output.Shape = append(output.Shape, word())
			bytes *= output.Shape[d]
		}
		output.Data = item(bytes)
		outputs = append(outputs, output)
	}
	for range calls {
		times = append(times, time.Duration(word()))
	}
	return outputs, times
}
