package org.pawl.orchestrator.run;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Event;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.ImmutableDeployment;
import org.pawl.orchestrator.model.Member;
import org.pawl.orchestrator.model.NodeSpec;
import org.pawl.orchestrator.model.State;
import org.pawl.orchestrator.plan.Decision;
import org.pawl.orchestrator.plan.Layout;
import org.pawl.orchestrator.plan.Placement;
import org.pawl.orchestrator.plan.Planner;
import org.pawl.orchestrator.plan.Steering;
import org.pawl.orchestrator.plan.Topology;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps one chain running as it was asked for, and leads its recoveries. */
final class ChainKeeper extends Keeper {
    private static final Logger LOG = LoggerFactory.getLogger(ChainKeeper.class);
    private static final String NOT_STARTED = "not-started";
    private static final int MAX_CANDIDATES = 32;
    // After so many attempts in a row, each waits for a change or for the next periodic pass.
    private static final int EAGER_ATTEMPTS = 3;
    // A ring that has just resumed needs a moment to show that it is whole.
    private static final Duration GRACE = Duration.ofSeconds(2);

    private final Peers peers;
    private final Lookout lookout;

    private Chain chain;
    private Topology topology;
    private ImmutableDeployment deployment;
    private Incident incident;
    private String startFailure = "";
    private long resumedAt = System.nanoTime() - GRACE.toNanos();

    ChainKeeper(String id, Supplier<Desired> wishes, Records records, Peers peers, Agents agents,
            Fabric fabric) {
        super("chain", id, wishes, records, agents, fabric);
        this.peers = peers;
        this.lookout = new Lookout(peers, agents, fabric, this::wake);
    }

    @Override
    public void close() {
        super.close();
        lookout.close();
    }

    @Override
    protected void pass(Desired desired) {
        Optional<Chain> wanted =
                desired.chains().stream().filter(one -> one.id().equals(id)).findAny();
        if (wanted.isEmpty()) {
            return;
        }
        chain = wanted.get();
        topology = liveTopology(desired);
        if (deployment == null) {
            deployment = ImmutableDeployment.copyOf(records.deployment(id));
            steer(deployment.ring());  // Before ONOS takes the switches' rules for strays.
        }
        // A host that has only just been registered must not hold up a recovery.
        boolean knowsHosts = knowsHosts(desired);
        if (!lookout.look(deployment.members()) || !knowsHosts && deployment.ring().isEmpty()) {
            return;
        }
        List<Host> hosts = Placement.hostsFor(chain, desired);
        act(Planner.decide(chain, deployment, hosts, lookout), knowsHosts);
    }

    private void act(Decision decision, boolean knowsHosts) {
        if (!decision.lost().isEmpty() && !acceptsLoss()) {
            halt(State.LOST, Reports.lost(chain, decision), decision);
        } else if (!decision.homeless().isEmpty()) {
            if (knowsHosts) {
                halt(State.NO_SPARE, Reports.noSpare(chain, decision) + startFailure, decision);
            }
        } else if (isSettled(decision)) {
            tend(decision);
        } else {
            try {
                recover(decision);
            } catch (Refusal refusal) {
                LOG.warn("Chain {} will try again: {}", chain.name(), refusal.getMessage());
                boolean isLost = Set.of("lost", "empty").contains(refusal.code());
                // The next pass tries another host, or says that there is none.
                if (!refusal.code().equals(NOT_STARTED)) {
                    report(isLost ? State.LOST : working(), refusal.getMessage(), decision);
                }
            }
        }
    }

    private boolean acceptsLoss() {
        return deployment.ring().isEmpty() || chain.lossesAccepted() > deployment.lossesAccepted();
    }

    private State working() {
        return deployment.ring().isEmpty() ? State.DEPLOYING : State.RECOVERING;
    }

    private boolean isSettled(Decision decision) {
        return !deployment.interrupted() && decision.spawned().isEmpty()
                && List.copyOf(decision.kept().values()).equals(deployment.ring())
                && freshStatuses().allMatch(status ->
                        status.path("phase").asText().equals("running")
                        && status.path("epoch").asLong() == deployment.epoch());
    }

    private Stream<JsonNode> freshStatuses() {
        return deployment.ring().stream()
                .map(lookout::pulse)
                .filter(pulse -> pulse.askedAt() - resumedAt > 0)
                .map(Pulse::status);
    }

    private void halt(State state, String reason, Decision decision) {
        incident = null;
        steer(deployment.ring());
        report(state, reason, decision);
    }

