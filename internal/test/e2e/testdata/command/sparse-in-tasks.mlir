// Sparse tensors are values in tasks too, and are freed. Each has over 1 MiB, and each part
// prints how many MiB are in use behind it.

// RUN: MALLOC_PERTURB_=165 cuasync run %s --link %S/heap.c | FileCheck %s --match-full-lines

#compressed = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
!sparse = tensor<131072xf64, #compressed>
!dense = tensor<131072xf64>
#each = affine_map<(i) -> (i)>

func.func private @heap_mebibytes() -> i64

func.func private @report(%x: f64) {
  %used = call @heap_mebibytes() : () -> i64
  vector.print %x : f64 punctuation <comma>
  vector.print %used : i64
  return
}

func.func private @ones() -> !sparse {
  %dense = arith.constant dense<1.0> : !dense
  %x = sparse_tensor.convert %dense : !dense to !sparse
  return %x : !sparse
}

func.func private @sample(%x: !sparse) -> f64 {
  %c9 = arith.constant 9 : index
  %values = sparse_tensor.values %x : !sparse to memref<?xf64>
  %y = memref.load %values[%c9] : memref<?xf64>
  return %y : f64
}

// The tensor is doubled in place while one task waits to read it, and another to triple it.
func.func private @tasks() -> f64 {
  %gate = async.runtime.create : !async.token
  %x = call @ones() : () -> !sparse
  %t, %read = async.execute [%gate] -> !async.value<f64> {
    %y = func.call @sample(%x) : (!sparse) -> f64
    async.yield %y : f64
  }
  %u, %tripled = async.execute [%gate] -> !async.value<f64> {
    %z = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%x : !sparse) {
    ^bb0(%a: f64):
      %three = arith.constant 3.0 : f64
      %b = arith.mulf %a, %three : f64
      linalg.yield %b : f64
    } -> !sparse
    %y = func.call @sample(%z) : (!sparse) -> f64
    async.yield %y : f64
  }
  %doubled = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%x : !sparse) {
  ^bb0(%a: f64):
    %b = arith.addf %a, %a : f64
    linalg.yield %b : f64
  } -> !sparse
  %c = call @sample(%doubled) : (!sparse) -> f64
  async.runtime.set_available %gate : !async.token
  %a = async.await %read : !async.value<f64>
  %b = async.await %tripled : !async.value<f64>
  %ab = arith.addf %a, %b : f64
  %abc = arith.addf %ab, %c : f64
  return %abc : f64
}

func.func private @inserted(%value: f64) -> !sparse {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 131072 : index
  %empty = tensor.empty() : !sparse
  %full = scf.for %i = %c0 to %n step %c1 iter_args(%t = %empty) -> !sparse {
    %u = tensor.insert %value into %t[%i] : !sparse
    scf.yield %u : !sparse
  }
  %x = sparse_tensor.load %full hasInserts : !sparse
  return %x : !sparse
}

func.func private @same(%x: !sparse) -> !sparse { return %x : !sparse }

func.func private @results() -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %two = arith.constant 2.0 : f64
  %ones = call @ones() : () -> !sparse
  %total = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %two) -> f64 {
    %x = func.call @inserted(%sum) : (f64) -> !sparse
    %empty = tensor.empty() : !sparse
    %y = linalg.add ins(%x, %ones : !sparse, !sparse) outs(%empty : !sparse) -> !sparse
    %task, %value = async.execute -> !async.value<f64> {
      %z = func.call @sample(%y) : (!sparse) -> f64
      async.yield %z : f64
    }
    %z = async.await %value : !async.value<f64>
    scf.yield %z : f64
  }
  // The program frees this one, under another name.
  %own = call @ones() : () -> !sparse
  %alias = call @same(%own) : (!sparse) -> !sparse
  bufferization.dealloc_tensor %alias : !sparse
  return %total : f64
}

#columns = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed)}>
!matrix = tensor<512x256xf64, #columns>

// A conversion that sorts, and a task that outlives the function.
func.func private @permuted(%gate: !async.token) -> !async.value<index> {
  %dense = arith.constant dense<1.0> : tensor<512x256xf64>
  %x = sparse_tensor.convert %dense : tensor<512x256xf64> to !matrix
  %task, %count = async.execute [%gate] -> !async.value<index> {
    %n = sparse_tensor.number_of_entries %x : !matrix
    async.yield %n : index
  }
  return %count : !async.value<index>
}

func.func @main() {
  // CHECK: 6, 0
  %a = call @tasks() : () -> f64
  call @report(%a) : (f64) -> ()
  // CHECK-NEXT: 5, 0
  %b = call @results() : () -> f64
  call @report(%b) : (f64) -> ()
  // CHECK-NEXT: 131072
  // CHECK-NEXT: 5, 0
  %gate = async.runtime.create : !async.token
  %later = call @permuted(%gate) : (!async.token) -> !async.value<index>
  async.runtime.set_available %gate : !async.token
  %count = async.await %later : !async.value<index>
  vector.print %count : index
  call @report(%b) : (f64) -> ()
  return
}
