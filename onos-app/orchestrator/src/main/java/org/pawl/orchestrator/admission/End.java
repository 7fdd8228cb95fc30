package org.pawl.orchestrator.admission;

import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Edge;
import org.pawl.orchestrator.model.ImmutableSelector;
import org.pawl.orchestrator.model.Middlebox;
import org.pawl.orchestrator.model.Pair;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.model.Selector;
import org.pawl.orchestrator.model.Service;

/** What a chain takes from one of its two ports. */
final class End {
    private final Chain chain;
    private final boolean isIngress;

    private End(Chain chain, boolean isIngress) {
        this.chain = chain;
        this.isIngress = isIngress;
    }

    /** Checks that the switches can tell the chain's traffic from that of all the others. */
    static void checkApart(Chain chain, List<Chain> others, List<Pair> pairs) {
        for (End end : of(chain)) {
            end.checkClaims();
            pairs.stream().filter(end::takesAddressOf).findFirst().ifPresent(pair -> {
                throw clash(pair, pair, end.port());
            });
            others.stream().flatMap(other -> of(other).stream())
                    .filter(other -> other.port().equals(end.port()))
                    .forEach(end::checkApartFrom);
        }
    }

    /** Checks that nothing else has a new pair's address at either of its ports. */
    static void checkApart(Pair pair, Desired desired) {
        desired.chains().stream().flatMap(chain -> of(chain).stream())
                .filter(end -> end.takesAddressOf(pair)).findFirst().ifPresent(end -> {
                    throw clash(pair, end.chain, end.port());
                });
        for (Pair other : desired.pairs()) {
            for (Port port : pair.ends()) {
                if (other.ends().contains(port) && addressOf(other).overlaps(addressOf(pair))) {
                    throw clash(pair, other, port);
                }
            }
        }
    }

    private static Prefix addressOf(Pair pair) {
        return Prefix.parse(pair.address()).host();
    }

    private static Rejection clash(Pair pair, Service holder, Port port) {
        return Rejection.conflict("the address " + addressOf(pair) + " clashes with "
                + holder.label() + " on port " + port + ": each needs addresses of its own there");
    }

    private boolean takesAddressOf(Pair pair) {
        return pair.ends().contains(port()) && addresses().anyMatch(addressOf(pair)::overlaps);
    }

    private static List<End> of(Chain chain) {
        return List.of(new End(chain, true), new End(chain, false));
    }

    private void checkClaims() {
        Optional<Prefix> gateway = edge().map(Edge::gateway).map(Prefix::parse);
        for (int at = 0; at < chain.middleboxes().size(); at++) {
            Middlebox middlebox = chain.middleboxes().get(at);
            for (Prefix claim : claims(middlebox).collect(Collectors.toList())) {
                String start = "middleboxes[" + at + "] (" + middlebox.type() + ") answers for "
                        + claim;
                if (edge().isEmpty()) {
                    throw Rejection.invalid(start + ", which it cannot do in a bump in the wire: "
                            + "give the chain inside and outside addresses");
                }
                if (gateway.filter(claim::overlaps).isPresent()) {
                    throw Rejection.invalid(start + ", which takes in the gateway's address");
                }
            }
        }
    }

    // A routed chain takes only what is sent to it, so it never clashes with a bump in the wire.
    private void checkApartFrom(End other) {
        String where = other.chain.label() + " on port " + port();
        if (edge().isPresent() && other.edge().isPresent()) {
            addresses().filter(own -> other.addresses().anyMatch(own::overlaps)).findFirst()
                    .ifPresent(address -> {
                        throw Rejection.conflict("the address " + address + " clashes with " + where
                                + ": each chain needs addresses of its own there");
                    });
        } else if (edge().isEmpty() && other.edge().isEmpty()) {
            if (!farPort().equals(other.farPort())) {
                throw Rejection.conflict("bumps in the wire that share a port must share both, "
                        + "but " + where + " leads to " + other.farPort());
            }
            if (selectsWith(other)) {
                throw Rejection.conflict("the selector overlaps that of " + where);
            }
        }
    }

    // A chain with no selector gets what the others leave.
    private boolean selectsWith(End other) {
        Selector own = chain.selector();
        Selector theirs = other.chain.selector();
        if (own == null || theirs == null) {
            return own == null && theirs == null;
        }
        Selector facing = isIngress == other.isIngress ? theirs : ImmutableSelector.builder()
                .protocol(theirs.protocol())
                .source(theirs.destination()).destination(theirs.source())
                .sourcePort(theirs.destinationPort()).destinationPort(theirs.sourcePort())
                .build();
        return meet(own.source(), facing.source())
                && meet(own.destination(), facing.destination())
                && meet(own.protocol(), facing.protocol())
                && meet(own.sourcePort(), facing.sourcePort())
                && meet(own.destinationPort(), facing.destinationPort());
    }

    private static boolean meet(@Nullable String one, @Nullable String other) {
        return one == null || other == null || Prefix.parse(one).overlaps(Prefix.parse(other));
    }

    private static boolean meet(@Nullable Integer one, @Nullable Integer other) {
        return one == null || other == null || one.equals(other);
    }

    private Stream<Prefix> addresses() {
        return Stream.concat(edge().stream().map(edge -> Prefix.parse(edge.address()).host()),
                chain.middleboxes().stream().flatMap(this::claims));
    }

    private Stream<Prefix> claims(Middlebox middlebox) {
        return (isIngress ? middlebox.insideClaims() : middlebox.outsideClaims()).stream()
                .map(Prefix::parse);
    }

    private Optional<Edge> edge() {
        return Optional.ofNullable(isIngress ? chain.inside() : chain.outside());
    }

    private Port port() {
        return isIngress ? chain.ingress() : chain.egress();
    }

    private Port farPort() {
        return isIngress ? chain.egress() : chain.ingress();
    }
}
