// 20 parallel loops that are bound by arithmetic: each of 4,096 elements takes
// 4,000 steps of a generator modulo 2^32. The result is the sum of the elements.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rounds = arith.constant 20 : index
  %n = arith.constant 4096 : index
  %steps = arith.constant 4000 : index
  %zero = arith.constant 0 : i64
  %a = memref.alloc(%n) : memref<?xi32>
  scf.for %i = %c0 to %n step %c1 {
    %v = arith.index_cast %i : index to i32
    memref.store %v, %a[%i] : memref<?xi32>
  }
  %t0 = call @rtclock() : () -> f64
  scf.for %r = %c0 to %rounds step %c1 {
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      %factor = arith.constant 1664525 : i32
      %shift = arith.constant 13 : i32
      %v = memref.load %a[%i] : memref<?xi32>
      %w = scf.for %s = %c0 to %steps step %c1 iter_args(%x = %v) -> i32 {
        %high = arith.shrui %x, %shift : i32
        %mixed = arith.xori %x, %high : i32
        %next = arith.muli %mixed, %factor : i32
        scf.yield %next : i32
      }
      memref.store %w, %a[%i] : memref<?xi32>
    }
  }
  %t1 = call @rtclock() : () -> f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> i64 {
    %v = memref.load %a[%i] : memref<?xi32>
    %wide = arith.extui %v : i32 to i64
    %b = arith.addi %s, %wide : i64
    scf.yield %b : i64
  }
  // CHECK: 8765582883934
  vector.print %sum : i64
  %dt = arith.subf %t1, %t0 : f64
  vector.print %dt : f64
  return
}
func.func private @rtclock() -> f64
