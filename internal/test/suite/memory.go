package suite

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
)

var memoryBehaviours = []Behaviour{
	{"CopiesBetweenAllKinds", copiesBetweenAllKinds},
	{"HostViews", hostViews},
	{"Fills", fills},
	{"EmptyBuffers", emptyBuffers},
	{"WrongBuffers", wrongBuffers},
	{"UseAfterFree", useAfterFree},
	{"OutOfMemory", outOfMemory},
	{"WriteTakesASnapshot", writeTakesASnapshot},
	{"LargeTransfers", largeTransfers},
	{"FreeWaitsForEveryStream", freeWaitsForEveryStream},
	{"FreeAfterTheStreamCloses", freeAfterTheStreamCloses},
	{"RandomProgramsMatchAModel", randomProgramsMatchAModel},
}

var allocators = []func(*cuda.Stream, int) (cuda.Buffer[uint32], error){
	cuda.Alloc[uint32], cuda.AllocPinned[uint32], cuda.AllocManaged[uint32],
}

func copiesBetweenAllKinds(r *rig) {
	for _, from := range allocators {
		for _, to := range allocators {
			src, dst := try(from(r.s, 5)).must(r), try(to(r.s, 4)).must(r)
			r.ok(src.Write(r.s, []uint32{1, 2, 3, 4, 5}))
			r.ok(dst.Fill(r.s, 9))
			r.ok(dst.Slice(1, 3).CopyFrom(r.s, src.Slice(3, 5)))
			r.ok(src.Free())
			r.ok(r.appendDigit(r.s, dst.Slice(2, 3), 6))
			expect(r, r.s, dst, 9, 4, 56, 9)
			r.ok(dst.Free())
		}
	}
}

func hostViews(r *rig) {
	for _, alloc := range allocators[1:] {
		b := try(alloc(r.s, 3)).must(r)
		host := try(b.Slice(1, 3).Host()).must(r)
		host[0] = 4
		r.ok(r.appendDigit(r.s, b.Slice(1, 2), 2))
		r.ok(r.s.Record().Wait(r.ctx))
		if len(host) != 2 || host[0] != 42 {
			r.Errorf("the host sees %v, want 42 and one more", host)
		}
	}
	r.fails(try(upload[uint32](r, 1).Host()).err, cuda.ErrInvalidValue)
}

func fills(r *rig) {
	checkFill(r, 1001, uint8(0xab))
	checkFill(r, 1001, int16(-2))
	checkFill(r, 1001, float32(1.5))
	checkFill(r, 1001, int64(-1))
	checkFill(r, 30_001, math.Pi)
	checkFill(r, 7, [3]byte{1, 2, 3})
	checkFill(r, 7, [4]byte{1, 2, 3, 4})
	checkFill(r, 500, record{Tag: 1, Weight: 2, Data: [100]uint32{3, 99: 4}})
}

// checkFill fills all but the ends of a buffer.
func checkFill[T cuda.Elem](r *rig, n int, v T) {
	r.Helper()
	b := upload(r, make([]T, n+2)...)
	r.ok(b.Slice(1, n+1).Fill(r.s, v))
	ends := make([]T, 1)
	expect(r, r.s, b, slices.Concat(ends, slices.Repeat([]T{v}, n), ends)...)
}

func emptyBuffers(r *rig) {
	for _, b := range []cuda.Buffer[float64]{{}, try(cuda.Alloc[float64](r.s, 0)).must(r), upload(r, 1.0).Slice(1, 1)} {
		r.ok(b.Write(r.s, nil))
		r.ok(b.Fill(r.s, 0))
		r.ok(b.Fill(r.s, math.Pi))
		r.ok(b.CopyFrom(r.s, b))
		r.ok(r.s.Launch(r.kernels["saxpy"], oneThread, cuda.Scalar(int32(0)), cuda.Scalar(float32(1)), b.Arg(), b.Arg()))
		expect(r, r.s, b)
	}
	r.ok(cuda.Buffer[float64]{}.Free())
}

func wrongBuffers(r *rig) {
	b := upload[uint32](r, 1, 2, 3, 4)
	r.fails(try(cuda.Alloc[uint32](r.s, -1)).err, cuda.ErrInvalidValue, "-1")
	r.fails(try(cuda.Alloc[string](r.s, 1)).err, cuda.ErrInvalidValue, "string")
	r.fails(try(cuda.Alloc[struct{ a [2]*int }](r.s, 1)).err, cuda.ErrInvalidValue, "pointers")
	r.fails(try(cuda.Alloc[struct{}](r.s, 1)).err, cuda.ErrInvalidValue, "empty")
	r.fails(b.Write(r.s, make([]uint32, 5)), cuda.ErrInvalidValue, "5", "4")
	r.fails(b.CopyFrom(r.s, b.Slice(0, 3)), cuda.ErrInvalidValue, "3", "4")
	r.fails(b.Slice(0, 2).CopyFrom(r.s, b.Slice(1, 3)), cuda.ErrInvalidValue, "overlap")
	r.fails(b.Slice(0, 2).Free(), cuda.ErrInvalidValue, "whole")
	expect(r, r.s, b, 1, 2, 3, 4)

	defer func() {
		if recover() == nil {
			r.Error("a slice past the end did not panic")
		}
	}()
	b.Slice(2, 5)
}

