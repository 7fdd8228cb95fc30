package org.pawl.orchestrator.link;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.pawl.orchestrator.run.Peers;
import org.pawl.orchestrator.run.Refusal;

/** Agents and nodes, over TCP. */
public final class TcpPeers implements Peers, AutoCloseable {
    private static final Duration CALL_PATIENCE = Duration.ofSeconds(5);
    // An agent's silence only keeps new nodes off its host, so there is less hurry.
    private static final int AGENT_FACTOR = 4;
    private static final int HEARTBEATS_PER_TIMEOUT = 6;

    private final byte[] key;
    private final Duration timeout;
    private final Map<Link, String> calls = new ConcurrentHashMap<>();
    private final ExecutorService threads = Executors.newCachedThreadPool(work -> {
        Thread thread = new Thread(work, "pawl-link");
        thread.setDaemon(true);
        return thread;
    });

    /** A node that is silent for {@code timeout} has failed. */
    public TcpPeers(byte[] key, Duration timeout) {
        this.key = key.clone();
        this.timeout = timeout;
    }

    /** Takes a key file's text. Throws IllegalArgumentException if it is not 64 hex digits. */
    public static byte[] parseKey(String text) {
        if (text.indexOf(0) >= 0) {
            throw new IllegalArgumentException(
                    "it has a NUL byte, so it is UTF-16 or binary, and not UTF-8");
        }
        String digits = text.replaceAll("(?m)^\\uFEFF|\\s", "");
        if (!digits.matches("\\p{XDigit}{64}")) {
            throw new IllegalArgumentException("a key file holds 64 hex digits");
        }
        byte[] bytes = new byte[digits.length() / 2];
        for (int at = 0; at < bytes.length; at++) {
            bytes[at] = (byte) Integer.parseInt(digits, 2 * at, 2 * at + 2, 16);
        }
        return bytes;
    }

    @Override
    public CompletableFuture<JsonNode> call(String address, String name, String request) {
        Link link = new Link();
        calls.put(link, address);
        return CompletableFuture.supplyAsync(() -> {
            try (link) {
                link.open(address, name, key, CALL_PATIENCE);
                return link.call(request);
            } catch (IOException failure) {
                throw new Refusal(Refusal.UNREACHABLE, address + ": " + failure.getMessage());
            } finally {
                calls.remove(link);
            }
        }, threads);
    }

    @Override
    public Watch watch(String address, String name, Runnable onChange) {
        Duration patience = timeout.multipliedBy(AGENT.equals(name) ? AGENT_FACTOR : 1);
        Heartbeat heartbeat = new Heartbeat(link -> link.open(address, name, key, patience),
                patience.dividedBy(HEARTBEATS_PER_TIMEOUT), onChange, () -> hangUp(address));
        threads.execute(heartbeat);
        return heartbeat;
    }

    @Override
    public void close() {
        threads.shutdownNow();
        calls.keySet().forEach(Link::close);
    }

    private void hangUp(String address) {
        calls.forEach((link, callee) -> {
            if (callee.equals(address)) {
                link.close();
            }
        });
    }
}
