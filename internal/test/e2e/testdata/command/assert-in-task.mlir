// An assertion in a branch of a task's loop fails the task, which stops there.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 0
// CHECK-NEXT: 10
// CHECK-NEXT: 1
// CHECK-NEXT: 5

// Counts to 10, but asserts that each odd number is below the limit.
func.func @count(%limit: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %cell = memref.alloca() : memref<index>
  %task = async.execute {
    scf.for %i = %c0 to %c10 step %c1 {
      %odd = arith.index_cast %i : index to i1
      scf.if %odd {
        %below = arith.cmpi ult, %i, %limit : index
        cf.assert %below, "too large"
      }
      %next = arith.addi %i, %c1 : index
      memref.store %next, %cell[] : memref<index>
    }
    async.yield
  }
  async.runtime.await %task : !async.token
  %failed = async.runtime.is_error %task : !async.token
  vector.print %failed : i1
  %reached = memref.load %cell[] : memref<index>
  vector.print %reached : index
  return
}

func.func @main() {
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  call @count(%c10) : (index) -> ()
  call @count(%c4) : (index) -> ()
  return
}
