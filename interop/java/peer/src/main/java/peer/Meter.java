package peer;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.function.IntConsumer;

/** Measures time and memory inside the JVM, so that the pipe to Go is no part of a figure. */
final class Meter {
  /** What some runs of one piece of work cost together. */
  record Cost(int runs, long nanos, long bytes) {
  }

  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  private Meter() {
  }

  /** Runs the work once, and then again until the time has passed. The work is given the number of the run. */
  static Cost measure(long atLeastNanos, IntConsumer work) {
    long before = allocated();
    long start = System.nanoTime();
    int runs = 0;
    do {
      work.accept(runs++);
    } while (System.nanoTime() - start < atLeastNanos);
    return new Cost(runs, System.nanoTime() - start, allocated() - before);
  }

  /** Counts all live threads: Pinot updates a table on a pool's thread, and ZooKeeper's client has its own. */
  private static long allocated() {
    return Arrays.stream(THREADS.getThreadAllocatedBytes(THREADS.getAllThreadIds())).filter(bytes -> bytes > 0).sum();
  }

  static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  static long liveHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
