package org.pawl.orchestrator.run;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A thread that makes a pass whenever it is woken, and now and then in any case. */
final class Loop implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Loop.class);
    private static final long PERIOD_MS = 500;

    private final Semaphore wakes = new Semaphore(1);
    private final Thread thread;
    private volatile boolean closed;

    Loop(String name, Runnable pass) {
        thread = new Thread(() -> run(pass), name);
        thread.setDaemon(true);
    }

    void start() {
        thread.start();
    }

    void wake() {
        wakes.release();
    }

    /** Cuts short the pass under way, and waits for its end. */
    @Override
    public void close() {
        closed = true;
        thread.interrupt();
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException later) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void run(Runnable pass) {
        while (!closed) {
            try {
                if (wakes.tryAcquire(PERIOD_MS, TimeUnit.MILLISECONDS)) {
                    wakes.drainPermits();
                }
                pass.run();
            } catch (InterruptedException stop) {
                return;
            } catch (RuntimeException failure) {
                if (!closed) {
                    LOG.warn("{} will try again", thread.getName(), failure);
                }
            }
        }
    }
}
