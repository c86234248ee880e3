// TASKS tasks wait for one gate, which opens once all of them have been created.
// The benchmark fills in the number, and reads the process's peak memory.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant TASKS : index
  %gate = async.runtime.create : !async.token
  scf.for %i = %c0 to %n step %c1 {
    %t = async.execute [%gate] {
      func.call @work() : () -> ()
      async.yield
    }
    // Keeps the producer from running ahead, so that the tasks are suspended, not queued.
    %c1024 = arith.constant 1024 : index
    %rest = arith.remui %i, %c1024 : index
    %pause = arith.cmpi eq, %rest, %c0 : index
    scf.if %pause {
      %us = arith.constant 1000 : i32
      %rc = func.call @usleep(%us) : (i32) -> i32
    }
  }
  async.runtime.set_available %gate : !async.token
  async.await %gate : !async.token
  return
}
func.func @work() { return }
func.func private @usleep(i32) -> i32
