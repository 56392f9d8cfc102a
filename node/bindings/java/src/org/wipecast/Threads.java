package org.wipecast;

import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Makes one node's threads. All are daemons, end when they are idle, and have the class loader of the node's maker. */
final class Threads {
    private static final long IDLE_MILLIS = 1000;
    private static final int MIN_CALLBACK_THREADS = 8;
    private static final int MAX_CALLBACK_THREADS = 0x7fff;

    private final ClassLoader classLoader = Thread.currentThread().getContextClassLoader();

    Thread make(String job, Runnable task) {
        return adopt(new Thread(null, task, job, 0, false), job);
    }

    <T extends Thread> T adopt(T thread, String job) {
        thread.setName("wipecast-" + job);
        thread.setDaemon(true);
        thread.setContextClassLoader(classLoader);
        return thread;
    }

    /** Runs tasks one at a time. If {@code tasks} is full, the oldest is dropped. */
    static Executor serial(BlockingQueue<Runnable> tasks, ThreadFactory factory) {
        ThreadPoolExecutor executor = new ThreadPoolExecutor(1, 1, IDLE_MILLIS, TimeUnit.MILLISECONDS, tasks, factory,
                new ThreadPoolExecutor.DiscardOldestPolicy());
        executor.allowCoreThreadTimeOut(true);
        return executor;
    }

    /** Completes users' futures. This kind of pool adds a thread while a callback joins another future. */
    Executor callbacks() {
        int size = Math.max(MIN_CALLBACK_THREADS, Runtime.getRuntime().availableProcessors());
        return new ForkJoinPool(size, pool -> adopt(new ForkJoinWorkerThread(pool) { }, "callback"), null, true, 0,
                MAX_CALLBACK_THREADS, 1, null, IDLE_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** Never negative, which the native library takes to mean for ever. */
    static long millis(Duration timeout) {
        return Math.max(0, TimeUnit.MILLISECONDS.convert(timeout));
    }

    /** For a method that cannot throw InterruptedException. The thread stays interrupted. */
    static CancellationException interrupted(InterruptedException cause, String awaited) {
        Thread.currentThread().interrupt();
        CancellationException error = new CancellationException("interrupted while waiting for " + awaited);
        error.initCause(cause);
        return error;
    }
}
