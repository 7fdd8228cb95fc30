package org.pawl.orchestrator.run;

import java.util.List;
import java.util.Set;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.plan.Rule;

/** The switches. Any thread may call. */
public interface Fabric {
    /** Whether a switch that is in touch says that the port is down or gone. */
    boolean isDown(Port port);

    /**
     * Makes these the rules of a chain or a pair. Each stage is confirmed before the next is sent,
     * and outdated rules go last. It is quick when nothing has changed.
     *
     * @return false if a switch has not confirmed in time; it gets the rules when it is back
     */
    boolean steer(String serviceId, List<Set<Rule>> stages);

    /** Removes the rules of all other chains and pairs. */
    void keepOnly(Set<String> serviceIds);
}
