package org.pawl.orchestrator.run;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Event;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.ImmutablePairDeployment;
import org.pawl.orchestrator.model.ImmutablePairNode;
import org.pawl.orchestrator.model.Pair;
import org.pawl.orchestrator.model.PairNode;
import org.pawl.orchestrator.model.Role;
import org.pawl.orchestrator.model.State;
import org.pawl.orchestrator.plan.ImmutableSighting;
import org.pawl.orchestrator.plan.PairLayout;
import org.pawl.orchestrator.plan.PairPlanner;
import org.pawl.orchestrator.plan.PairSteering;
import org.pawl.orchestrator.plan.Sighting;
import org.pawl.orchestrator.plan.Topology;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps one pair at two nodes. They choose their primary themselves. */
final class PairKeeper extends Keeper {
    private static final Logger LOG = LoggerFactory.getLogger(PairKeeper.class);
    // A takeover or a join that lasts longer is worth an operator's look.
    private static final Duration GRACE = Duration.ofSeconds(10);
    private static final long SLICE_MS = 100;

    private final Pair pair;
    private final Proxies proxies;
    // A new node's host is here until the pair is protected, in case that the node does not last.
    private final Shunned shunned = new Shunned();

    private Topology topology;
    private ImmutablePairDeployment deployment;
    private String startFailure = "";
    private long progressedAt = System.nanoTime();

    PairKeeper(Pair pair, Supplier<Desired> wishes, Records records, Peers peers, Agents agents,
            Fabric fabric) {
        super("pair", pair.id(), wishes, records, agents, fabric);
        this.pair = pair;
        this.proxies = new Proxies(peers);
    }

    @Override
    protected void pass(Desired desired) {
        if (!desired.pairs().contains(pair)) {
            return;
        }
        topology = liveTopology(desired);
        if (deployment == null) {
            deployment = ImmutablePairDeployment.copyOf(records.pairDeployment(id));
        }
        boolean isSteered = steer();
        boolean knowsHosts = knowsHosts(desired);
        List<PairNode> nodes = deployment.nodes();
        if (!knowsHosts && (nodes.isEmpty()
                || !nodes.stream().map(PairNode::host).allMatch(agents::isKnown))) {
            return;
        }
        List<Sighting> seen = look();
        noteRoles(seen);
        stopAllBut(nodes.stream().map(PairNode::id));

        List<Integer> vacancies = PairPlanner.vacancies(seen);
        Map<Integer, Host> placed =
                PairPlanner.place(pair, nodes, vacancies, able(desired.hosts()), agents::load);
        if (!placed.isEmpty()) {
            replace(placed, seen);
            return;
        }
        introduce(seen);
        PairPlanner.stranded(seen).ifPresent(this::relieve);
        if (vacancies.isEmpty()) {
            tend(seen, isSteered);
        } else if (knowsHosts) {
            progressedAt = System.nanoTime();
            report(State.NO_SPARE, PairReports.noSpare(seen) + startFailure);
        }
    }

    private List<Sighting> look() {
        Map<PairNode, CompletableFuture<ImmutableSighting>> answers = new LinkedHashMap<>();
        deployment.nodes().forEach(node -> answers.put(node, inspect(node)));
        List<Sighting> seen = new ArrayList<>();
        answers.forEach((node, answer) ->
                seen.add(await(node, answer).withLinked(isLinked(node.host()))));
        return seen;
    }

    private CompletableFuture<ImmutableSighting> inspect(PairNode node) {
        if (agents.answers(node.host())) {
            return proxies.inspect(node);
        }
        Role role = fabric.isDown(node.host().port()) ? Role.DEAD : Role.SILENT;
        return CompletableFuture.completedFuture(Proxies.mute(node, role));
    }

    // A host whose link is down is probably off, and its agent not yet missed.
    private ImmutableSighting await(PairNode node, CompletableFuture<ImmutableSighting> answer) {
        ImmutableSighting silent = Proxies.mute(node, Role.SILENT);
        do {
            Refusal.await(answer.copy().completeOnTimeout(silent, SLICE_MS, TimeUnit.MILLISECONDS));
        } while (!answer.isDone() && !fabric.isDown(node.host().port()));
        return answer.getNow(silent);
    }

    private boolean isLinked(Host host) {
        return !fabric.isDown(host.port()) && topology.joins(host.port(), pair.ingress());
    }

    private List<Host> able(List<Host> hosts) {
        return hosts.stream()
                .filter(host -> isLinked(host) && agents.answers(host) && !shunned.contains(host)
                        && agents.syncAddress(host).isPresent())
                .collect(Collectors.toList());
    }

    private void noteRoles(List<Sighting> seen) {
        ImmutablePairDeployment before = deployment;
        ImmutablePairDeployment now =
                before.withRoles(seen.stream().map(Sighting::role).collect(Collectors.toList()));
        Optional<Sighting> primary = PairPlanner.primary(seen);
        save(primary.map(it -> now.withPrimary(it.node().id()).withEpoch(it.epoch())).orElse(now));
        if (before.primary() != null && !before.primary().equals(deployment.primary())) {
            Sighting successor = primary.orElseThrow();
            boolean isEmpty = !successor.tookOver() && !before.settled().contains(successor.node());
            announce(isEmpty ? PairReports.startedEmpty(pair, successor)
                    : PairReports.switched(pair, successor));
        }
    }