func useAfterFree(r *rig) {
	for _, alloc := range allocators {
		b := try(alloc(r.s, 2)).must(r)
		part := b.Slice(0, 1)
		r.ok(b.Free())
		next := try(alloc(r.s, 2)).must(r) // may well have the same address
		r.ok(next.Fill(r.s, 5))
		r.fails(b.Free(), cuda.ErrFreed)
		r.fails(r.appendDigit(r.s, part, 1), cuda.ErrFreed, "append", "argument 0")
		r.fails(part.Fill(r.s, 1), cuda.ErrFreed)
		r.fails(part.Write(r.s, []uint32{1}), cuda.ErrFreed)
		r.fails(next.CopyFrom(r.s, b), cuda.ErrFreed)
		r.fails(b.Read(r.s).Wait(r.ctx), cuda.ErrFreed)
		r.fails(try(b.Host()).err, cuda.ErrFreed)
		expect(r, r.s, next, 5, 5)
	}
}

func outOfMemory(r *rig) {
	r.fails(try(cuda.Alloc[byte](r.s, 1<<44)).err, cuda.ErrOutOfMemory, "17592186044416")
	r.fails(try(cuda.Alloc[byte](r.s, math.MaxInt)).err, cuda.ErrOutOfMemory)
	r.fails(try(cuda.Alloc[uint64](r.s, math.MaxInt/4)).err, cuda.ErrOutOfMemory)
	expect(r, r.s, upload(r, 1, 2), 1, 2)
}

func writeTakesASnapshot(r *rig) {
	b, start := upload[uint32](r, 0, 0), async.NewToken()
	r.ok(r.s.After(start))
	values := []uint32{1, 2}
	r.ok(b.Write(r.s, values))
	clear(values)
	runtime.GC()
	read := b.Read(r.s)
	r.ok(b.Fill(r.s, 3))
	r.pending(read)
	start.Complete(nil)
	if got := try(read.Get(r.ctx)).must(r); !slices.Equal(got, []uint32{1, 2}) {
		r.Errorf("read %v, want [1 2]", got)
	}
}

// Large transfers take no pinned memory, and keep the order and the snapshot of small ones.
func largeTransfers(r *rig) {
	values, g, start := make([]uint32, 4<<20+1), r.newGate(), async.NewToken()
	for i := range values {
		values[i] = uint32(i)
	}
	want, b := slices.Clone(values), upload(r, values...)
	g.shut(r.s)
	first := b.Read(r.s)
	r.ok(r.s.After(start))
	slices.Reverse(values)
	r.ok(b.Write(r.s, values))
	clear(values)
	second := b.Read(r.s)
	r.ok(b.Fill(r.s, 3))
	runtime.GC()
	if stats := r.device.Stats(); stats.Bytes+stats.CachedBytes > uint64(4*len(values)+4096) {
		r.Errorf("the transfers are staged: %+v", stats)
	}
	r.ok(b.Free())
	r.pending(first)
	g.open()
	start.Complete(nil)
	for i, read := range []*async.Value[[]uint32]{first, second} {
		if !slices.Equal(try(read.Get(r.ctx)).must(r), want) {
			r.Errorf("read %d has the wrong values", i)
		}
		slices.Reverse(want)
	}
}

// A buffer is freed while another stream has yet to read it, held once by a kernel
// and once on the host. New buffers must not take its place meanwhile.
func freeWaitsForEveryStream(r *rig) {
	for _, onHost := range []bool{false, true} {
		src, dst, reader := upload[uint32](r, 7), upload[uint32](r, 0), r.device.NewStream()
		g, start := r.newGate(), async.NewToken()
		if onHost {
			r.ok(reader.After(start))
		} else {
			g.shut(reader)
		}
		r.ok(dst.CopyFrom(reader, src))
		r.ok(src.Free())
		for range 4 {
			r.ok(try(cuda.Alloc[uint32](r.s, 1)).must(r).Fill(r.s, 0xbad))
		}
		g.open()
		start.Complete(nil)
		expect(r, reader, dst, 7)
	}
}

func freeAfterTheStreamCloses(r *rig) {
	b := upload[uint32](r, 1)
	r.ok(r.s.Close())
	r.ok(b.Free())
}

// Each buffer moves among three streams, ordered only by events, while others are
// freed and allocated. A slice stands for each.
func randomProgramsMatchAModel(r *rig) {
	type tracked struct {
		buffer cuda.Buffer[uint32]
		model  []uint32
		last   *cuda.Event
	}
	streams := []*cuda.Stream{r.s, r.device.NewStream(), r.device.NewStream()}
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 1))
		fresh := func(s *cuda.Stream) *tracked {
			b := try(allocators[random.IntN(3)](s, 16)).must(r)
			r.ok(b.Fill(s, 0))
			return &tracked{b, make([]uint32, 16), s.Record()}
		}
		live := []*tracked{fresh(r.s), fresh(r.s), fresh(r.s), fresh(r.s)}
		for range 200 {
			s, pair, v, i := streams[random.IntN(3)], random.Perm(4), random.Uint32(), random.IntN(16)
			a, b := live[pair[0]], live[pair[1]]
			r.ok(s.After(a.last, b.last))
			switch random.IntN(5) {
			case 0:
				r.ok(a.buffer.Slice(i, 16).Fill(s, v))
				copy(a.model[i:], slices.Repeat([]uint32{v}, 16))
			case 1:
				r.ok(a.buffer.Slice(0, 16-i).CopyFrom(s, b.buffer.Slice(i, 16)))
				copy(a.model, b.model[i:])
			case 2:
				r.ok(r.appendDigit(s, a.buffer.Slice(i, 16), v))
				a.model[i] = a.model[i]*10 + v
			case 3:
				r.ok(a.buffer.Slice(i, i+1).Write(s, []uint32{v}))
				a.model[i] = v
			default:
				r.ok(a.buffer.Free())
				live[pair[0]] = fresh(streams[random.IntN(3)])
			}
			a.last = s.Record()
			b.last = a.last
		}
		for _, t := range live {
			r.ok(r.s.After(t.last))
			expect(r, r.s, t.buffer, t.model...)
			r.ok(t.buffer.Free())
		}
	}
}
