// A task awaits inside its own loop.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 36

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %t, %r = async.execute -> !async.value<index> {
    %sum = scf.for %i = %c0 to %c9 step %c1 iter_args(%s = %c0) -> index {
      %u, %v = async.execute -> !async.value<index> {
        async.yield %i : index
      }
      %x = async.await %v : !async.value<index>
      %n = arith.addi %s, %x : index
      scf.yield %n : index
    }
    async.yield %sum : index
  }
  %y = async.await %r : !async.value<index>
  vector.print %y : index
  return
}
