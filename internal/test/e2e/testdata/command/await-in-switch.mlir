// A task awaits in a switch and in a reduction: 0*7 + 1*7 + 2*7 + 3*7, then 7 more.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 42
// CHECK-NEXT: 49

!number = !async.value<index>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %made, %seven = async.execute -> !number {
    %c7 = arith.constant 7 : index
    async.yield %c7 : index
  }
  %done, %results:2 = async.execute (%seven as %held: !number) -> (!number, !number) {
    %sum = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init(%c0) -> index {
      %x = async.await %seven : !number
      %term = arith.muli %i, %x : index
      scf.reduce(%term : index) {
      ^bb0(%a: index, %b: index):
        %both = arith.addi %a, %b : index
        scf.reduce.return %both : index
      }
    }
    %more = scf.index_switch %held -> index
    case 7 {
      %x = async.await %seven : !number
      %y = arith.addi %sum, %x : index
      scf.yield %y : index
    }
    default {
      scf.yield %c0 : index
    }
    async.yield %sum, %more : index, index
  }
  %first = async.await %results#0 : !number
  vector.print %first : index
  %second = async.await %results#1 : !number
  vector.print %second : index
  return
}
