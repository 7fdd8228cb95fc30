package org.pawl.orchestrator.admission;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Deployment;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Edge;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.ImmutableChain;
import org.pawl.orchestrator.model.ImmutableDesired;
import org.pawl.orchestrator.model.ImmutableMiddlebox;
import org.pawl.orchestrator.model.ImmutableTrunk;
import org.pawl.orchestrator.model.Member;
import org.pawl.orchestrator.model.Pair;
import org.pawl.orchestrator.model.PairDeployment;
import org.pawl.orchestrator.model.PairNode;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.model.Role;
import org.pawl.orchestrator.model.Service;
import org.pawl.orchestrator.model.Trunk;
import org.pawl.orchestrator.run.Peers;
import org.pawl.orchestrator.run.Records;

/** Operators' changes to hosts, links and edges. Each is made whole, or throws Rejection. */
public final class Inventory {
    private final Records records;
    private final Predicate<Port> isKnown;
    private final Supplier<Peers> peers;

    /** {@code isKnown} says whether a switch has a port. {@code peers} may throw Rejection. */
    public Inventory(Records records, Predicate<Port> isKnown, Supplier<Peers> peers) {
        this.records = records;
        this.isKnown = isKnown;
        this.peers = peers;
    }

    public static Host findHost(Desired desired, String name) {
        return desired.host(name).orElseThrow(
                () -> Rejection.missing("there is no host " + Rejection.quote(name)));
    }

    public Host addHost(JsonNode body) {
        Host host = Parts.host(Field.body(body));
        records.changeDesired(desired -> {
            if (desired.host(host.name()).isPresent()) {
                throw Rejection.conflict(
                        "duplicate name: host '" + host.name() + "' already exists");
            }
            for (Host other : desired.hosts()) {
                if (other.agent().equalsIgnoreCase(host.agent())) {
                    throw Rejection.conflict("agent is " + host.agent()
                            + ", which belongs to host '" + other.name() + "'");
                }
            }
            if (desired.hosts().size() >= Limits.HOSTS) {
                throw Rejection.conflict(
                        "there are " + Limits.HOSTS + " hosts, which is the limit");
            }
            checkFree("port", host.port(), desired);
            return Limits.storable(ImmutableDesired.builder().from(desired).addHosts(host).build());
        });
        return host;
    }

    public void removeHost(String name) {
        records.changeDesired(desired -> {
            Host host = findHost(desired, name);
            checkIdle(host, desired);
            return ImmutableDesired.copyOf(desired)
                    .withHosts(without(desired.hosts(), host::equals))
                    .withChains(desired.chains().stream().map(chain -> forget(chain, name))
                            .collect(Collectors.toList()));
        });
    }

    public Trunk addLink(JsonNode body) {
        Trunk trunk = Parts.trunk(Field.body(body));
        if (trunk.one().device().equals(trunk.other().device())) {
            throw Rejection.invalid("one and other are on the same switch");
        }
        records.changeDesired(desired -> {
            checkFree("one", trunk.one(), desired);
            checkFree("other", trunk.other(), desired);
            return Limits.storable(
                    ImmutableDesired.builder().from(desired).addTrunks(trunk).build());
        });
        return trunk;
    }

    public void removeLink(JsonNode body) {
        Trunk trunk = Parts.trunk(Field.body(body));
        List<Trunk> bothWays = List.of(trunk, ImmutableTrunk.of(trunk.other(), trunk.one()));
        records.changeDesired(desired -> {
            Desired changed = ImmutableDesired.copyOf(desired)
                    .withTrunks(without(desired.trunks(), bothWays::contains));
            if (changed.equals(desired)) {
                throw Rejection.missing("there is no link from " + trunk.one() + " to "
                        + trunk.other());
            }
            Wiring wiring = new Wiring(changed);
            for (Service service : desired.services()) {
                if (!Stream.concat(Stream.of(service.egress()), hostsOf(service).map(Host::port))
                        .allMatch(port -> wiring.joins(service.ingress(), port))) {
                    throw Rejection.conflict("the link is in use by " + service.label()
                            + ", which has no other way");
                }
            }
            return changed;
        });
    }

    public Map.Entry<String, Edge> addEdge(JsonNode body) {
        Field field = Field.body(body).object("port", "address", "gateway");
        Port port = field.get("port").port();
        Map.Entry<String, Edge> edge = Map.entry(port.toString(), Parts.edge(field));
        Wiring.checkKnown("port", port, isKnown);
        records.changeDesired(desired -> {
            if (desired.edges().containsKey(edge.getKey())) {
                throw Rejection.conflict("port " + port + " already has an edge");
            }
            new Wiring(desired).checkOuter("port", port);
            return Limits.storable(ImmutableDesired.builder().from(desired).putEdges(edge).build());
        });
        return edge;
    }

    /** Chains keep the addresses that they got from it. */
    public void removeEdge(JsonNode body) {
        Port port = Field.body(body).object("port", "address", "gateway").get("port").port();
        records.changeDesired(desired -> {
            Map<String, Edge> edges = new LinkedHashMap<>(desired.edges());
            if (edges.remove(port.toString()) == null) {
                throw Rejection.missing("there is no edge at port " + port);
            }
            return ImmutableDesired.copyOf(desired).withEdges(edges);
        });
    }

    private void checkFree(String field, Port port, Desired desired) {
        Wiring.checkKnown(field, port, isKnown);
        new Wiring(desired).checkUnused(field, port);
    }

    private void checkIdle(Host host, Desired desired) {
        for (Service service : desired.services()) {
            if (hostsOf(service).anyMatch(host::equals)) {
                String remedy = service instanceof Pair
                        ? "switch over and power it off, or delete the pair"
                        : "replace its middlebox there, or delete the chain";
                throw Rejection.conflict("host '" + host.name() + "' is in use by "
                        + service.label() + ": " + remedy);
            }
        }
        // Nobody would stop a deleted service's nodes on a host that is no longer registered.
        if (new Catalog(peers.get(), List.of(host), records.health()).runsNodes(host)) {
            throw Rejection.conflict("host '" + host.name() + "' is in use: its nodes are still "
                    + "starting or stopping, so try again");
        }
    }

    // A host whose node has failed may be gone for good.
    private Stream<Host> hostsOf(Service service) {
        if (service instanceof Pair) {
            PairDeployment deployment = records.pairDeployment(service.id());
            return deployment.nodes().stream()
                    .filter(node -> deployment.roles().get(node.position()) != Role.DEAD)
                    .map(PairNode::host);
        }
        Deployment deployment = records.deployment(service.id());
        return deployment.ring().stream()
                .filter(member -> !deployment.failed().contains(member.position()))
                .map(Member::host);
    }

    private static Chain forget(Chain chain, String host) {
        return ImmutableChain.copyOf(chain).withMiddleboxes(chain.middleboxes().stream()
                .map(box -> host.equals(box.host())
                        ? ImmutableMiddlebox.copyOf(box).withHost(null) : box)
                .collect(Collectors.toList()));
    }

    private static <T> List<T> without(List<T> all, Predicate<T> isGone) {
        return all.stream().filter(isGone.negate()).collect(Collectors.toList());
    }
}
