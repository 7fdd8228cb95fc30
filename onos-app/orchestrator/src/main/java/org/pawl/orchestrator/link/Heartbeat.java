package org.pawl.orchestrator.link;

import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.pawl.orchestrator.run.ImmutablePulse;
import org.pawl.orchestrator.run.Peers;
import org.pawl.orchestrator.run.Pulse;
import org.pawl.orchestrator.run.Refusal;

/** Asks one peer for its status over and over, on a connection that stays open. */
final class Heartbeat implements Peers.Watch, Runnable {
    // What a keeper acts on. The rest, such as counters, changes all the time.
    private static final List<String> NOTABLE =
            List.of("phase", "epoch", "whole", "incarnation", "nodes", "types");

    /** Opens a link to the peer. */
    interface Dialler {
        void open(Link link) throws IOException;
    }

    private final Dialler dialler;
    private final Duration interval;
    private final Runnable onChange;
    private final Runnable onDeath;
    private final CountDownLatch closed = new CountDownLatch(1);
    private final long began = System.nanoTime();
    private volatile Link link;
    private volatile Pulse pulse;

    Heartbeat(Dialler dialler, Duration interval, Runnable onChange, Runnable onDeath) {
        this.dialler = dialler;
        this.interval = interval;
        this.onChange = onChange;
        this.onDeath = onDeath;
    }

    @Override
    public Optional<Pulse> pulse() {
        return Optional.ofNullable(pulse);
    }

    @Override
    public void close() {
        closed.countDown();
        Optional.ofNullable(link).ifPresent(Link::close);
    }

    @Override
    public void run() {
        try {
            do {
                converse();
            } while (pause());
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
        }
    }

    private void converse() throws InterruptedException {
        try (Link fresh = new Link()) {
            link = fresh;
            dialler.open(fresh);
            do {
                long askedAt = System.nanoTime();
                publish(ImmutablePulse.of(true, fresh.call("status"), askedAt));
            } while (pause());
        } catch (IOException | Refusal failure) {
            if (closed.getCount() > 0) {
                noteDeath();
            }
        }
    }

    // Its calls fail after the verdict is out, so that the next attempt plans without it.
    private void noteDeath() {
        Pulse last = pulse;
        publish(last == null ? ImmutablePulse.of(false, MissingNode.getInstance(), began)
                : ImmutablePulse.copyOf(last).withAlive(false));
        if (last == null || last.alive()) {
            onDeath.run();
        }
    }

    private boolean pause() throws InterruptedException {
        return !closed.await(interval.toNanos(), TimeUnit.NANOSECONDS);
    }

    private void publish(Pulse next) {
        Pulse last = pulse;
        pulse = next;
        if (last == null || last.alive() != next.alive() || NOTABLE.stream()
                .anyMatch(name -> !last.status().path(name).equals(next.status().path(name)))) {
            onChange.run();
        }
    }
}
