package org.pawl.orchestrator.admission;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Edge;
import org.pawl.orchestrator.model.ImmutableChain;
import org.pawl.orchestrator.model.Middlebox;
import org.pawl.orchestrator.model.Port;

/** Reads a chain. Its id, its slot and its middleboxes' claims are filled in later. */
final class ChainRequest {
    private final Field body;
    private final Desired desired;
    private final Optional<Chain> old;

    private ChainRequest(JsonNode body, Desired desired, Optional<Chain> old) {
        // The status is what GET adds.
        this.body = Field.body(body).object("name", "failures", "ingress", "egress", "middleboxes",
                "mtu", "inside", "outside", "bump", "selector", "status");
        this.desired = desired;
        this.old = old;
    }

    /** {@code old} is the chain that it changes, if any. */
    static ImmutableChain read(JsonNode body, Desired desired, Optional<Chain> old) {
        return new ChainRequest(body, desired, old).read();
    }

    private ImmutableChain read() {
        ImmutableChain.Builder chain = ImmutableChain.builder().id("").slot(0)
                .name(name())
                .failures(body.get("failures").optional(it -> it.integer(0, Limits.FAILURES))
                        .orElse(1))
                .ingress(body.get("ingress").port())
                .egress(body.get("egress").port())
                .selector(body.get("selector").optional(Parts::selector).orElse(null))
                .middleboxes(middleboxes());
        body.get("mtu").optional(it -> it.integer(Limits.LEAST_MTU, Limits.MTU))
                .ifPresent(chain::mtu);
        if (body.get("ingress").port().equals(body.get("egress").port())) {
            throw Rejection.invalid("ingress and egress are the same port");
        }
        return withEdges(chain.build());
    }

    private String name() {
        Field name = body.get("name");
        if (old.isEmpty()) {
            return name.name();
        }
        if (name.isPresent() && !name.name().equals(old.get().name())) {
            throw name.wrong("must be '" + old.get().name() + "': a chain cannot be renamed");
        }
        return old.get().name();
    }

    private List<Middlebox> middleboxes() {
        Field field = body.get("middleboxes");
        List<Field> elements = field.elements();
        if (elements.isEmpty() || elements.size() > Limits.MIDDLEBOXES) {
            throw field.wrong("must have from 1 to " + Limits.MIDDLEBOXES + " elements");
        }
        return elements.stream().map(Parts::middlebox).collect(Collectors.toList());
    }

    private ImmutableChain withEdges(ImmutableChain chain) {
        boolean hasAddress = body.get("inside").isPresent() || body.get("outside").isPresent();
        boolean wasBump = old.filter(it -> it.inside() == null).isPresent();
        Optional<Boolean> bump = body.get("bump").optional(Field::flag);
        if (bump.orElse(wasBump && !hasAddress)) {
            if (hasAddress) {
                throw Rejection.invalid("a bump in the wire has no inside or outside address");
            }
            return chain;
        }
        Optional<Edge> inside = edge("inside", chain.ingress(), Chain::ingress, Chain::inside);
        Optional<Edge> outside = edge("outside", chain.egress(), Chain::egress, Chain::outside);
        if (inside.isEmpty() && outside.isEmpty() && bump.isEmpty()) {
            return chain;
        }
        if (inside.isEmpty() || outside.isEmpty()) {
            throw body.get(inside.isEmpty() ? "inside" : "outside").wrong("is missing: a routed "
                    + "chain needs an address at both ends. Give it, declare an edge at that port, "
                    + "or set bump to true");
        }
        if (Prefix.parse(inside.get().address()).host()
                .overlaps(Prefix.parse(outside.get().address()).host())) {
            throw Rejection.invalid("inside and outside have the same address");
        }
        return chain.withInside(inside.get()).withOutside(outside.get());
    }

    // As given, or else as it was at this port, or else as declared for the port.
    private Optional<Edge> edge(String member, Port port, Function<Chain, Port> oldPort,
            Function<Chain, Edge> oldEdge) {
        return body.get(member).optional(it -> Parts.edge(it.object("address", "gateway")))
                .or(() -> old.filter(it -> oldPort.apply(it).equals(port)).map(oldEdge))
                .or(() -> Optional.ofNullable(desired.edges().get(port.toString())));
    }
}
