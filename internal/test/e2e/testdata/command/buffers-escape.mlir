// When a tensor's buffer escapes, the program gets that one buffer, and the rest are freed.
// Each tensor is 1 MiB, and each part prints a result and how many MiB are in use behind it.

// UNSUPPORTED: mlir19
// RUN: MALLOC_PERTURB_=165 cuasync run %s --link %S/heap.c | FileCheck %s --match-full-lines

// A producer may give every operation the same location, or none.
// RUN: sed 's/^\( *[%a-z}].*[^{:]\)$/\1 loc(unknown)/' %s > %t.mlir
// RUN: MALLOC_PERTURB_=165 cuasync run %t.mlir --link %S/heap.c | FileCheck %s --match-full-lines

!big = tensor<262144xf32>
!buffer = memref<262144xf32>

func.func private @heap_mebibytes() -> i64

func.func private @report(%x: f32) {
  %used = call @heap_mebibytes() : () -> i64
  vector.print %x : f32 punctuation <comma>
  vector.print %used : i64
  return
}

// The scratch buffer is the program's own, whatever its location.
func.func private @next(%x: !big) -> !big {
  %scratch = memref.alloc() : !buffer
  memref.dealloc %scratch : !buffer
  %ones = arith.constant dense<1.0> : !big
  %empty = tensor.empty() : !big
  %twos = linalg.add ins(%ones, %ones : !big, !big) outs(%empty : !big) -> !big
  %more = linalg.add ins(%x, %twos : !big, !big) outs(%empty : !big) -> !big
  %other = tensor.empty() : !big
  %sum = linalg.sub ins(%more, %ones : !big, !big) outs(%other : !big) -> !big
  return %sum : !big
}

// A public function returns the last of a loop's tensors, so its caller frees that.
func.func @last(%x: !big, %n: index) -> !buffer {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> !big {
    %u = func.call @next(%t) : (!big) -> !big
    scf.yield %u : !big
  }
  %m = bufferization.to_buffer %last : !big to !buffer
  return %m : !buffer
}

// The program stores one of two tensors.
func.func private @choose(%x: !big, %first: i1, %slot: memref<!buffer>) {
  %a = call @next(%x) : (!big) -> !big
  %b = call @next(%a) : (!big) -> !big
  %chosen = arith.select %first, %a, %b : !big
  %m = bufferization.to_buffer %chosen : !big to !buffer
  memref.store %m, %slot[] : memref<!buffer>
  return
}

func.func private @pair(%x: !big) -> (!big, !big) {
  %a = call @next(%x) : (!big) -> !big
  %b = call @next(%a) : (!big) -> !big
  return %a, %b : !big, !big
}

// The program frees one result of two.
func.func private @half(%x: !big) -> f32 {
  %c0 = arith.constant 0 : index
  %both:2 = call @pair(%x) : (!big) -> (!big, !big)
  %y = tensor.extract %both#1[%c0] : !big
  bufferization.dealloc_tensor %both#1 : !big
  return %y : f32
}

// Nothing here awaits the tasks, and they start only after the function has returned.
func.func private @start(%x: !big, %n: index, %gate: !async.token, %total: memref<f32>) -> !async.token {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = bufferization.to_buffer %x : !big to !buffer
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%before = %gate) -> !async.token {
    %task = async.execute [%before] {
      %y = memref.load %m[%i] : !buffer
      %old = memref.atomic_rmw addf %y, %total[] : (f32, memref<f32>) -> f32
      async.yield
    }
    scf.yield %task : !async.token
  }
  return %last : !async.token
}

func.func @main() {
  %n = arith.constant 20 : index
  %x = arith.constant dense<0.0> : !big
  // CHECK: 20, 0
  %m = call @last(%x, %n) : (!big, index) -> !buffer
  %a = memref.load %m[%n] : !buffer
  memref.dealloc %m : !buffer
  call @report(%a) : (f32) -> ()

  // CHECK-NEXT: 2, 1
  // CHECK-NEXT: 2, 0
  %no = arith.constant false
  %slot = memref.alloc() : memref<!buffer>
  call @choose(%x, %no, %slot) : (!big, i1, memref<!buffer>) -> ()
  %stored = memref.load %slot[] : memref<!buffer>
  %b = memref.load %stored[%n] : !buffer
  call @report(%b) : (f32) -> ()
  memref.dealloc %stored : !buffer
  call @report(%b) : (f32) -> ()

  // CHECK-NEXT: 2, 0
  %d = call @half(%x) : (!big) -> f32
  call @report(%d) : (f32) -> ()

  // CHECK-NEXT: 0, 1
  // CHECK-NEXT: 20, 0
  %zero = arith.constant 0.0 : f32
  %total = memref.alloca() : memref<f32>
  memref.store %zero, %total[] : memref<f32>
  %gate = async.runtime.create : !async.token
  %ones = call @next(%x) : (!big) -> !big
  %done = call @start(%ones, %n, %gate, %total) : (!big, index, !async.token, memref<f32>) -> !async.token
  call @report(%zero) : (f32) -> ()
  async.runtime.set_available %gate : !async.token
  async.await %done : !async.token
  %c = memref.load %total[] : memref<f32>
  call @report(%c) : (f32) -> ()
  return
}
