// cuSPARSELt's 2:4 product is compared with the dense one. The output counts the elements
// that agree. Sums are integers below 2,048, and so exact in f16. It needs sm_80.

// RUN: mlir-opt %s -convert-scf-to-cf -gpu-to-llvm -convert-to-llvm -reconcile-unrealized-casts \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime --shared-libs=%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

!matrix = memref<32x32xf16>
!bytes = memref<?xi8>

func.func private @mgpuCreateSparseLtEnv()
func.func private @mgpuDestroySparseLtEnv()

// Counts the elements in which %c is the dense product of %a and %b, plus %start.
func.func @agreeing(%a: !matrix, %b: !matrix, %c: !matrix, %start: f32) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c1024 = arith.constant 1024 : index
  %count = scf.for %e = %c0 to %c1024 step %c1 iter_args(%before = %c0) -> index {
    %i = arith.divui %e, %c32 : index
    %j = arith.remui %e, %c32 : index
    %want = scf.for %k = %c0 to %c32 step %c1 iter_args(%sum = %start) -> f32 {
      %x16 = memref.load %a[%i, %k] : !matrix
      %x = arith.extf %x16 : f16 to f32
      %y16 = memref.load %b[%k, %j] : !matrix
      %y = arith.extf %y16 : f16 to f32
      %product = arith.mulf %x, %y : f32
      %next = arith.addf %sum, %product : f32
      scf.yield %next : f32
    }
    %got16 = memref.load %c[%i, %j] : !matrix
    %got = arith.extf %got16 : f16 to f32
    %same = arith.cmpf oeq, %got, %want : f32
    %one = arith.select %same, %c1, %c0 : index
    %after = arith.addi %before, %one : index
    scf.yield %after : index
  }
  return %count : index
}

// Returns a matrix whose element e, counted by rows, is e * %step mod 7 + %offset.
func.func @pattern(%step: index, %offset: f16) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c32 = arith.constant 32 : index
  %c1024 = arith.constant 1024 : index
  %m = memref.alloc() : !matrix
  %m_any = memref.cast %m : !matrix to memref<*xf16>
  gpu.host_register %m_any : memref<*xf16>
  scf.for %e = %c0 to %c1024 step %c1 {
    %i = arith.divui %e, %c32 : index
    %j = arith.remui %e, %c32 : index
    %scaled = arith.muli %e, %step : index
    %small = arith.remui %scaled, %c7 : index
    %integer = arith.index_cast %small : index to i32
    %float = arith.sitofp %integer : i32 to f16
    %value = arith.addf %float, %offset : f16
    memref.store %value, %m[%i, %j] : !matrix
  }
  return %m : !matrix
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f16
  %one = arith.constant 1.0 : f16
  %start = arith.constant 1.0 : f32
  func.call @mgpuCreateSparseLtEnv() : () -> ()
  %a = func.call @pattern(%c2, %one) : (index, f16) -> !matrix
  %pruned = func.call @pattern(%c2, %one) : (index, f16) -> !matrix
  %b = func.call @pattern(%c3, %zero) : (index, f16) -> !matrix
  %sums = func.call @pattern(%c0, %one) : (index, f16) -> !matrix

  // Every other element of A is too small to survive the pruning.
  %small = arith.constant 0.5 : f16
  scf.for %i = %c0 to %c32 step %c1 {
    %first = arith.remui %i, %c2 : index
    scf.for %j = %first to %c32 step %c2 {
      memref.store %small, %a[%i, %j] : !matrix
      memref.store %zero, %pruned[%i, %j] : !matrix
    }
  }

  %t1 = gpu.wait async
  %sparse, %t2 = gpu.create_2to4_spmat async [%t1]{PRUNE_AND_CHECK} %c32, %c32, %a : !matrix
  %right, %t3 = gpu.create_dn_tensor async [%t2] %b, %c32, %c32 : index, index into !matrix
  %result, %t4 = gpu.create_dn_tensor async [%t3] %sums, %c32, %c32 : index, index into !matrix
  %bytes0, %bytes1, %bytes2, %t5 = gpu.spmm_buffer_size async [%t4] %sparse, %right, %result : index, index, index into f16
  %space0, %t6 = gpu.alloc async [%t5] (%bytes0) : !bytes
  %space1, %t7 = gpu.alloc async [%t6] (%bytes1) : !bytes
  %space2, %t8 = gpu.alloc async [%t7] (%bytes2) : !bytes
  %t9 = gpu.spmm async [%t8] %sparse, %right, %result, %space0, %space1, %space2 : !bytes, !bytes, !bytes into f16
  %t10 = gpu.destroy_sp_mat async [%t9] %sparse
  %t11 = gpu.destroy_dn_tensor async [%t10] %right
  %t12 = gpu.destroy_dn_tensor async [%t11] %result
  gpu.wait [%t12]
  // CHECK: 1024
  %count = func.call @agreeing(%pruned, %b, %sums, %start) : (!matrix, !matrix, !matrix, f32) -> index
  vector.print %count : index
  func.call @mgpuDestroySparseLtEnv() : () -> ()
  return
}
