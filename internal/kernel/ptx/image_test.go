package ptx

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/cuasync/cuasync/internal/driver"
)

func textFor(target string) string {
	return ".version 8.0\n.target " + target + "\n.address_size 64\n.visible .entry k(.param .u8 a, .param .u64 b) { ret; }\n"
}

var paramsOfK = map[string][]driver.Param{"k": {{Offset: 0, Size: 1}, {Offset: 8, Size: 8}}}

// checkExtent makes sure that ImageAt finds the end of an image by itself.
func checkExtent(t *testing.T, image []byte) {
	t.Helper()
	padded := append(slices.Clone(image), "\x00more"...)
	if got := ImageAt(unsafe.Pointer(&padded[0])); !bytes.Equal(got, image) {
		t.Errorf("ImageAt finds %d bytes of %d", len(got), len(image))
	}
}

func TestImagesFromTheToolkit(t *testing.T) {
	k := toolkit{t, t.TempDir()}
	produce := func(tool string, args ...string) []byte {
		image := k.produce(tool+".out", tool+" "+strings.Join(args, " "))
		checkExtent(t, image)
		return image
	}
	args := []string{"-64", "--create=fatbinary.out", "--image3=kind=elf,sm=75,file=ptxas.out"}
	for _, sm := range []string{"75", "100", "80"} {
		k.write(sm+".ptx", textFor("sm_"+sm))
		args = append(args, "--image3=kind=ptx,sm="+sm+",file="+sm+".ptx")
	}
	for _, image := range [][]byte{produce("ptxas", "-arch=sm_75", "75.ptx", "-o", "ptxas.out"), produce("fatbinary", args[:3]...)} {
		if _, err := Load(image, 90); !errors.Is(err, driver.ErrNoBinaryForGPU) || !strings.Contains(err.Error(), "format=isa") {
			t.Errorf("machine code alone: %v", err)
		}
	}
	for _, mode := range []string{"none", "speed", "size"} {
		image := produce("fatbinary", append(args, "--compress-all", "--compress-mode="+mode)...)
		if m, err := Load(image, 90); err != nil || m.SM != 80 || m.Version != 80 || m.Functions[0].Pos.Line != 4 {
			t.Errorf("compression %s: got %+v, %v; want the PTX for sm_80", mode, m, err)
		}
		if _, err := Load(image, 70); !errors.Is(err, driver.ErrNoBinaryForGPU) {
			t.Errorf("compression %s, on an older device: %v", mode, err)
		}
		if got, err := KernelParams(image); err != nil || !reflect.DeepEqual(got, paramsOfK) {
			t.Errorf("compression %s: parameters %v, %v", mode, got, err)
		}
	}
}

// fatbin packs one PTX entry, whose header change may spoil.
func fatbin(t testing.TB, flags uint64, change func(*entryHeader)) []byte {
	text := []byte(textFor("sm_75") + strings.Repeat(" ", 100))
	payload := text
	switch flags {
	case lz4Flag:
		payload = make([]byte, lz4.CompressBlockBound(len(text)))
		n, err := lz4.CompressBlock(text, payload, nil)
		if err != nil {
			t.Fatal(err)
		}
		payload = payload[:n]
	case zstdFlag:
		payload = zstd.EncodeTo(nil, text)
	}
	size := uint64(len(payload))
	entry := entryHeader{Kind: ptxEntry, HeaderSize: entryHeaderSize, Size: size, CompressedSize: uint32(size), SM: 75, Flags: flags, TextSize: uint64(len(text))}
	change(&entry)
	header := fatbinHeader{binary.LittleEndian.Uint32([]byte(fatbinMagic)), 1, fatbinHeaderSize, entryHeaderSize + size}
	image, err := binary.Append(nil, binary.LittleEndian, struct {
		fatbinHeader
		entryHeader
	}{header, entry})
	if err != nil {
		t.Fatal(err)
	}
	return append(image, payload...)
}

func intact(*entryHeader) {}

func TestBadImages(t *testing.T) {
	for _, c := range []struct {
		image []byte
		code  driver.Code
		want  string
	}{
		{nil, driver.ErrInvalidImage, "empty"},
		{[]byte("hello"), driver.ErrInvalidPTX, `line 1, column 1: expected ".version"`},
		{[]byte("\xff\xfe.\x00"), driver.ErrInvalidImage, "UTF-16"},
		{[]byte("BC\xc0\xde"), driver.ErrInvalidImage, "bitcode"},
		{[]byte(textFor("sm_100")), driver.ErrInvalidPTX, "targets sm_100"},
		{[]byte(".version 42.0 .target sm_75"), driver.ErrUnsupportedPTXVersion, "42.0"},
		{fatbin(t, 0, intact)[:100], driver.ErrInvalidImage, "length of 100 bytes"},
		{fatbin(t, 0, func(e *entryHeader) { e.HeaderSize = 0 }), driver.ErrInvalidImage, "entry 1"},
		{fatbin(t, 0, func(e *entryHeader) { e.Size = 1<<64 - 8 }), driver.ErrInvalidImage, "entry 1"},
		{fatbin(t, lz4Flag, func(e *entryHeader) { e.TextSize = 1 << 40 }), driver.ErrInvalidImage, "limit of 256 MiB"},
		{fatbin(t, lz4Flag, func(e *entryHeader) { e.CompressedSize++ }), driver.ErrInvalidImage, "does not fit"},
		{fatbin(t, lz4Flag, func(e *entryHeader) { e.TextSize++ }), driver.ErrInvalidImage, "decompressing"},
		{fatbin(t, zstdFlag, func(e *entryHeader) { e.TextSize = 8 }), driver.ErrInvalidImage, "decompressing"},
	} {
		if _, err := Load(c.image, 90); !errors.Is(err, c.code) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %v and %q", err, c.code, c.want)
		}
	}
}

func TestImageAt(t *testing.T) {
	checkExtent(t, []byte(textFor("sm_75")))
	checkExtent(t, []byte("P")) // the first byte of a fatbin
	image := fatbin(t, 0, intact)
	wrapper := struct {
		magic, version uint32
		image          *byte
	}{0x466243b1, 1, &image[0]}
	if got := ImageAt(unsafe.Pointer(&wrapper)); !bytes.Equal(got, image) {
		t.Errorf("a wrapper gives %q", got)
	}
	if got := ImageAt(nil); got != nil {
		t.Errorf("a null pointer gives %q", got)
	}
}

func TestKernelParamsIgnoresTheRest(t *testing.T) {
	text := textFor("sm_120") + ".global .texref t; // .entry no()\n .func f() { unknown.op x, [t, {y}]; }"
	if got, err := KernelParams([]byte(text)); err != nil || !reflect.DeepEqual(got, paramsOfK) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, flags := range []uint64{0, lz4Flag, zstdFlag} {
		f.Add(fatbin(f, flags, intact))
	}
	f.Add(Combine([][]byte{[]byte(callerText), []byte(calleeText)}))
	f.Fuzz(func(t *testing.T, image []byte) {
		_, loadErr := Load(image, 90)
		_, paramsErr := KernelParams(image)
		if driver.CodeOf(loadErr) == driver.ErrUnknown || driver.CodeOf(paramsErr) == driver.ErrUnknown {
			t.Fatalf("an error has no code: %v; %v", loadErr, paramsErr)
		}
	})
}
