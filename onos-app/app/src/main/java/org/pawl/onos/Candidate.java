package org.pawl.onos;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.onosproject.cluster.Leader;
import org.onosproject.cluster.Leadership;
import org.onosproject.cluster.LeadershipEvent;
import org.onosproject.cluster.LeadershipEventListener;
import org.onosproject.cluster.LeadershipService;
import org.onosproject.cluster.NodeId;
import org.pawl.orchestrator.admission.Rejection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs for leadership, and has a Term while this instance leads. No call but close blocks. */
final class Candidate implements LeadershipEventListener, AutoCloseable {
    private static final String TOPIC = "org.pawl.chains";
    private static final Logger LOG = LoggerFactory.getLogger(Candidate.class);
    private static final long PERIOD_MS = 500;
    private static final long STOP_PATIENCE_S = 20;

    /** Starts a term's work. */
    interface Starter {
        Term start(long number, byte[] key, Duration timeout);
    }

    private final LeadershipService elections;
    private final NodeId self;
    private final KeyFile keyFile;
    private final Settings settings;
    private final Starter starter;
    private final ScheduledExecutorService reviews = thread("pawl-candidate");
    private final ScheduledExecutorService audits = thread("pawl-audit");
    private volatile Term term;
    private volatile boolean isCutOff;

    // The last good one: a key file that goes missing must not end the watch over running chains.
    private byte[] key;

    Candidate(LeadershipService elections, NodeId self, KeyFile keyFile, Settings settings,
            Starter starter) {
        this.elections = elections;
        this.self = self;
        this.keyFile = keyFile;
        this.settings = settings;
        this.starter = starter;
    }

    void start() {
        elections.addListener(this);
        reviews.scheduleWithFixedDelay(logged(this::review), 0, PERIOD_MS, TimeUnit.MILLISECONDS);
        audits.scheduleWithFixedDelay(logged(() -> term().ifPresent(Term::audit)), PERIOD_MS,
                2 * PERIOD_MS, TimeUnit.MILLISECONDS);
    }

    Optional<Term> term() {
        return Optional.ofNullable(term);
    }

    @Override
    public boolean isRelevant(LeadershipEvent event) {
        return TOPIC.equals(event.subject().topic());
    }

    @Override
    public void event(LeadershipEvent event) {
        isCutOff = event.type() == LeadershipEvent.Type.SERVICE_DISRUPTED;
        reviews.execute(logged(this::review));
    }

    /** Leaves every chain running. */
    @Override
    public void close() {
        elections.removeListener(this);
        audits.shutdownNow();
        reviews.shutdownNow();
        try {
            if (!reviews.awaitTermination(STOP_PATIENCE_S, TimeUnit.SECONDS)) {
                LOG.warn("The election's thread has not stopped");
            }
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
        }
        resign();
        elections.withdraw(TOPIC);
    }

    private void review() {
        try {
            key = keyFile.read();
        } catch (Rejection logged) {
            if (key == null) {
                return;  // An instance with no key must not win against one that has it.
            }
        }
        Optional<Leader> won = isCutOff ? Optional.empty() : election();
        Duration timeout = settings.failureTimeout();
        if (term != null && (won.isEmpty() || !term.isFor(won.get().term(), key, timeout))) {
            resign();
        }
        if (term == null && won.isPresent()) {
            term = starter.start(won.get().term(), key, timeout);
            LOG.info("This instance leads the chains, in term {}", won.get().term());
        }
    }

    private Optional<Leader> election() {
        Leadership leadership = elections.getLeadership(TOPIC);
        if (leadership == null || !leadership.candidates().contains(self)) {
            leadership = elections.runForLeadership(TOPIC);
        }
        return Optional.ofNullable(leadership).map(Leadership::leader)
                .filter(leader -> leader.nodeId().equals(self));
    }

    private void resign() {
        Term ended = term;
        term = null;
        if (ended != null) {
            ended.close();
            LOG.info("This instance no longer leads the chains");
        }
    }

    // An exception would cancel a periodic task for good.
    private static Runnable logged(Runnable task) {
        return () -> {
            try {
                task.run();
            } catch (RuntimeException failure) {
                LOG.warn("{} will try again", Thread.currentThread().getName(), failure);
            }
        };
    }

    private static ScheduledExecutorService thread(String name) {
        return Executors.newSingleThreadScheduledExecutor(work -> {
            Thread thread = new Thread(work, name);
            thread.setDaemon(true);
            return thread;
        });
    }
}
