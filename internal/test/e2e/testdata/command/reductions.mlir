// Parallel loops with reductions run as tasks, and give the same result on any number of workers.

// RUN: cuasync build %s -o %t
// RUN: CUASYNC_WORKERS=1 %t >%t.one
// RUN: CUASYNC_WORKERS=5 CUASYNC_TRACE=%t.json %t | tee %t.five | FileCheck %s --match-full-lines
// RUN: cmp %t.one %t.five
// RUN: grep -q 'main.task\|"task"' %t.json

func.func private @identity(%x: i64) -> i64 { return %x : i64 }

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %below = arith.constant -5 : index
  %n = arith.constant 1000000 : index
  %hundred = arith.constant 100 : i64

  // Two dimensions with bounds and steps: i is -5, -2, 1, 4 and j is 1 to 999,999. The second
  // reduction keeps its right side, so it shows that the chunks are combined in order.
  %r:2 = scf.parallel (%i, %j) = (%below, %c1) to (%c7, %n) step (%c3, %c1) init (%hundred, %c0) -> (i64, index) {
    %product = arith.muli %i, %j : index
    %x = arith.index_cast %product : index to i64
    scf.reduce(%x, %product : i64, index) {
    ^bb0(%a: i64, %b: i64):
      %sum = arith.addi %a, %b : i64
      scf.reduce.return %sum : i64
    }, {
    ^bb0(%a: index, %b: index):
      scf.reduce.return %b : index
    }
  }
  // 100 - 2 * 999999 * 1000000 / 2, and 4 * 999999
  // CHECK: -999998999900
  // CHECK-NEXT: 3999996
  vector.print %r#0 : i64
  vector.print %r#1 : index

  // A loop in a loop, of which the first has no iteration: 100 + (100 + 0) + ... + (100 + 6).
  %nested = scf.parallel (%i) = (%c0) to (%c7) step (%c1) init (%hundred) -> i64 {
    %inner = scf.parallel (%j, %k) = (%c0, %c0) to (%c1, %i) step (%c1, %c1) init (%hundred) -> i64 {
      %one = arith.constant 1 : i64
      %x = func.call @identity(%one) : (i64) -> i64
      scf.reduce(%x : i64) {
      ^bb0(%a: i64, %b: i64):
        %sum = arith.addi %a, %b : i64
        scf.reduce.return %sum : i64
      }
    }
    scf.reduce(%inner : i64) {
    ^bb0(%a: i64, %b: i64):
      %sum = arith.addi %a, %b : i64
      scf.reduce.return %sum : i64
    }
  }
  // CHECK-NEXT: 821
  vector.print %nested : i64

  // The harmonic sum below a million is 14.3927, and its bits do not depend on the workers.
  %zero = arith.constant 0.0 : f64
  %harmonic = affine.parallel (%i) = (1) to (1000000) reduce ("addf") -> f64 {
    %one = arith.constant 1.0 : f64
    %k = arith.index_cast %i : index to i64
    %f = arith.sitofp %k : i64 to f64
    %x = arith.divf %one, %f : f64
    affine.yield %x : f64
  }
  // CHECK-NEXT: 14.3927
  vector.print %harmonic : f64
  %bits = arith.bitcast %harmonic : f64 to i64
  vector.print %bits : i64
  return
}
