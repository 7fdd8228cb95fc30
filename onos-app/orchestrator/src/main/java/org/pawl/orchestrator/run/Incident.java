package org.pawl.orchestrator.run;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Event;
import org.pawl.orchestrator.model.ImmutableEvent;
import org.pawl.orchestrator.model.ImmutableMove;
import org.pawl.orchestrator.model.ImmutableTiming;
import org.pawl.orchestrator.model.Member;

/** One disturbance of a chain, from its detection through every attempt to the resume. */
final class Incident {
    private static final double NANOS_PER_MS = 1e6;

    private final boolean isFailure;
    private final long lastHeard;
    private final long decided = System.nanoTime();
    private long initialized;
    private long transferred;
    private int attempts;

    /** {@code lastHeard} is when the first node to fail last answered, if any has failed. */
    Incident(Optional<Long> lastHeard, boolean wasInterrupted) {
        this.isFailure = lastHeard.isPresent() || wasInterrupted;
        this.lastHeard = lastHeard.orElse(decided);
    }

    int noteAttempt() {
        return ++attempts;
    }

    void noteInitialized() {
        initialized = System.nanoTime();
    }

    void noteTransferred() {
        transferred = System.nanoTime();
    }

    Event finish(Chain chain, List<Member> before, List<Member> after, List<Integer> lost) {
        long resumed = System.nanoTime();
        ImmutableEvent.Builder event = Reports.event(chain.name());
        List<String> words = new ArrayList<>();
        for (Member node : after) {
            Member old = before.isEmpty() ? null : before.get(node.position());
            if (!node.equals(old)) {
                event.addMoves(ImmutableMove.builder().position(node.position())
                        .from(old == null ? null : old.host().name())
                        .to(node.host().name()).build());
                words.add(Reports.name(chain, List.of(node.position())) + " is on "
                        + node.host().name());
            }
        }
        if (!before.isEmpty() && !lost.isEmpty()) {
            event.lost(lost);
            words.add("the state of " + Reports.name(chain, lost) + " was lost");
        }
        String kind = isFailure ? "recovered" : "replaced";
        return event.kind(before.isEmpty() ? "deployed" : kind)
                .message(words.isEmpty() ? "the same nodes resumed" : String.join(", ", words))
                .attempts(attempts)
                .milliseconds(ImmutableTiming.builder()
                        .detection(milliseconds(lastHeard, decided))
                        .initialization(milliseconds(decided, initialized))
                        .state(milliseconds(initialized, transferred))
                        .rerouting(milliseconds(transferred, resumed))
                        .build())
                .build();
    }

    private static double milliseconds(long from, long to) {
        return Math.round((to - from) / NANOS_PER_MS * 10) / 10.0;
    }
}
