package org.pawl.orchestrator.admission;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.ImmutableDesired;
import org.pawl.orchestrator.model.Pair;
import org.pawl.orchestrator.model.PairNode;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.plan.PairLayout;
import org.pawl.orchestrator.plan.PairPlanner;
import org.pawl.orchestrator.plan.Sighting;
import org.pawl.orchestrator.run.Peers;
import org.pawl.orchestrator.run.Proxies;
import org.pawl.orchestrator.run.Records;
import org.pawl.orchestrator.run.Refusal;

/** Operators' changes to pairs. Each is made whole, or throws Rejection. */
public final class Pairs {
    private final Records records;
    private final Predicate<Port> isKnown;
    private final Supplier<Peers> peers;

    /** {@code isKnown} says whether a switch has a port. {@code peers} may throw Rejection. */
    public Pairs(Records records, Predicate<Port> isKnown, Supplier<Peers> peers) {
        this.records = records;
        this.isKnown = isKnown;
        this.peers = peers;
    }

    public static Pair find(Desired desired, String name) {
        return desired.pair(name).orElseThrow(
                () -> Rejection.missing("there is no pair " + Rejection.quote(name)));
    }

    public Pair create(JsonNode body) {
        var pair = PairRequest.read(body);
        return find(records.changeDesired(desired -> {
            Identities.checkUnused(pair.name(), desired);
            admit(pair, desired);
            List<Pair> pairs = new ArrayList<>(desired.pairs());
            pairs.add(pair.withId(Identities.newId(pair.name()))
                    .withSlot(Identities.freeSlot(desired)));
            pairs.sort(Comparator.comparing(Pair::name));
            return Limits.storable(ImmutableDesired.copyOf(desired).withPairs(pairs));
        }), pair.name());
    }

    public void delete(String name) {
        records.changeDesired(desired -> {
            List<Pair> pairs = new ArrayList<>(desired.pairs());
            pairs.remove(find(desired, name));
            return ImmutableDesired.copyOf(desired).withPairs(pairs);
        });
    }

    /**
     * Has the primary hand over, and returns the node that is the primary then. The body may be
     * missing. It asks the nodes and not the leader's record, which may be behind.
     */
    public PairNode switchOver(String name, JsonNode body) {
        Field request = Field.body(body);
        request.optional(it -> it.object("to"));
        Optional<String> to = request.get("to").optional(Field::name);
        List<PairNode> nodes = records.pairDeployment(find(records.desired(), name).id()).nodes();
        if (to.isPresent()
                && nodes.stream().noneMatch(node -> node.host().name().equals(to.get()))) {
            throw Rejection.conflict("to is '" + to.get() + "', which runs no node of the pair");
        }
        Proxies proxies = new Proxies(peers.get());
        Sighting primary = primary(name, nodes, proxies);
        if (to.equals(Optional.of(primary.hostName()))) {
            return primary.node();
        }
        PairNode replica = PairLayout.other(nodes, primary.node());
        if (!primary.inSync()) {
            throw Rejection.conflict("the node on " + replica.host().name() + " is not in sync");
        }
        handOver(primary.node(), proxies);
        return replica;
    }

    // The cheap checks come before those that ask agents.
    private void admit(Pair pair, Desired desired) {
        new Wiring(desired).checkEnds(pair, isKnown);
        for (int at = 0; at < pair.hosts().size(); at++) {
            Capacity.checkNamed("hosts[" + at + "]", pair.hosts().get(at), pair.ingress(), desired);
        }
        End.checkApart(pair, desired);
        Capacity.checkCount(pair, desired);
        Capacity.checkAgents(pair, desired,
                new Catalog(peers.get(), desired.hosts(), records.health()));
    }

    private static Sighting primary(String name, List<PairNode> nodes, Proxies proxies) {
        var answers = nodes.stream().map(proxies::inspect).collect(Collectors.toList());
        return PairPlanner.primary(
                answers.stream().map(Refusal::await).collect(Collectors.toList()))
                .orElseThrow(() -> Rejection.conflict(
                        "pair '" + name + "' has no one primary that answers"));
    }

    private static void handOver(PairNode primary, Proxies proxies) {
        try {
            Refusal.await(proxies.switchOver(primary));
        } catch (Refusal refusal) {
            String cause = primary.host().name() + ": " + refusal.getMessage();
            throw Set.of("refused", "gone").contains(refusal.code()) ? Rejection.conflict(cause)
                    : Rejection.unavailable("the switchover's outcome is unknown (" + cause + ")");
        }
    }
}
