// A group waits for the values in it, and fails if one does.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 0
// CHECK-NEXT: ( 0, 1, 4, 9 )
// CHECK-NEXT: 1

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %squares = memref.alloca() : memref<4xindex>
  %group = async.create_group %c4 : !async.group
  scf.for %i = %c0 to %c4 step %c1 {
    %done, %square = async.execute -> !async.value<index> {
      %x = arith.muli %i, %i : index
      memref.store %x, %squares[%i] : memref<4xindex>
      async.yield %x : index
    }
    async.add_to_group %square, %group : !async.value<index>
  }
  func.call @report(%group) : (!async.group) -> ()
  %all = vector.load %squares[%c0] : memref<4xindex>, vector<4xindex>
  vector.print %all : vector<4xindex>

  %failing = async.create_group %c1 : !async.group
  %broken = async.runtime.create : !async.value<f32>
  async.add_to_group %broken, %failing : !async.value<f32>
  async.runtime.set_error %broken : !async.value<f32>
  func.call @report(%failing) : (!async.group) -> ()
  return
}

func.func @report(%group: !async.group) {
  async.runtime.await %group : !async.group
  %failed = async.runtime.is_error %group : !async.group
  vector.print %failed : i1
  return
}
