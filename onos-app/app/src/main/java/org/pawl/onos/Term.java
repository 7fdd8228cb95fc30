package org.pawl.onos;

import java.time.Duration;
import java.util.Arrays;
import org.onosproject.net.DeviceId;
import org.pawl.orchestrator.link.TcpPeers;
import org.pawl.orchestrator.run.Orchestrator;
import org.pawl.orchestrator.run.Records;

/** An orchestrator at work, for as long as the election, the key and the timeout stay the same. */
final class Term implements AutoCloseable {
    private final long number;
    private final byte[] key;
    private final Duration timeout;
    private final FlowFabric fabric;
    private final TcpPeers peers;
    private final Orchestrator orchestrator;

    Term(long number, byte[] key, Duration timeout, Records records, FlowFabric fabric) {
        this.number = number;
        this.key = key.clone();
        this.timeout = timeout;
        this.fabric = fabric;
        this.peers = new TcpPeers(key, timeout);
        this.orchestrator = Orchestrator.start(records, peers, fabric);
    }

    boolean isFor(long otherNumber, byte[] otherKey, Duration otherTimeout) {
        return number == otherNumber && Arrays.equals(key, otherKey)
                && timeout.equals(otherTimeout);
    }

    void wake() {
        orchestrator.wake();
    }

    void noteConnection(DeviceId device) {
        fabric.noteConnection(device);
    }

    void audit() {
        if (fabric.audit()) {
            wake();
        }
    }

    @Override
    public void close() {
        orchestrator.close();
        peers.close();
    }
}
