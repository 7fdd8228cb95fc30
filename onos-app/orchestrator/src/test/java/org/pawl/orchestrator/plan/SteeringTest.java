package org.pawl.orchestrator.plan;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.ImmutableChain;
import org.pawl.orchestrator.model.ImmutableEdge;
import org.pawl.orchestrator.model.ImmutableHost;
import org.pawl.orchestrator.model.ImmutableSelector;
import org.pawl.orchestrator.model.ImmutableTrunk;
import org.pawl.orchestrator.model.Member;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.model.Trunk;

/** Sends frames through a model of the switches, which knows only how to apply rules. */
class SteeringTest {
    private static final Trunk TRUNK = ImmutableTrunk.of(new Port("s1", 9), new Port("s2", 9));
    private static final Topology TOPOLOGY = new Topology(List.of(TRUNK), port -> true);
    private static final Host FAR =
            ImmutableHost.copyOf(Samples.host(2)).withPort(Port.parse("s2/5"));
    private static final List<Host> HOSTS = List.of(Samples.host(0), Samples.host(1), FAR);

    private final ImmutableChain chain = Samples.chain(3, 1);
    private final List<Rule> rules = new ArrayList<>();

    private List<Member> install(Chain one) {
        List<Member> ring = Samples.ring(one, HOSTS);
        Steering.stages(one, ring, TOPOLOGY).forEach(rules::addAll);
        return ring;
    }

    /** Returns where the frame comes out, and its VLAN. */
    private String send(Port in, Map<Rule.Field, String> fields) {
        Map<Rule.Field, String> frame = new HashMap<>(fields);
        frame.putIfAbsent(Rule.Field.VLAN, Rule.UNTAGGED);
        Optional<Rule> match = rules.stream()
                .filter(rule -> rule.in().equals(in)
                        && frame.entrySet().containsAll(rule.match().entrySet()))
                .max(Comparator.comparing(Rule::priority));
        if (match.isEmpty()) {
            return "dropped";
        }
        match.get().pushVlan().ifPresent(vlan -> frame.put(Rule.Field.VLAN, "" + vlan));
        if (match.get().popVlan()) {
            frame.put(Rule.Field.VLAN, Rule.UNTAGGED);
        }
        Port out = new Port(in.device(), match.get().out());
        if (out.number() == TRUNK.one().number()) {
            return send(out.equals(TRUNK.one()) ? TRUNK.other() : TRUNK.one(), frame);
        }
        return out + " " + frame.get(Rule.Field.VLAN);
    }

    private static Map<Rule.Field, String> ringFrame(Member from, Member to) {
        return Map.of(Rule.Field.ETHER_TYPE, "" + 0x88b6,
                Rule.Field.ETHER_SOURCE, from.spec().ether(),
                Rule.Field.ETHER_DESTINATION, to.spec().ether());
    }

    private static Map<Rule.Field, String> tcp(Rule.Field port, int number) {
        return Map.of(Rule.Field.ETHER_TYPE, "2048", Rule.Field.PROTOCOL, "6", port, "" + number);
    }

    @Test
    void bothEdgesAndTheRingWorkBothWaysAcrossATrunk() {
        List<Member> ring = install(chain);
        assertEquals("s1/10 2000", send(chain.ingress(), Map.of()));
        assertEquals("s2/5 2001", send(chain.egress(), Map.of()));
        assertEquals("s1/1 none", send(HOSTS.get(0).port(), Map.of(Rule.Field.VLAN, "2000")));
        assertEquals("s1/2 none", send(FAR.port(), Map.of(Rule.Field.VLAN, "2001")));
        for (Member from : ring) {
            for (Member to : ring) {
                assertEquals(from.equals(to) ? "dropped" : to.host().port() + " none",
                        send(from.host().port(), ringFrame(from, to)));
            }
        }
    }

    @Test
    void nothingFromAnEdgeOrAnotherHostGetsOntoTheRing() {
        List<Member> ring = install(chain);
        Map<Rule.Field, String> forged = ringFrame(ring.get(0), ring.get(1));
        assertEquals("s1/10 2000", send(chain.ingress(), forged));
        assertEquals("dropped", send(Samples.host(7).port(), forged));
        assertEquals("dropped", send(chain.ingress(), Map.of(Rule.Field.VLAN, "2001")));
    }

    @Test
    void aSelectorTakesItsFlowsAndTheirRepliesFromTheChainWithNone() {
        install(chain);
        install(chain.withSlot(1).withSelector(
                ImmutableSelector.builder().protocol(6).destinationPort(80).build()));
        assertEquals("s1/10 2002", send(chain.ingress(), tcp(Rule.Field.DESTINATION_PORT, 80)));
        assertEquals("s2/5 2003", send(chain.egress(), tcp(Rule.Field.SOURCE_PORT, 80)));
        assertEquals("s1/10 2000", send(chain.ingress(), tcp(Rule.Field.DESTINATION_PORT, 22)));
        assertEquals("s2/5 2001", send(chain.egress(), tcp(Rule.Field.DESTINATION_PORT, 80)));
    }

    @Test
    void aRoutedChainGetsOnlyWhatIsAddressedToItOrItsMiddleboxes() {
        install(Samples.changed(chain
                .withInside(ImmutableEdge.builder().address("10.0.0.1/24").build())
                .withOutside(ImmutableEdge.builder().address("10.1.0.1/24").build()),
                2, box -> box.withOutsideClaims("10.1.0.8/30")));
        Function<String, String> arp = target -> send(chain.egress(),
                Map.of(Rule.Field.ETHER_TYPE, "2054", Rule.Field.ARP_TARGET, target));
        assertEquals("s2/5 2001", arp.apply("10.1.0.1"));
        assertEquals("s2/5 2001", arp.apply("10.1.0.11"));
        assertEquals("dropped", arp.apply("10.1.0.12"));
        Function<String, String> packet = mac -> send(chain.ingress(),
                Map.of(Rule.Field.ETHER_TYPE, "2048", Rule.Field.ETHER_DESTINATION, mac));
        assertEquals("s1/10 2000", packet.apply("02:50:0a:00:00:01"));
        assertEquals("dropped", packet.apply("02:50:0a:00:00:02"));
    }

    @Test
    void stagesRunFromTheTailToTheHead() {
        List<Set<Rule>> stages = Steering.stages(chain, Samples.ring(chain, HOSTS), TOPOLOGY);
        assertTrue(stages.get(0).stream().anyMatch(rule -> rule.in().equals(chain.egress())));
        assertTrue(stages.get(2).stream().anyMatch(rule -> rule.in().equals(chain.ingress())));
    }

    @Test
    void aPathGoesRoundATrunkThatIsDown() {
        List<Trunk> triangle = List.of(TRUNK,
                ImmutableTrunk.of(Port.parse("s1/8"), Port.parse("s3/1")),
                ImmutableTrunk.of(Port.parse("s2/8"), Port.parse("s3/2")));
        assertEquals("[s1/1, s1/8, s3/1, s3/2, s2/8, s2/5]",
                new Topology(triangle, port -> !port.equals(TRUNK.one()))
                        .path(chain.ingress(), FAR.port()).toString());
        assertFalse(new Topology(triangle, port -> false).joins(chain.ingress(), FAR.port()));
    }
}