    // With nothing to recover: the rules, the status, and nodes that are of no more use.
    private void tend(Decision decision) {
        incident = null;
        boolean isSteered = steer(deployment.ring());
        save(deployment.withCandidates());
        stopAllBut(deployment.ring().stream().map(Member::id));
        long whole = freshStatuses().filter(status -> status.path("whole").asBoolean()).count();
        if (whole < deployment.ring().size()) {
            if (System.nanoTime() - resumedAt > GRACE.toNanos()) {
                report(State.DEGRADED, "every node answers, but frames do not get round the ring: "
                        + "check the switches, and the MTU of every link", decision);
            }
        } else if (!isSteered) {
            report(State.DEGRADED, Reports.UNCONFIRMED, decision);
        } else if (!decision.outdated().isEmpty()) {
            report(State.DEGRADED, Reports.outdated(chain, decision) + startFailure, decision);
        } else {
            report(chain.failures() > 0 ? State.PROTECTED : State.UNPROTECTED, "", decision);
        }
    }

    // The paper's three steps: spawn, fetch, and reroute from the tail to the head.
    private void recover(Decision decision) {
        if (incident == null) {
            Optional<Long> lastHeard = decision.failed().stream()
                    .map(position -> lookout.pulse(deployment.ring().get(position)).askedAt())
                    .min(Long::compare);
            incident = new Incident(lastHeard, deployment.interrupted());
        }
        if (incident.noteAttempt() <= EAGER_ATTEMPTS) {
            wake();
        }
        List<Member> ring = spawn(decision);
        Recovery recovery = new Recovery(peers, ring, decision.donors(), acceptsLoss());
        recovery.check(deployment.epoch());
        incident.noteInitialized();

        List<Integer> lost = recovery.transfer();
        incident.noteTransferred();
        steer(ring);
        recovery.resume();
        resumedAt = System.nanoTime();

        Event event = incident.finish(chain, deployment.ring(), ring, lost);
        incident = null;
        save(deployment.withRing(ring).withCandidates().withEpoch(recovery.epoch())
                .withInterrupted(false).withLossesAccepted(chain.lossesAccepted())
                .withReason("").withFailed().withLost());
        announce(event);
    }

    // New nodes are on record before they can get any state.
    private List<Member> spawn(Decision decision) {
        List<NodeSpec> specs = Layout.specs(chain);
        Map<Integer, CompletableFuture<Member>> starts = new TreeMap<>();
        decision.spawned().forEach((at, host) -> starts.put(at, agents.start(host, specs.get(at))));

        Map<Integer, Member> ring = new TreeMap<>(decision.kept());
        List<Member> candidates = new ArrayList<>(deployment.candidates());
        List<String> failures = new ArrayList<>();
        starts.forEach((position, start) -> {
            try {
                ring.put(position, Refusal.await(start));
                candidates.add(ring.get(position));
            } catch (Refusal refusal) {
                Host host = decision.spawned().get(position);
                lookout.noteFailedStart(host);
                failures.add(Reports.notStarted(host, refusal));
            }
        });
        candidates.subList(0, Math.max(candidates.size() - MAX_CANDIDATES, 0)).clear();
        startFailure = Reports.aside(failures);
        if (!failures.isEmpty()) {
            save(deployment.withCandidates(candidates));
            throw new Refusal(NOT_STARTED, String.join("; ", failures));
        }
        State state = deployment.state() == State.LOST && !acceptsLoss() ? State.LOST : working();
        save(deployment.withCandidates(candidates).withInterrupted(true).withState(state)
                .withFailed(decision.failed()));
        lookout.look(deployment.members());
        return List.copyOf(ring.values());
    }

    private boolean steer(List<Member> ring) {
        return fabric.steer(id, Steering.stages(chain, ring, topology));
    }

    private void report(State state, String reason, Decision decision) {
        boolean isNews = state != deployment.state()
                && Set.of(State.DEGRADED, State.NO_SPARE, State.LOST).contains(state);
        save(deployment.withState(state).withReason(reason).withFailed(decision.failed())
                .withLost(decision.lost()));
        if (isNews) {
            announce(Reports.event(chain.name()).kind(state.toString()).message(reason)
                    .lost(decision.lost()).build());
        }
    }

    private void announce(Event event) {
        LOG.info("Chain {} {}: {}", event.chain(), event.kind(), event.message());
        records.add(event);
    }

    private void save(ImmutableDeployment changed) {
        if (!changed.equals(deployment)) {
            records.save(id, changed);
            deployment = changed;
        }
    }
}
