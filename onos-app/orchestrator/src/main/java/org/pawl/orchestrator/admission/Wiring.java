package org.pawl.orchestrator.admission;

import java.util.function.Predicate;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.model.Service;
import org.pawl.orchestrator.model.Trunk;
import org.pawl.orchestrator.plan.Topology;

/** What is plugged in where, as operators have declared it. */
final class Wiring {
    private final Desired desired;
    private final Topology topology;

    Wiring(Desired desired) {
        this.desired = desired;
        this.topology = new Topology(desired.trunks(), port -> true);
    }

    boolean joins(Port one, Port other) {
        return topology.joins(one, other);
    }

    static void checkKnown(String field, Port port, Predicate<Port> isKnown) {
        if (!isKnown.test(port)) {
            throw Rejection.invalid(field + " is the unknown port " + port
                    + ": no switch has reported it to ONOS");
        }
    }

    void checkEnds(Service service, Predicate<Port> isKnown) {
        Port ingress = service.ingress();
        Port egress = service.egress();
        checkKnown("ingress", ingress, isKnown);
        checkKnown("egress", egress, isKnown);
        checkOuter("ingress", ingress);
        checkOuter("egress", egress);
        if (!joins(ingress, egress)) {
            throw Rejection.conflict("no declared link joins the switches of ingress and egress");
        }
    }

    /** Checks that a chain or a pair may end at the port. */
    void checkOuter(String field, Port port) {
        for (Host host : desired.hosts()) {
            if (host.port().equals(port)) {
                throw taken(field, port, "belongs to host '" + host.name() + "'");
            }
        }
        for (Trunk trunk : desired.trunks()) {
            if (trunk.one().equals(port) || trunk.other().equals(port)) {
                throw taken(field, port, "belongs to the link from " + trunk.one() + " to "
                        + trunk.other());
            }
        }
    }

    /** Checks that a host or a link may have the port. */
    void checkUnused(String field, Port port) {
        checkOuter(field, port);
        for (Service service : desired.services()) {
            if (service.ends().contains(port)) {
                throw taken(field, port, "is an end of " + service.label());
            }
        }
        if (desired.edges().containsKey(port.toString())) {
            throw taken(field, port, "is declared as an edge");
        }
    }

    private static Rejection taken(String field, Port port, String use) {
        return Rejection.conflict(field + " is " + port + ", which " + use);
    }
}
