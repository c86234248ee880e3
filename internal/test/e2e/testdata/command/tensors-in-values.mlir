// Tensors pass through async values and async functions, stay values, and are freed.
// Each is 1 MiB, and each part prints how many MiB are in use behind it.

// RUN: MALLOC_PERTURB_=165 CUASYNC_WORKERS=1 cuasync run %s --link %S/heap.c | FileCheck %s --match-full-lines

!big = tensor<?x512xf32>
!later = !async.value<!big>

func.func private @heap_mebibytes() -> i64

// With one worker, the tasks before this one have ended when it runs.
func.func private @report(%x: f32) {
  %task = async.execute { async.yield }
  async.await %task : !async.token
  %used = call @heap_mebibytes() : () -> i64
  vector.print %x : f32 punctuation <comma>
  vector.print %used : i64
  return
}

func.func private @sample(%x: !big) -> f32 {
  %c9 = arith.constant 9 : index
  %y = tensor.extract %x[%c9, %c9] : !big
  return %y : f32
}

func.func private @ones() -> !big {
  %n = arith.constant 512 : index
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty(%n) : !big
  %x = linalg.fill ins(%one : f32) outs(%empty : !big) -> !big
  return %x : !big
}

// A loop carries a value from task to task.
func.func private @chain() -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 10 : index
  %t0, %first = async.execute -> !later {
    %x = func.call @ones() : () -> !big
    async.yield %x : !big
  }
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%v = %first) -> !later {
    %t, %next = async.execute (%v as %x: !later) -> !later {
      %y = linalg.add ins(%x, %x : !big, !big) outs(%x : !big) -> !big
      async.yield %y : !big
    }
    scf.yield %next : !later
  }
  %x = async.await %last : !later
  %y = call @sample(%x) : (!big) -> f32
  return %y : f32
}

async.func private @double(%gate: !async.token, %x: !big) -> !later {
  async.await %gate : !async.token
  %y = linalg.add ins(%x, %x : !big, !big) outs(%x : !big) -> !big
  async.return %y : !big
}

// The caller changes its tensor while the function waits, and then changes what it awaited.
func.func private @calls() -> f32 {
  %c9 = arith.constant 9 : index
  %hundred = arith.constant 100.0 : f32
  %gate = async.runtime.create : !async.token
  %x = call @ones() : () -> !big
  %v = async.call @double(%gate, %x) : (!async.token, !big) -> !later
  %unused = async.call @double(%gate, %x) : (!async.token, !big) -> !later
  %changed = tensor.insert %hundred into %x[%c9, %c9] : !big
  %a = call @sample(%changed) : (!big) -> f32
  async.runtime.set_available %gate : !async.token
  %once = async.await %v : !later
  %more = tensor.insert %hundred into %once[%c9, %c9] : !big
  %b = call @sample(%more) : (!big) -> f32
  %again = async.await %v : !later
  %c = call @sample(%again) : (!big) -> f32
  %ab = arith.addf %a, %b : f32
  %abc = arith.addf %ab, %c : f32
  return %abc : f32
}

func.func private @both(%x: !big, %m: memref<f32>) -> (!big, memref<f32>, !big) {
  %y = call @ones() : () -> !big
  return %x, %m, %y : !big, memref<f32>, !big
}

// The tensors beside a returned memref are freed, and the memref is still the same one.
func.func private @mixed() -> f32 {
  %m = memref.alloca() : memref<f32>
  %x = call @ones() : () -> !big
  %r:3 = call @both(%x, %m) : (!big, memref<f32>) -> (!big, memref<f32>, !big)
  %sum = arith.addf %r#0, %r#2 : !big
  %y = call @sample(%sum) : (!big) -> f32
  memref.store %y, %r#1[] : memref<f32>
  %z = memref.load %m[] : memref<f32>
  return %z : f32
}

func.func @main() {
  // CHECK: 1024, 0
  %a = call @chain() : () -> f32
  call @report(%a) : (f32) -> ()
  // CHECK-NEXT: 202, 0
  %b = call @calls() : () -> f32
  call @report(%b) : (f32) -> ()
  // CHECK-NEXT: 2, 0
  %c = call @mixed() : () -> f32
  call @report(%c) : (f32) -> ()
  return
}