    // A new node starts last. By then it can hear the primary, so it never serves alone and empty.
    private void replace(Map<Integer, Host> placed, List<Sighting> seen) {
        Map<Integer, PairNode> nodes = new TreeMap<>();
        Map<Integer, Role> roles = new TreeMap<>();
        for (Sighting old : seen) {
            nodes.put(old.node().position(), old.node());
            roles.put(old.node().position(), old.role());
        }
        placed.forEach((position, host) -> {
            nodes.put(position, newNode(position, host));
            roles.put(position, Role.JOINING);
            shunned.add(host);
        });
        boolean isLost = deployment.primary() != null && PairPlanner.primary(seen).isEmpty();
        save(deployment.withNodes(nodes.values()).withRoles(roles.values()).withState(working())
                .withReason(PairReports.describe(seen))
                .withPrimary(isLost ? null : deployment.primary()));
        if (isLost) {
            announce(PairReports.lost(pair));
        }
        steer();
        introduce(seen.stream().filter(old -> nodes.containsValue(old.node()))
                .collect(Collectors.toList()));
        launch(placed.keySet().stream().map(nodes::get).collect(Collectors.toList()));
        progressedAt = System.nanoTime();
        wake();
    }

    private PairNode newNode(int position, Host host) {
        return ImmutablePairNode.builder()
                .id(Agents.newId(id, position))
                .position(position)
                .host(host)
                .sync(PairLayout.sync(pair, agents.syncAddress(host).orElseThrow()))
                .build();
    }

    // A node that did not start is found dead at the next pass.
    private void launch(List<PairNode> fresh) {
        Map<PairNode, CompletableFuture<JsonNode>> starts = new LinkedHashMap<>();
        fresh.forEach(node -> starts.put(node,
                proxies.start(node, PairLayout.spec(pair, deployment.nodes(), node))));
        List<String> failures = new ArrayList<>();
        starts.forEach((node, start) -> {
            try {
                Refusal.await(start);
            } catch (Refusal refusal) {
                shunned.add(node.host());
                failures.add(Reports.notStarted(node.host(), refusal));
            }
        });
        failures.forEach(failure -> LOG.warn("Pair {} will try again: {}", pair.name(), failure));
        startFailure = Reports.aside(failures);
    }

    // Tells each node of the other, unless it knows. What fails is done at the next pass.
    private void introduce(List<Sighting> seen) {
        for (Sighting one : seen) {
            PairNode other = PairLayout.other(deployment.nodes(), one.node());
            if (one.role().answers() && !one.peers().equals(List.of(other.sync()))) {
                try {
                    Refusal.await(proxies.introduce(one.node(), other));
                } catch (Refusal refusal) {
                    LOG.warn("Pair {} could not tell {} of its peer: {}", pair.name(),
                            one.hostName(), refusal.getMessage());
                }
            }
        }
    }

    // It may well refuse, since it hands over by itself when its own link fails.
    private void relieve(Sighting primary) {
        proxies.switchOver(primary.node()).thenRun(this::wake);
    }

    // With no node to replace: the status.
    private void tend(List<Sighting> seen, boolean isSteered) {
        if (PairPlanner.isProtected(seen)) {
            progressedAt = System.nanoTime();
            shunned.clear();
            if (isSteered) {
                settle();
            } else {
                report(State.DEGRADED, Reports.UNCONFIRMED);
            }
        } else if (System.nanoTime() - progressedAt > GRACE.toNanos()) {
            report(State.DEGRADED, PairReports.stuck(seen));
        } else {
            report(working(), PairReports.describe(seen));
        }
    }

    private void settle() {
        ImmutablePairDeployment before = deployment;
        save(before.withSettled(before.nodes()).withState(State.PROTECTED).withReason(""));
        if (before.state() != State.PROTECTED) {
            announce(PairReports.settled(pair, before.settled(), before.nodes()));
        }
    }

    private State working() {
        return deployment.settled().isEmpty() ? State.DEPLOYING : State.RECOVERING;
    }

    private boolean steer() {
        return fabric.steer(id, PairSteering.stages(pair, deployment.nodes(), topology));
    }

    private void report(State state, String reason) {
        boolean isNews = state != deployment.state() && state != working();
        save(deployment.withState(state).withReason(reason));
        if (isNews) {
            announce(Reports.event(pair.name()).kind(state.toString()).message(reason).build());
        }
    }

    private void announce(Event event) {
        LOG.info("Pair {} {}: {}", pair.name(), event.kind(), event.message());
        records.add(event);
    }

    private void save(ImmutablePairDeployment changed) {
        if (!changed.equals(deployment)) {
            records.save(id, changed);
            deployment = changed;
        }
    }
}
