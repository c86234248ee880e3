// Tensors are values, whatever runs concurrently. A gate holds each task back until the
// code around it has overwritten, or finished with, the tensor that the task reads.

// UNSUPPORTED: mlir19
// RUN: MALLOC_PERTURB_=165 cuasync run %s | FileCheck %s --match-full-lines

func.func private @filled(%x: f32, %n: index) -> tensor<?xf32> {
  %empty = tensor.empty(%n) : tensor<?xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  return %filled : tensor<?xf32>
}

func.func private @print(%t: tensor<?xf32>) {
  %c7 = arith.constant 7 : index
  %x = tensor.extract %t[%c7] : tensor<?xf32>
  vector.print %x : f32
  return
}

// The caller overwrites the tensor while a task is still to read it.
// CHECK: 2
// CHECK-NEXT: 1
func.func private @overwritten(%one: f32, %two: f32, %n: index) {
  %gate = async.runtime.create : !async.token
  %t = call @filled(%one, %n) : (f32, index) -> tensor<?xf32>
  %task = async.execute [%gate] {
    func.call @print(%t) : (tensor<?xf32>) -> ()
    async.yield
  }
  %u = linalg.fill ins(%two : f32) outs(%t : tensor<?xf32>) -> tensor<?xf32>
  call @print(%u) : (tensor<?xf32>) -> ()
  async.runtime.set_available %gate : !async.token
  async.await %task : !async.token
  return
}

// The same through a slice, and a tensor.empty that is filled again, with the await in sight and not.
// CHECK-NEXT: 2
// CHECK-NEXT: 1
// CHECK-NEXT: 1
func.func private @refilled(%one: f32, %two: f32, %n: index) -> !async.token {
  %gate = async.runtime.create : !async.token
  %empty = tensor.empty(%n) : tensor<?xf32>
  %t = linalg.fill ins(%one : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %slice = tensor.extract_slice %t[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>
  %awaited = async.execute [%gate] {
    func.call @print(%slice) : (tensor<?xf32>) -> ()
    async.yield
  }
  %returned = async.execute [%awaited] {
    func.call @print(%t) : (tensor<?xf32>) -> ()
    async.yield
  }
  %u = linalg.fill ins(%two : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  call @print(%u) : (tensor<?xf32>) -> ()
  async.runtime.set_available %gate : !async.token
  async.await %awaited : !async.token
  return %returned : !async.token
}

// A later task writes before an earlier one, nested in another, reads.
// CHECK-NEXT: 2
// CHECK-NEXT: 1
func.func private @reordered(%one: f32, %two: f32, %n: index) {
  %gate = async.runtime.create : !async.token
  %t = call @filled(%one, %n) : (f32, index) -> tensor<?xf32>
  %reader = async.execute [%gate] {
    %inner = async.execute {
      func.call @print(%t) : (tensor<?xf32>) -> ()
      async.yield
    }
    async.await %inner : !async.token
    async.yield
  }
  %writer = async.execute {
    %u = linalg.fill ins(%two : f32) outs(%t : tensor<?xf32>) -> tensor<?xf32>
    func.call @print(%u) : (tensor<?xf32>) -> ()
    async.yield
  }
  async.await %writer : !async.token
  async.runtime.set_available %gate : !async.token
  async.await %reader : !async.token
  return
}

// Tasks outlive the function that made their tensors, one of them through a memref.
func.func private @start(%gate: !async.token, %x: f32, %n: index) -> !async.value<memref<?xf32>> {
  %t = call @filled(%x, %n) : (f32, index) -> tensor<?xf32>
  %u = call @filled(%x, %n) : (f32, index) -> tensor<?xf32>
  %m = bufferization.to_buffer %u : tensor<?xf32> to memref<?xf32>
  %task, %result = async.execute [%gate] -> !async.value<memref<?xf32>> {
    %c7 = arith.constant 7 : index
    %y = memref.load %m[%c7] : memref<?xf32>
    vector.print %y : f32
    %escaping = bufferization.to_buffer %t : tensor<?xf32> to memref<?xf32>
    async.yield %escaping : memref<?xf32>
  }
  return %result : !async.value<memref<?xf32>>
}

// CHECK-NEXT: 1
// CHECK-NEXT: 2
// CHECK-NEXT: 2
func.func private @outliving(%one: f32, %two: f32, %n: index) {
  %c7 = arith.constant 7 : index
  %gate = async.runtime.create : !async.token
  %result = call @start(%gate, %two, %n) : (!async.token, f32, index) -> !async.value<memref<?xf32>>
  %other = call @filled(%one, %n) : (f32, index) -> tensor<?xf32>
  call @print(%other) : (tensor<?xf32>) -> ()
  async.runtime.set_available %gate : !async.token
  %m = async.await %result : !async.value<memref<?xf32>>
  %x = memref.load %m[%c7] : memref<?xf32>
  vector.print %x : f32
  return
}

// Each iteration of a parallel loop adds to the same tensor, and sees only its own sum.
// CHECK-NEXT: 192
func.func private @iterations(%one: f32, %two: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  %t = call @filled(%one, %n) : (f32, index) -> tensor<?xf32>
  %total = scf.parallel (%i) = (%c0) to (%c64) step (%c1) init (%zero) -> f32 {
    %old = tensor.extract %t[%c0] : tensor<?xf32>
    %new = arith.addf %old, %two : f32
    %u = tensor.insert %new into %t[%c0] : tensor<?xf32>
    %k = arith.divui %i, %n : index
    %x = tensor.extract %u[%k] : tensor<?xf32>
    scf.reduce(%x : f32) {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      scf.reduce.return %sum : f32
    }
  }
  vector.print %total : f32
  return
}

// In an async function, an old value stays as it was too.
// CHECK-NEXT: 2
// CHECK-NEXT: 1
async.func private @inAsyncFunction(%one: f32, %two: f32, %n: index) -> !async.token {
  %t = func.call @filled(%one, %n) : (f32, index) -> tensor<?xf32>
  %u = linalg.fill ins(%two : f32) outs(%t : tensor<?xf32>) -> tensor<?xf32>
  %task = async.execute { async.yield }
  async.await %task : !async.token
  func.call @print(%u) : (tensor<?xf32>) -> ()
  func.call @print(%t) : (tensor<?xf32>) -> ()
  async.return
}

func.func @main() {
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %n = arith.constant 1000 : index
  call @overwritten(%one, %two, %n) : (f32, f32, index) -> ()
  %refilled = call @refilled(%one, %two, %n) : (f32, f32, index) -> !async.token
  async.await %refilled : !async.token
  call @reordered(%one, %two, %n) : (f32, f32, index) -> ()
  call @outliving(%one, %two, %n) : (f32, f32, index) -> ()
  call @iterations(%one, %two, %n) : (f32, f32, index) -> ()
  %last = async.call @inAsyncFunction(%one, %two, %n) : (f32, f32, index) -> !async.token
  async.await %last : !async.token
  return
}
