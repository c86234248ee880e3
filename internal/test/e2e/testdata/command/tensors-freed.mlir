// The buffers that the command makes are freed, and the program's own are left to it.
// Each tensor is 1 MiB, and each part prints how many MiB are in use behind it.

// UNSUPPORTED: mlir19
// RUN: MALLOC_PERTURB_=165 cuasync run %s --link %S/heap.c | FileCheck %s --match-full-lines

!big = tensor<262144xf32>
!buffer = memref<262144xf32>

func.func private @heap_mebibytes() -> i64

func.func private @report(%x: f32) {
  %used = call @heap_mebibytes() : () -> i64
  vector.print %x : f32 punctuation <comma>
  vector.print %used : i64
  return
}

func.func private @next(%x: !big) -> !big {
  %ones = arith.constant dense<1.0> : !big
  %empty = tensor.empty() : !big
  %sum = linalg.add ins(%x, %ones : !big, !big) outs(%empty : !big) -> !big
  return %sum : !big
}

func.func private @same(%x: !big) -> !big { return %x : !big }

func.func private @sample(%x: !big) -> f32 {
  %c9 = arith.constant 9 : index
  %y = tensor.extract %x[%c9] : !big
  return %y : f32
}

func.func private @carried(%x: !big, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last:2 = scf.while (%i = %c0, %t = %x) : (index, !big) -> (index, !big) {
    %more = arith.cmpi ult, %i, %n : index
    scf.condition(%more) %i, %t : index, !big
  } do {
  ^bb0(%i: index, %t: !big):
    %odd = arith.index_cast %i : index to i1
    %u = scf.if %odd -> !big {
      %v = func.call @next(%t) : (!big) -> !big
      scf.yield %v : !big
    } else {
      %v = func.call @same(%t) : (!big) -> !big
      scf.yield %v : !big
    }
    %k = arith.addi %i, %c1 : index
    scf.yield %k, %u : index, !big
  }
  %y = call @sample(%last#1) : (!big) -> f32
  return %y : f32
}

func.func private @branches(%x: !big, %n: index) -> f32 {
  %c1 = arith.constant 1 : index
  cf.br ^loop(%c1 : index)
^loop(%i: index):
  %t = call @next(%x) : (!big) -> !big
  %y = call @sample(%t) : (!big) -> f32
  %k = arith.addi %i, %c1 : index
  %more = arith.cmpi ult, %i, %n : index
  cf.cond_br %more, ^loop(%k : index), ^done
^done:
  return %y : f32
}

func.func private @tasks(%x: !big, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %total = memref.alloca() : memref<f32>
  %zero = arith.constant 0.0 : f32
  memref.store %zero, %total[] : memref<f32>
  %all = async.create_group %n : !async.group
  scf.for %i = %c0 to %n step %c1 {
    %t = func.call @next(%x) : (!big) -> !big
    %task = async.execute {
      %u = func.call @next(%t) : (!big) -> !big
      %y = func.call @sample(%u) : (!big) -> f32
      %old = memref.atomic_rmw addf %y, %total[] : (f32, memref<f32>) -> f32
      async.yield
    }
    %rank = async.add_to_group %task, %all : !async.token
  }
  async.await_all %all
  %sum = memref.load %total[] : memref<f32>
  return %sum : f32
}

// A task uses a tensor's buffer, and is awaited.
func.func private @awaited(%x: !big) -> f32 {
  %t = call @next(%x) : (!big) -> !big
  %m = bufferization.to_buffer %t : !big to !buffer
  %task, %value = async.execute -> !async.value<f32> {
    %c9 = arith.constant 9 : index
    %y = memref.load %m[%c9] : !buffer
    async.yield %y : f32
  }
  %y = async.await %value : !async.value<f32>
  return %y : f32
}

func.func private @alias(%m: !buffer) -> !buffer { return %m : !buffer }

// The program frees a tensor and a memref itself, and writes through a returned alias.
func.func private @manual(%x: !big) -> f32 {
  %c9 = arith.constant 9 : index
  %t = call @next(%x) : (!big) -> !big
  %y = call @sample(%t) : (!big) -> f32
  bufferization.dealloc_tensor %t : !big
  %m = memref.alloc() : !buffer
  %a = call @alias(%m) : (!buffer) -> !buffer
  memref.store %y, %a[%c9] : !buffer
  %z = memref.load %m[%c9] : !buffer
  memref.dealloc %a : !buffer
  return %z : f32
}

// Tasks that are awaited read one tensor in place, though they are all pending at once.
func.func private @readers(%x: !big, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = call @next(%x) : (!big) -> !big
  %gate = async.runtime.create : !async.token
  %all = async.create_group %n : !async.group
  scf.for %i = %c0 to %n step %c1 {
    %task = async.execute [%gate] {
      %y = func.call @sample(%t) : (!big) -> f32
      async.yield
    }
    %rank = async.add_to_group %task, %all : !async.token
  }
  %y = call @sample(%t) : (!big) -> f32
  call @report(%y) : (f32) -> ()
  async.runtime.set_available %gate : !async.token
  async.await_all %all
  return
}

// The layers of a model are freed as it goes, and not only when it returns.
func.func private @layers(%x: !big) {
  %t1 = call @next(%x) : (!big) -> !big
  %t2 = call @next(%t1) : (!big) -> !big
  %t3 = call @next(%t2) : (!big) -> !big
  %y = call @sample(%t3) : (!big) -> f32
  call @report(%y) : (f32) -> ()
  return
}

func.func private @buffer(%x: !big) -> !buffer {
  %t = call @next(%x) : (!big) -> !big
  %m = bufferization.to_buffer %t : !big to !buffer
  return %m : !buffer
}

func.func private @twice(%x: !big) -> (!buffer, !buffer) {
  %t = call @next(%x) : (!big) -> !big
  %m = bufferization.to_buffer %t : !big to !buffer
  return %m, %m : !buffer, !buffer
}

// A tensor's buffer is returned as a memref. The program frees only those that it wants to.
func.func private @returned(%x: !big) -> f32 {
  %c9 = arith.constant 9 : index
  %m = call @buffer(%x) : (!big) -> !buffer
  %own = call @buffer(%x) : (!big) -> !buffer
  memref.dealloc %own : !buffer
  %same:2 = call @twice(%x) : (!big) -> (!buffer, !buffer)
  %y = memref.load %m[%c9] : !buffer
  %double = arith.addf %y, %y : f32
  memref.store %double, %same#0[%c9] : !buffer
  %z = memref.load %same#1[%c9] : !buffer
  memref.dealloc %same#0 : !buffer
  return %z : f32
}

func.func private @pair(%x: !big) -> (!big, !big) {
  %t = call @next(%x) : (!big) -> !big
  return %t, %t : !big, !big
}

// Two results are one tensor, whose buffer must not be freed twice.
func.func private @paired(%x: !big) -> f32 {
  %both:2 = call @pair(%x) : (!big) -> (!big, !big)
  %a = call @sample(%both#0) : (!big) -> f32
  %b = call @sample(%both#1) : (!big) -> f32
  %sum = arith.addf %a, %b : f32
  return %sum : f32
}

func.func @main() {
  %n = arith.constant 20 : index
  %x = arith.constant dense<0.0> : !big
  // CHECK: 10, 0
  %a = call @carried(%x, %n) : (!big, index) -> f32
  call @report(%a) : (f32) -> ()
  // CHECK-NEXT: 1, 0
  %b = call @branches(%x, %n) : (!big, index) -> f32
  call @report(%b) : (f32) -> ()
  // CHECK-NEXT: 40, 0
  %c = call @tasks(%x, %n) : (!big, index) -> f32
  call @report(%c) : (f32) -> ()
  // CHECK-NEXT: 1, 0
  %d = call @awaited(%x) : (!big) -> f32
  call @report(%d) : (f32) -> ()
  // CHECK-NEXT: 1, 0
  %e = call @manual(%x) : (!big) -> f32
  call @report(%e) : (f32) -> ()
  // CHECK-NEXT: 2, 0
  %f = call @returned(%x) : (!big) -> f32
  call @report(%f) : (f32) -> ()
  // CHECK-NEXT: 2, 0
  %g = call @paired(%x) : (!big) -> f32
  call @report(%g) : (f32) -> ()
  // CHECK-NEXT: 1, 1
  call @readers(%x, %n) : (!big, index) -> ()
  // CHECK-NEXT: 3, 0
  call @layers(%x) : (!big) -> ()
  return
}
