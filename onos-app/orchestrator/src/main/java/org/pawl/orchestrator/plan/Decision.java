package org.pawl.orchestrator.plan;

import java.util.List;
import java.util.Map;
import org.immutables.value.Value;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.Member;

/** The ring that a chain should have next. */
@Value.Immutable
public interface Decision {
    /** By position: the nodes to use that exist already. */
    Map<Integer, Member> kept();

    /** By position: where to start the others. */
    Map<Integer, Host> spawned();

    /** Live nodes that leave, and hand over their state. */
    List<Member> donors();

    /** Positions of the present ring whose nodes have failed. */
    List<Integer> failed();

    /** Middleboxes whose state is on no live node. */
    List<Integer> lost();

    /** Positions that need a host, if there are too few. Nothing can be done then. */
    List<Integer> homeless();

    /** Positions that keep an outdated node, since no host can run the new one. */
    List<Integer> outdated();
}
