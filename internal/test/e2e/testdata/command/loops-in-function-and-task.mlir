// An async entry awaits in a loop, and so does the task that it starts there.
// Task i adds up 0 to i - 1, and for i below 6 those sums add up to 20.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 20

async.func @echo(%x: index) -> !async.value<index> {
  async.return %x : index
}

async.func @main() -> !async.token {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %total = scf.for %i = %c0 to %c6 step %c1 iter_args(%t = %c0) -> index {
    %done, %part = async.execute -> !async.value<index> {
      %sum = scf.for %k = %c0 to %i step %c1 iter_args(%s = %c0) -> index {
        %v = async.call @echo(%k) : (index) -> !async.value<index>
        %x = async.await %v : !async.value<index>
        %next = arith.addi %s, %x : index
        scf.yield %next : index
      }
      async.yield %sum : index
    }
    %y = async.await %part : !async.value<index>
    %next = arith.addi %t, %y : index
    scf.yield %next : index
  }
  vector.print %total : index
  async.return
}
