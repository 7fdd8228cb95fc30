package org.pawl.orchestrator.plan;

import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.Member;
import org.pawl.orchestrator.model.NodeSpec;

/** What is known of hosts and nodes at one moment. */
public interface Conditions {
    /** Whether the node answers its heartbeats. */
    boolean answers(Member member);

    /** False only if a switch says so. A switch that is out of touch may well be forwarding. */
    boolean isLinked(Host host);

    /** Whether the node has a copy of that middlebox's state. */
    boolean holds(Member member, int middlebox);

    /** Whether the host could start such a node now. */
    boolean canRun(Host host, NodeSpec spec);

    /** How many nodes the host runs, of all chains. */
    int load(Host host);
}
