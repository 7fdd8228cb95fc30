package org.pawl.orchestrator.admission;

import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.ImmutableHost;
import org.pawl.orchestrator.model.Middlebox;
import org.pawl.orchestrator.model.Pair;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.plan.Layout;
import org.pawl.orchestrator.plan.Placement;

/** Checks that there are hosts for a chain or a pair. */
final class Capacity {
    private Capacity() {
    }

    /** Counts hosts, whatever they can run. */
    static void checkCount(Chain chain, Desired desired) {
        List<Host> hosts = Placement.hostsFor(chain, desired);
        if (fits(chain, hosts)) {
            return;
        }
        int needed = hosts.size() + 1;
        while (!fits(chain, imaginary(needed))) {
            needed++;
        }
        int apart = desired.hosts().size() - hosts.size();
        throw Rejection.conflict("too few hosts: this chain needs " + needed + " with failures="
                + chain.failures() + ", and has " + hosts.size() + ". Register "
                + (needed - hosts.size()) + " more"
                + (chain.failures() > 1 ? ", or lower failures" : "")
                + (apart == 0 ? "" : ", or declare a link: none joins " + apart
                        + " of the registered hosts to its ports"));
    }

    /** Checks that enough of them have its types. */
    static void checkTypes(Chain chain, Desired desired, Catalog catalog) {
        List<Host> hosts = Placement.hostsFor(chain, desired);
        List<List<Host>> choices = Layout.specs(chain).stream()
                .map(spec -> hosts.stream()
                        .filter(host -> spec.type() == null || catalog.mayRun(host, spec.type()))
                        .collect(Collectors.toList()))
                .collect(Collectors.toList());
        if (Placement.find(chain, choices).isEmpty()) {
            String rare = chain.middleboxes().stream().map(Middlebox::type).distinct()
                    .filter(type -> !hosts.stream().allMatch(host -> catalog.mayRun(host, type)))
                    .collect(Collectors.joining(", "));
            throw Rejection.conflict("too few hosts have the types that this chain needs: add "
                    + rare + " to more agents");
        }
    }

    static void checkCount(Pair pair, Desired desired) {
        int count = Placement.hostsFor(pair, desired).size();
        if (count < Pair.NODES) {
            throw Rejection.conflict("too few hosts: a pair needs " + Pair.NODES
                    + " that declared links join to its ports, and has " + count);
        }
    }

    /** Checks that enough of them have an agent that knows pairs. */
    static void checkAgents(Pair pair, Desired desired, Catalog catalog) {
        List<Host> hosts = Placement.hostsFor(pair, desired);
        List<String> old = hosts.stream().filter(host -> !catalog.mayRunPairs(host))
                .map(Host::name).collect(Collectors.toList());
        if (hosts.size() - old.size() < Pair.NODES) {
            throw Rejection.conflict("too few hosts can run a pair: upgrade the agents of "
                    + String.join(", ", old));
        }
    }

    /** Checks a host that an operator named for a node. */
    static Host checkNamed(String field, String name, Port ingress, Desired desired) {
        Host host = desired.host(name).orElseThrow(
                () -> Rejection.invalid(field + " is the unknown host '" + name + "'"));
        if (!new Wiring(desired).joins(host.port(), ingress)) {
            throw Rejection.conflict(field + " is '" + name
                    + "', which no declared link joins to the ingress");
        }
        return host;
    }

    private static boolean fits(Chain chain, List<Host> hosts) {
        return Placement.find(chain, Collections.nCopies(chain.ringSize(), hosts)).isPresent();
    }

    private static List<Host> imaginary(int count) {
        return IntStream.range(0, count)
                .mapToObj(number -> ImmutableHost.builder()
                        .name("").agent("").port(new Port("", number)).build())
                .collect(Collectors.toList());
    }
}
