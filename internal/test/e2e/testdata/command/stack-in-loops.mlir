// No loop grows the stack, whatever made its allocas. Each would need over 50 MiB.

// UNSUPPORTED: mlir19
// RUN: cuasync run -O 0 %s | FileCheck %s --match-full-lines
// RUN: cuasync run %s | FileCheck %s --match-full-lines

func.func private @rank(%m: memref<*xi64>) -> index {
  %rank = memref.rank %m : memref<*xi64>
  return %rank : index
}

func.func private @unranked(%m: memref<16x16xi64>) -> memref<*xi64> {
  %u = memref.cast %m : memref<16x16xi64> to memref<*xi64>
  return %u : memref<*xi64>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %some = arith.constant 30000 : index
  %many = arith.constant 1000000 : index
  %zero = arith.constant 0 : i64
  %ones = arith.constant dense<1> : vector<16x16xi64>
  %tile = memref.alloc() : memref<16x16xi64>
  linalg.fill ins(%zero : i64) outs(%tile : memref<16x16xi64>)

  // The pass for transfers, in a task.
  %task = async.execute {
    scf.for %i = %c0 to %some step %c1 {
      %v = vector.transfer_read %tile[%c0, %c0], %zero : memref<16x16xi64>, vector<16x16xi64>
      %w = arith.addi %v, %ones : vector<16x16xi64>
      vector.transfer_write %w, %tile[%c0, %c0] : vector<16x16xi64>, memref<16x16xi64>
    }
    async.yield
  }
  async.await %task : !async.token
  // CHECK: 30000
  %x = memref.load %tile[%c1, %c1] : memref<16x16xi64>
  vector.print %x : i64

  // The descriptors of unranked memrefs.
  %ranks = scf.for %i = %c0 to %many step %c1 iter_args(%sum = %c0) -> index {
    %cast = memref.cast %tile : memref<16x16xi64> to memref<*xi64>
    %returned = func.call @unranked(%tile) : (memref<16x16xi64>) -> memref<*xi64>
    %a = func.call @rank(%cast) : (memref<*xi64>) -> index
    %b = func.call @rank(%returned) : (memref<*xi64>) -> index
    %both = arith.addi %a, %b : index
    %next = arith.addi %sum, %both : index
    scf.yield %next : index
  }
  // CHECK-NEXT: 4000000
  vector.print %ranks : index

  // The program's own, of a dynamic size.
  %count = scf.while (%i = %c0) : (index) -> index {
    %more = arith.cmpi ult, %i, %some : index
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    %size = arith.addi %i, %c512 : index
    %m = memref.alloca(%size) : memref<?xindex>
    memref.store %c1, %m[%i] : memref<?xindex>
    %step = memref.load %m[%i] : memref<?xindex>
    %next = arith.addi %i, %step : index
    scf.yield %next : index
  }
  // CHECK-NEXT: 30000
  vector.print %count : index

  // An alloca that a task reads after its iteration keeps its own memory.
  %c3 = arith.constant 3 : index
  %gate = async.runtime.create : !async.token
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%before = %gate) -> !async.token {
    %cell = memref.alloca() : memref<index>
    memref.store %i, %cell[] : memref<index>
    %printed = async.execute [%before] {
      %y = memref.load %cell[] : memref<index>
      vector.print %y : index
      async.yield
    }
    scf.yield %printed : !async.token
  }
  // CHECK-NEXT: 0
  // CHECK-NEXT: 1
  // CHECK-NEXT: 2
  async.runtime.set_available %gate : !async.token
  async.await %last : !async.token

  // In a kernel, whose threads have far less.
  %c2000 = arith.constant 2000 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %total = scf.for %i = %c0 to %c2000 step %c1 iter_args(%sum = %c0) -> index {
      %m = memref.alloca() : memref<512xindex>
      %k = arith.remui %i, %c512 : index
      memref.store %c1, %m[%k] : memref<512xindex>
      %other = arith.addi %k, %tx : index
      %y = memref.load %m[%other] : memref<512xindex>
      %next = arith.addi %sum, %y : index
      scf.yield %next : index
    }
    // CHECK-NEXT: 2000
    gpu.printf "%lld\n", %total : index
    gpu.terminator
  }
  return
}
