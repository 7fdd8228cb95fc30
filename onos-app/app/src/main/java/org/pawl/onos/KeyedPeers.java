package org.pawl.onos;

import java.util.Arrays;
import java.util.function.Supplier;
import org.pawl.orchestrator.link.TcpPeers;
import org.pawl.orchestrator.run.Peers;

/** The way to agents for operators' requests, with whatever key the file holds now. */
final class KeyedPeers implements Supplier<Peers>, AutoCloseable {
    private final KeyFile keyFile;
    private final Settings settings;
    private byte[] key;
    private TcpPeers peers;

    KeyedPeers(KeyFile keyFile, Settings settings) {
        this.keyFile = keyFile;
        this.settings = settings;
    }

    /** Throws Rejection if the key is unusable. */
    @Override
    public synchronized Peers get() {
        byte[] present = keyFile.read();
        if (!Arrays.equals(key, present)) {
            close();
            key = present;
            peers = new TcpPeers(key, settings.failureTimeout());
        }
        return peers;
    }

    @Override
    public synchronized void close() {
        if (peers != null) {
            peers.close();
        }
    }
}
