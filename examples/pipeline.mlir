// Adds up the squares of 0 to 4095 in four chunks, all in flight at once. For each
// chunk one task fills a buffer, a second squares it on the GPU, and a third sums it.
//
//   cuasync run examples/pipeline.mlir

// RUN: mlir-opt %s -gpu-kernel-outlining -async-to-async-runtime -gpu-async-region \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts -gpu-module-to-binary=format=isa \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// The squares below n add up to (n - 1) n (2n - 1) / 6.
// CHECK: the squares of 0 to 4095 add up to
// CHECK-NEXT: 22898104320

module attributes {gpu.container_module} {

func.func @square_on_gpu(%host: memref<1024xi64>) {
  %one = arith.constant 1 : index
  %blocks = arith.constant 4 : index
  %threads = arith.constant 256 : index
  %device = gpu.alloc () : memref<1024xi64>
  gpu.memcpy %device, %host : memref<1024xi64>, memref<1024xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
    %base = arith.muli %bx, %sx : index
    %i = arith.addi %base, %tx : index
    %x = memref.load %device[%i] : memref<1024xi64>
    %square = arith.muli %x, %x : i64
    memref.store %square, %device[%i] : memref<1024xi64>
    gpu.terminator
  }
  gpu.memcpy %host, %device : memref<1024xi64>, memref<1024xi64>
  gpu.dealloc %device : memref<1024xi64>
  return
}

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %chunks = arith.constant 4 : index
  %size = arith.constant 1024 : index
  %nothing = arith.constant 0 : i64
  %total = memref.alloc() : memref<i64>
  memref.store %nothing, %total[] : memref<i64>

  %all = async.create_group %chunks : !async.group
  scf.for %chunk = %zero to %chunks step %one {
    %buffer = memref.alloc() : memref<1024xi64>
    %filled = async.execute {
      %first = arith.muli %chunk, %size : index
      scf.for %i = %zero to %size step %one {
        %n = arith.addi %first, %i : index
        %x = arith.index_cast %n : index to i64
        memref.store %x, %buffer[%i] : memref<1024xi64>
      }
      async.yield
    }
    %squared = async.execute [%filled] {
      func.call @square_on_gpu(%buffer) : (memref<1024xi64>) -> ()
      async.yield
    }
    %summed = async.execute [%squared] {
      %sum = scf.for %i = %zero to %size step %one iter_args(%so_far = %nothing) -> i64 {
        %x = memref.load %buffer[%i] : memref<1024xi64>
        %next = arith.addi %so_far, %x : i64
        scf.yield %next : i64
      }
      %before = memref.atomic_rmw addi %sum, %total[] : (i64, memref<i64>) -> i64
      memref.dealloc %buffer : memref<1024xi64>
      async.yield
    }
    %rank = async.add_to_group %summed, %all : !async.token
  }
  async.await_all %all

  %result = memref.load %total[] : memref<i64>
  vector.print str "the squares of 0 to 4095 add up to\n"
  vector.print %result : i64
  memref.dealloc %total : memref<i64>
  return
}

}
