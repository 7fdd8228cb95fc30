package org.pawl.orchestrator.plan;

import java.util.Map;
import java.util.OptionalInt;
import org.immutables.value.Value;
import org.pawl.orchestrator.model.Port;

/** One flow rule, in no controller's terms. */
@Value.Immutable
public interface Rule {
    String UNTAGGED = "none";

    /** Numbers are in decimal, and IP addresses are prefixes with a length. */
    enum Field {
        /** A number, or UNTAGGED. */
        VLAN,
        ETHER_TYPE,
        ETHER_SOURCE,
        ETHER_DESTINATION,
        SOURCE,
        DESTINATION,
        PROTOCOL,
        SOURCE_PORT,
        DESTINATION_PORT,
        /** One address with no length, since ONOS cannot mask it. */
        ARP_TARGET
    }

    Port in();

    int priority();

    Map<Field, String> match();

    /** The tag to add. */
    OptionalInt pushVlan();

    @Value.Default
    default boolean popVlan() {
        return false;
    }

    /** A port of the same switch. */
    long out();
}
