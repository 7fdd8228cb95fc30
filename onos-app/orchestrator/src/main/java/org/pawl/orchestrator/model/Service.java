package org.pawl.orchestrator.model;

import java.util.List;

/** A chain or a pair. The two kinds have one supply of names, ids and slots. */
public interface Service {
    int MAX_SLOTS = 1000;

    String name();

    /** Letters, digits and hyphens. It is new each time that a service is created. */
    String id();

    /** Below MAX_SLOTS. It picks the VLANs, and a ring's addresses or a sync link's ports. */
    int slot();

    /** Towards the inside of a chain, or the clients of a pair. */
    Port ingress();

    /** Towards the outside, or the backend. A pair's may be its ingress. */
    Port egress();

    /** For messages, such as {@code chain 'edge'}. */
    String label();

    default List<Port> ends() {
        return ingress().equals(egress()) ? List.of(ingress()) : List.of(ingress(), egress());
    }
}
