package org.pawl.orchestrator.run;

import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.ImmutableEvent;
import org.pawl.orchestrator.model.Middlebox;
import org.pawl.orchestrator.plan.Decision;

/** Words for operators. */
final class Reports {
    static final String UNCONFIRMED = "a switch has not confirmed its rules";

    private Reports() {
    }

    static ImmutableEvent.Builder event(String serviceName) {
        return ImmutableEvent.builder().time(Instant.now().toString()).chain(serviceName);
    }

    /** Such as {@code monitor (position 1) and nat (position 2)}. */
    static String name(Chain chain, List<Integer> positions) {
        List<Middlebox> middleboxes = chain.middleboxes();
        return positions.stream()
                .map(at -> (at < middleboxes.size() ? middleboxes.get(at).type() : "replica")
                        + " (position " + at + ")")
                .collect(Collectors.joining(" and "));
    }

    static String lost(Chain chain, Decision decision) {
        return "no live node has the state of " + name(chain, decision.lost()) + ", since "
                + name(chain, decision.failed()) + " failed: bring a node back, or accept the loss";
    }

    static String noSpare(Chain chain, Decision decision) {
        return "no host can take " + name(chain, decision.homeless())
                + ", so no traffic passes: add a host or bring one back";
    }

    static String notStarted(Host host, Refusal refusal) {
        return host.name() + " could not start a node: " + refusal.getMessage();
    }

    /** What to add to a reason after these starts have failed. */
    static String aside(List<String> failures) {
        return failures.isEmpty() ? "" : " (" + String.join("; ", failures) + ")";
    }

    static String outdated(Chain chain, Decision decision) {
        return "no host can run the change to " + name(chain, decision.outdated())
                + ", so the old node stays";
    }
}
